"""A round robin's cross-table and ranking, from what each entrant won against each other on each deal."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from agentpro.core import stats
from agentpro.core.records import Hand
from agentpro.core.results import Interval, as_interval

Margins = Mapping[int, float]
"""By deal, or by match: what one entrant won per hand from another."""

_NO_GAP = 1e-12


@dataclass(frozen=True)
class Pairing:
    """What `first` won per hand from `second`. `winner` is None unless the interval is clear of zero."""

    first: str
    second: str
    deals: int
    margin: Interval | None
    winner: str | None


@dataclass(frozen=True)
class Standing:
    """An entrant's mean margin over all the others, and the ranks that the results leave open to it."""

    name: str
    score: Interval
    best_rank: int
    worst_rank: int


def margins_of(hands: Iterable[Hand]) -> dict[int, float]:
    """By deal, the agent's payoff above the table's mean. In a zero-sum game that is simply its payoff."""
    by_deal = defaultdict(list)
    for hand in hands:
        by_deal[hand.sample].append(hand.low_variance_payoff - fmean(hand.payoffs))
    return {deal: fmean(margins) for deal, margins in by_deal.items()}


def both_ways(forward: Margins, backward: Margins) -> dict[int, float]:
    """The margins of A over B, from A at a table of Bs and from B at a table of As."""
    return {deal: (margin - backward[deal]) / 2 for deal, margin in forward.items() if deal in backward}


def joint_level(pairs: int) -> float:
    """The level of each of that many intervals, if all are to hold together at 95% (Bonferroni)."""
    return 1 - 0.05 / pairs


def cross_table(margins: Mapping[tuple[str, str], Margins]) -> list[Pairing]:
    """The result of each pair. The intervals hold together at 95%."""
    pairings = []
    for (first, second), by_deal in margins.items():
        margin = _interval(list(by_deal.values()), joint_level(len(margins))) if by_deal else None
        winner = {1: first, 0: None, -1: second}[_clear_sign(margin)]
        pairings.append(Pairing(first, second, len(by_deal), margin, winner))
    return pairings


def rank(names: Sequence[str], margins: Mapping[tuple[str, str], Margins]) -> list[Standing]:
    """The entrants from best to worst, on the deals that every pair finished. Empty if there are none.

    One entrant is surely above another if a paired test of their scores says so. Those tests hold together
    at 95%, and so do the ranges of ranks that follow from them.
    """
    deals = sorted(set.intersection(*map(set, margins.values())))
    if not deals:
        return []
    scores = {name: np.zeros(len(deals)) for name in names}
    for (first, second), by_deal in margins.items():
        share = np.array([by_deal[deal] for deal in deals]) / (len(names) - 1)
        scores[first] += share
        scores[second] -= share

    best_rank, worst_rank = dict.fromkeys(names, 1), dict.fromkeys(names, len(names))
    for first, second in combinations(names, 2):
        if sign := _clear_sign(_interval(scores[first] - scores[second], joint_level(len(margins)))):
            higher, lower = (first, second) if sign > 0 else (second, first)
            worst_rank[higher] -= 1
            best_rank[lower] += 1
    standings = [Standing(name, _interval(scores[name]), best_rank[name], worst_rank[name]) for name in names]
    return sorted(standings, key=lambda standing: (-standing.score["mean"], standing.name))


def _interval(values: Sequence[float] | np.ndarray, level: float = 0.95) -> Interval:
    return as_interval(stats.estimate(values, level=level))


def _clear_sign(interval: Interval | None) -> int:
    if not interval:
        return 0
    return ((interval["low"] or 0) > _NO_GAP) - ((interval["high"] or 0) < -_NO_GAP)
