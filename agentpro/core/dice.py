"""A stand-in for a game's random generator, with which every outcome of chance can be listed."""

from collections.abc import Callable, MutableSequence, Sequence
from typing import Any, NoReturn


class UnlistableDraw(Exception):
    """A game drew something with too many outcomes to list, such as a real number."""


class Dice:
    """Has the discrete draws of NumPy's `RandomState`, each made of calls to `roll(number_of_outcomes)`.

    If `cards_dealt` is set, `shuffle` draws only that many cards, at the end of the deck.

    >>> Dice(lambda outcomes: outcomes - 1).permutation(3).tolist(), Dice(lambda outcomes: 0).choice("JQK")
    ([0, 1, 2], 'J')
    """

    def __init__(self, roll: Callable[[int], int]) -> None:
        self._roll = roll
        self.cards_dealt: int | None = None

    def randint(self, low: int, high: int | None = None) -> int:
        """A whole number from `low` up to, but not including, `high`."""
        if high is None:
            low, high = 0, low
        return low + (self._roll(high - low) if high - low > 1 else 0)

    def shuffle(self, deck: MutableSequence[Any]) -> None:
        for place in range(len(deck) - 1, 0, -1)[: self.cards_dealt]:
            other = self.randint(place + 1)
            deck[place], deck[other] = deck[other], deck[place]

    def permutation(self, among: int | Sequence[Any]) -> Any:
        import numpy as np

        deck = _listed(among)
        self.shuffle(deck)
        return np.array(deck)

    def choice(self, among: int | Sequence[Any], size: int | None = None, replace: bool = True) -> Any:
        import numpy as np

        left = _listed(among)
        if size is None:
            return left[self.randint(len(left))]
        take = left.__getitem__ if replace else left.pop
        return np.array([take(self.randint(len(left))) for _ in range(size)])

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise UnlistableDraw(name)


def _listed(among: Any) -> list[Any]:
    return list(among if hasattr(among, "__len__") else range(among))
