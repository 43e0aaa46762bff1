"""The contract of a model: anything that turns a `Request` into a `Reply`."""

from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, runtime_checkable

USUAL_CONTEXT = 8192
"""The context, in tokens, of a model whose own is unknown."""

CUT_OFF = "it was cut off by the token limit"
REFUSAL = "it was a refusal"
UNPARSED = "the server could not parse it"
REFUSED = (REFUSAL, UNPARSED)
"""The problems that may be the service's, and may pass. A rerun asks such a prompt again."""


@dataclass(frozen=True, slots=True)
class Field:
    """One labelled line of a reply: free text, or exactly one of `choices`.

    `max_tokens` bounds the line on a local model; a served model is only shown `hint`.
    """

    label: str
    hint: str = ""
    choices: tuple[str, ...] = ()
    max_tokens: int = 40


@dataclass(frozen=True, slots=True)
class Request:
    """Chat messages, and the form that the reply should take.

    `varied` asks for a sample even from a greedy model, as a second try at a reflection needs.
    `free` lets a local model write at length, where otherwise it fills in one short line for each field.
    `chances` asks a model that `gives_chances` for the chance of each choice, as JSON.
    """

    messages: tuple[dict[str, str], ...]
    form: tuple[Field, ...] = ()
    seed: int = 0
    purpose: str = "act"
    varied: bool = False
    free: bool = False
    chances: bool = False

    @property
    def prompt(self) -> str:
        """All the messages as one text."""
        return "\n\n".join(message["content"] for message in self.messages)

    @property
    def kind(self) -> tuple[str, ...]:
        """Its purpose and labels. Requests of one kind take about as long and cost about as much."""
        return self.purpose, *(field.label for field in self.form)


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model said. Only `text` is needed.

    Attributes:
        text: The reply.
        prompt_tokens: The tokens read, or None if the service did not count them.
        completion_tokens: The tokens written, likewise.
        problem: Why no answer may be read from the text, as when it was cut off or refused.
        key: The name of the call in the journal.
        reasoning: What the model thought before it answered, where that is given apart from the text.
        cached_tokens: The part of the prompt that the service read from its cache.
        served_by: The name that the server gave for the model that answered.
        cache_write_tokens: The part of the prompt that the service wrote to its cache.
        cost: What the service says that it charged, if it says.
        provider: The company to which a router, such as OpenRouter, passed the request.
        host: The server that was asked.
        asked_for: The model's name in the request.
        dropped: The settings that the server refuses, and so was not sent.
    """

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    problem: str = ""
    key: str = ""
    reasoning: str = ""
    cached_tokens: int = 0
    served_by: str = ""
    cache_write_tokens: int = 0
    cost: float | None = None
    provider: str = ""
    host: str = ""
    asked_for: str = ""
    dropped: str = ""


@dataclass(frozen=True, slots=True)
class Prices:
    """The cost of a million tokens: read, written, read from the service's cache, and written to it."""

    input: float
    output: float
    cached: float
    cache_write: float | None = None

    def cost(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0) -> float:
        prompt = (prompt_tokens - cached_tokens) * self.input + cached_tokens * self.cached
        return (prompt + completion_tokens * self.output) / 1e6


@dataclass(frozen=True, slots=True)
class Usage:
    """The totals of some calls to one model, all answered and counted alike. Most fields are as in `Reply`.

    Attributes:
        uncounted: The calls whose tokens the service did not give.
        refused: The calls that the service refused.
        unstored: The requests that may have been paid for, but have no stored reply, as after a timeout.
    """

    model: str
    served_by: str = ""
    provider: str = ""
    host: str = ""
    asked_for: str = ""
    dropped: str = ""
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    uncounted: int = 0
    refused: int = 0
    unstored: int = 0

    @classmethod
    def of(cls, model: str, reply: Reply) -> Self:
        """The usage of one call."""
        return cls(
            model,
            reply.served_by,
            reply.provider,
            reply.host,
            reply.asked_for,
            reply.dropped,
            calls=1,
            prompt_tokens=reply.prompt_tokens or 0,
            completion_tokens=reply.completion_tokens or 0,
            cached_tokens=reply.cached_tokens,
            cache_write_tokens=reply.cache_write_tokens,
            cost=reply.cost,
            uncounted=int(reply.prompt_tokens is None or reply.completion_tokens is None),
            refused=int(reply.problem in REFUSED),
        )

    def cost_at(self, prices: Prices | None) -> float | None:
        """What the service charged, or else what the tokens cost at those prices. None if that is unknown."""
        if self.cost is not None:
            return self.cost
        if self.uncounted:
            return None
        if not (self.prompt_tokens or self.completion_tokens):
            return 0
        if not prices or (self.cache_write_tokens and prices.cache_write is None):
            return None
        uncached = self.prompt_tokens - self.cache_write_tokens
        writes = self.cache_write_tokens * (prices.cache_write or 0) / 1e6
        return prices.cost(uncached, self.completion_tokens, self.cached_tokens) + writes


@dataclass(slots=True)
class Traffic:
    """What a served model is doing. `open` counts its unanswered calls, sent or waiting."""

    open: int = 0
    in_flight: int = 0
    retries: int = 0
    last_fault: str = ""
    last_refusal: str = ""


found_contexts: ContextVar[Mapping[str, int]] = ContextVar("found_contexts")
"""The contexts that the models of the run in progress were found to have, by model name."""


@runtime_checkable
class Model(Protocol):
    """A language model. Its `name` stands for it in results, and in the journal of calls.

    It may also set `greedy = True`, if it always answers equal messages alike: they then share one call.
    It may have its own `prices` and `context_tokens`, or an async `find_context()` that looks that up.
    """

    @property
    def name(self) -> str: ...

    async def generate(self, request: Request) -> Reply: ...


class Traits(NamedTuple):
    """The attributes that a model may have, beyond those of `Model`.

    Attributes:
        address: The URL of its server.
        counts_requests: Whether it reports each request that it sends to `request_counter`.
        reports_cost: Whether its replies say what they cost, so that it needs no prices.
    """

    greedy: bool = False
    prices: Prices | None = None
    context_tokens: int | None = None
    find_context: Callable[[], Awaitable[int | None]] | None = None
    address: str = ""
    traffic: Traffic | None = None
    counts_requests: bool = False
    reports_cost: bool = False


def traits_of(model: Model) -> Traits:
    """Those of the optional attributes that the model has, and the defaults of the rest."""
    return Traits._make(getattr(model, name, usual) for name, usual in Traits._field_defaults.items())


def context_of(model: Model, default: int) -> int:
    """The context, in tokens, that the model's prompts must fit: as set, else as found, else the default."""
    return traits_of(model).context_tokens or found_contexts.get({}).get(model.name, default)
