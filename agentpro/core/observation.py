"""Observations: what the acting seat sees, as text and features, and as a vector for a network."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from agentpro.core.errors import GameError
from agentpro.core.records import Features
from agentpro.core.triggers import normalised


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


@dataclass
class View:
    """A ready-made `Observation`, for a game that needs no more than these four fields."""

    seat: int
    legal: tuple[str, ...]
    text: str
    features: Features = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.legal = tuple(self.legal)
        self.features = normalised(self.features)


Strategy = Callable[[Observation], Mapping[str, float]]
"""A way of playing that needs no model: the chance of each action it may take."""


def check_legal(action: str, legal: Sequence[str]) -> None:
    # RLCard turns many illegal actions into other ones without a word.
    if action not in legal:
        raise GameError(f"{action!r} is not legal now; the legal actions are: {', '.join(legal) or 'none'}")


class Encoding(NamedTuple):
    """For a network: `encode` turns an observation into `inputs` float32 numbers.

    An observation's `action_ids` maps its legal actions to numbers below `actions`.
    """

    inputs: int
    actions: int
    encode: Callable[[Any], Any]
