"""The exact solution of Blackjack with an endless deck. It only grades: no learner may import it.

A hand is its total and the number of its aces that count 11. The up card is given by its points.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from agentpro.games.blackjack.rules import POINTS, Rules, within

_CHANCES = {points: POINTS.count(points) / len(POINTS) for points in sorted(set(POINTS))}


def _draws(total: int, high_aces: int, limit: int) -> Iterator[tuple[int, int, float]]:
    """Each hand that one more card can make, and its chance."""
    for points, chance in _CHANCES.items():
        yield *within(total + points, high_aces + (points == 11), limit), chance


@cache
def _dealer_ends(total: int, high_aces: int, rules: Rules) -> dict[int, float]:
    """The chance of each total that a dealer with this hand ends on."""
    if total >= rules.dealer_stands:
        return {total: 1.0}
    ends: dict[int, float] = defaultdict(float)
    for grown, aces, chance in _draws(total, high_aces, rules.limit):
        for end, later_chance in _dealer_ends(grown, aces, rules).items():
            ends[end] += chance * later_chance
    return ends


@cache
def hit_and_stand(total: int, high_aces: int, up_card: int, rules: Rules) -> tuple[float, float]:
    """The expected payoff of hitting and then playing optimally, and that of standing."""
    if total > rules.limit:
        return -1.0, -1.0
    stand = sum(
        chance * (1 if end > rules.limit else (total > end) - (total < end))
        for end, chance in _dealer_ends(up_card, int(up_card == 11), rules).items()
    )
    hit = sum(
        chance * max(hit_and_stand(grown, aces, up_card, rules))
        for grown, aces, chance in _draws(total, high_aces, rules.limit)
    )
    return hit, stand
