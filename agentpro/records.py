"""The plain data that passes between games, models, agents and the run store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Feature = int | float | bool | str
Features = Mapping[str, Feature]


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
    """

    messages: tuple[dict[str, str], ...]
    form: tuple[Field, ...]
    seed: int = 0
    purpose: str = "act"
    varied: bool = False

    @property
    def prompt(self) -> str:
        """All the messages as one text."""
        return "\n\n".join(message["content"] for message in self.messages)


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model said. Token counts are None when the service did not give them.

    `problem` says why no answer may be read from the text: it was cut off, or refused.
    `key` names the call in the journal.
    """

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    problem: str = ""
    key: str = ""


@dataclass(slots=True)
class Decision:
    """One move and what led to it. An agent need only give `action`; the arena adds the rest."""

    action: str
    seat: int = 0
    situation: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    lessons: tuple[str, ...] = ()
    advised: str = ""
    calls: tuple[str, ...] = ()
    fallback: bool = False
    forced: bool = False
    cost: float | None = None


@dataclass(slots=True)
class Hand:
    """One finished game, as seen by the agent under study, who sat at `seat`.

    Games of one `deal` share their cards, and `rotation` tells them apart. `outcome` holds only what
    that seat saw at the end; `revealed` and `cards` hold everything.
    """

    deal: int
    seed: int
    seat: int
    payoffs: tuple[float, ...]
    decisions: list[Decision]
    rotation: int = 0
    outcome: str = ""
    revealed: str = ""
    cards: dict[str, Any] = field(default_factory=dict)
    adjusted_payoff: float | None = None
    regret: float | None = None
    id: str = ""

    @property
    def payoff(self) -> float:
        return self.payoffs[self.seat]

    @property
    def own_decisions(self) -> list[Decision]:
        """The agent's decisions, less the moves where it had no choice."""
        return [decision for decision in self.decisions if decision.seat == self.seat and not decision.forced]
