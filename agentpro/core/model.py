"""The contract of a model: anything that turns a `Request` into a `Reply`."""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

CUT_OFF = "it was cut off by the token limit"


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
    """What a model said. Token counts are None when the service did not give them.

    `problem` says why no answer may be read from the text: it was cut off, or refused.
    `key` names the call in the journal.
    `reasoning` is what the model thought before it answered, where that is given apart from the text.
    `cached_tokens` is the part of the prompt that the service charged at its cached price.
    `served_by` is the name that the server gave for the model.
    `prompt_cut` is set when the server seems to have dropped part of the prompt.
    """

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    problem: str = ""
    key: str = ""
    reasoning: str = ""
    cached_tokens: int = 0
    served_by: str = ""
    prompt_cut: bool = False


@dataclass(frozen=True, slots=True)
class Prices:
    """The cost of a million tokens: read, written, and read from the service's cache."""

    input: float
    output: float
    cached: float

    @classmethod
    def of(cls, input: float | None, output: float | None, cached: float | None = None) -> Self | None:
        """None if no price is given. Cached tokens cost as much as others unless their price is."""
        if input is None and output is None:
            return None
        return cls(input or 0, output or 0, (input or 0) if cached is None else cached)

    def cost(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0) -> float:
        prompt = (prompt_tokens - cached_tokens) * self.input + cached_tokens * self.cached
        return (prompt + completion_tokens * self.output) / 1e6


@dataclass(frozen=True, slots=True)
class Usage:
    """Totals of the calls to one model that its server answered under one name.

    `uncounted` is the calls whose tokens the service did not give.
    """

    model: str
    served_by: str = ""
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    uncounted: int = 0
    prompts_cut: int = 0


@dataclass(slots=True)
class Traffic:
    """What a served model is doing. `open` counts its unanswered calls, sent or waiting."""

    open: int = 0
    in_flight: int = 0
    retries: int = 0
    last_fault: str = ""


@runtime_checkable
class Model(Protocol):
    """`name` identifies the model, and any setting that changes its replies, in the call journal.

    A model that always answers equal messages alike may set `greedy = True`; equal requests then
    share one call. It may also have its own `prices` and `context_tokens`.
    """

    @property
    def name(self) -> str: ...

    async def generate(self, request: Request) -> Reply: ...


def context_of(model: Model, default: int) -> int:
    """The context, in tokens, that the model's prompts must fit: its own if it has one."""
    own = getattr(model, "context_tokens", None)
    return own if isinstance(own, int) else default
