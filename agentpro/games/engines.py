"""Helpers for driving RLCard's game engines directly, without the cost of an env for each hand."""

from collections import OrderedDict
from typing import Any, TypeVar

T = TypeVar("T")


def shallow(original: T, **changes: Any) -> T:
    """`copy.copy` with changes, several times as fast: rollouts make millions of these."""
    twin = object.__new__(type(original))
    twin.__dict__ = {**original.__dict__, **changes}
    return twin


def env_state(vector: Any, ids: dict[str, int], raw: dict[str, Any], record: list[Any]) -> dict[str, Any]:
    """A state in the shape that RLCard's envs give to agents."""
    return {
        "obs": vector,
        "legal_actions": OrderedDict.fromkeys(ids.values()),
        "raw_obs": raw,
        "raw_legal_actions": list(ids),
        "action_record": record,
    }


class Stacked:
    """Stands in for an engine's random generator, so that our own seeds decide the deal."""

    def __init__(self, deck: list[Any] | None = None, small_blind: int = 0, odd_chip: int = 0) -> None:
        self._deck, self._small_blind, self._odd_chip = deck, small_blind, odd_chip

    def shuffle(self, deck: Any) -> None:
        if self._deck:
            deck[:] = self._deck

    def randint(self, _low: int, _high: int) -> int:
        return self._small_blind

    def choice(self, among: int | list[int]) -> int:
        """Blackjack asks which card to draw, and gets the last; Hold'em asks who gets an odd chip."""
        return among - 1 if isinstance(among, int) else among[self._odd_chip % len(among)]
