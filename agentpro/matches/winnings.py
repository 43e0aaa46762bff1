"""An agent's winnings against the number of the hand, over many matches."""

from array import array
from collections import defaultdict

import numpy as np

from agentpro.core.records import Hand
from agentpro.core.results import Winnings
from agentpro.evaluation.estimates import estimate_values

_MOST_POINTS = 50


class WinningsTotals:
    """The running total of each match after each of its hands, less luck where the game can take that out."""

    def __init__(self) -> None:
        self._total = 0.0
        self._totals: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self._matches: dict[int, array[int]] = defaultdict(lambda: array("q"))

    def __bool__(self) -> bool:
        return bool(self._totals)

    def add(self, hand: Hand) -> None:
        """Hands must come in the order of their match. One that is in no match is ignored."""
        if hand.match is None:
            return
        self._total = hand.low_variance_payoff + (self._total if hand.place > 1 else 0)
        self._totals[hand.place].append(self._total)
        self._matches[hand.place].append(hand.match)

    def summary(self, stake: float) -> list[Winnings]:
        places = np.unique(np.linspace(1, len(self._totals), _MOST_POINTS).round().astype(int)).tolist()
        totals = {at: estimate_values(self._totals[at], self._matches[at], stake) for at in places}
        return [Winnings(hand=place, total=total) for place, total in totals.items()]
