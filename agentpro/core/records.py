"""The plain data that passes between games, agents, scorers and the run store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Feature = int | float | bool | str
Features = Mapping[str, Feature]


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
