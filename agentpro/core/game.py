"""What every game offers: rules, hands in progress, and what the acting seat sees."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, Protocol, Self, runtime_checkable

from agentpro.core.errors import GameError, InputError
from agentpro.core.records import Features


class Observation(Protocol):
    """What one seat knows at its turn. A snapshot: later play never changes it."""

    @property
    def seat(self) -> int: ...

    @property
    def legal(self) -> tuple[str, ...]: ...

    @property
    def text(self) -> str:
        """The situation, as a person could play from it."""

    @property
    def features(self) -> Features:
        """Named facts that lessons can test. Empty if the game has none."""


Strategy = Callable[[Observation], Mapping[str, float]]
"""A way of playing that needs no model: the chance of each action it may take."""


class State(Protocol):
    """One hand in progress."""

    @property
    def actor(self) -> int | None:
        """The seat to act, or None once the hand is over."""

    def observe(self) -> Observation: ...

    def apply(self, action: str) -> None:
        """Play one of the actor's legal actions."""

    def payoffs(self) -> tuple[float, ...]: ...

    def outcome(self, seat: int | None) -> str:
        """How the hand ended, as `seat` saw it, or with every card shown for None."""

    def cards(self) -> dict[str, Any]:
        """What a replay needs to draw the finished table. Empty gives a text replay."""


@runtime_checkable
class Simulation(State, Protocol):
    """A state that can show what other actions would have been worth."""

    can_redeal: bool

    def copy(self) -> Self: ...

    def redeals(self, random: Random, strategies: Sequence[Strategy | None]) -> Iterator[Self]:
        """Endless copies that the actor cannot tell from this one, with the unseen cards dealt again.

        Where a seat's strategy is given, its cards are weighed by how it has acted so far.
        """


@runtime_checkable
class Game(Protocol):
    """A policy learned in one game can be played in any other of the same `family`."""

    name: str
    family: str
    seats: int
    rules: str
    unit: str

    def deal(self, seed: int) -> State: ...


def check_seats(name: str, seats: int, least: int, most: int) -> None:
    if not least <= seats <= most:
        span = least if least == most else f"{least} to {most}"
        raise InputError(f"{name} seats {span}, not {seats}. Change --opponents or --seats.")


def check_legal(action: str, legal: Sequence[str]) -> None:
    # RLCard turns many illegal actions into other ones without a word.
    if action not in legal:
        raise GameError(f"{action!r} is not legal now; the legal actions are: {', '.join(legal) or 'none'}")
