"""The contract of a model: anything that turns a `Request` into a `Reply`."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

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
    """

    messages: tuple[dict[str, str], ...]
    form: tuple[Field, ...] = ()
    seed: int = 0
    purpose: str = "act"
    varied: bool = False
    free: bool = False

    @property
    def prompt(self) -> str:
        """All the messages as one text."""
        return "\n\n".join(message["content"] for message in self.messages)


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model said. Token counts are None when the service did not give them.

    `problem` says why no answer may be read from the text: it was cut off, or refused.
    `key` names the call in the journal.
    `reasoning` is what the model thought before it answered, where that is given apart from the text.
    """

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    problem: str = ""
    key: str = ""
    reasoning: str = ""


@runtime_checkable
class Model(Protocol):
    """`name` identifies the model, and any setting that changes its replies, in the call journal.

    A model that always answers equal messages alike may set `greedy = True`; equal requests then
    share one call.
    """

    @property
    def name(self) -> str: ...

    async def generate(self, request: Request) -> Reply: ...
