"""A round robin's cross-table and ranking, from what each entrant won against each other on each deal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from agentpro.core.results import Interval
from agentpro.evaluation.estimates import estimate_values, joint_level, sign
from agentpro.storage.runs import Run

Margins = Mapping[int, float]
"""By deal, or by match: what one entrant won per hand from another."""


@dataclass(frozen=True)
class Pairing:
    """What `first` won per hand from `second`. `winner` is None unless the interval is clear of zero.

    `run` is the name of the folder that holds their hands.
    """

    first: str
    second: str
    deals: int
    margin: Interval | None
    winner: str | None
    run: str = ""


@dataclass(frozen=True)
class Standing:
    """An entrant's mean margin over all the others, and the ranks that the results leave open to it."""

    name: str
    score: Interval
    best_rank: int
    worst_rank: int


def margins_between(forward: Run | None, backward: Run | None) -> Margins:
    """The margins of A over B, from A at a table of Bs, from B at a table of As, or from both.

    A margin is a payoff above the table's mean. In a zero-sum game that is simply the payoff.
    """
    sides = []
    for run, direction in (forward, 1), (backward, -1):
        if run:
            sides.append(by_deal := defaultdict[int, list[float]](list))
            for hand in run.hands():
                by_deal[hand.sample].append(direction * (hand.low_variance_payoff - fmean(hand.payoffs)))
    shared = [deal for deal in sides[0] if deal in sides[-1]]
    return {deal: fmean(fmean(side[deal]) for side in sides) for deal in shared}


def cross_table(margins: Mapping[tuple[str, str], Margins], stake: float) -> list[Pairing]:
    """The result of each pair. The intervals are simultaneous at 95% (Bonferroni)."""
    pairings, level = [], joint_level(len(margins))
    for (first, second), by_deal in margins.items():
        margin = estimate_values(list(by_deal.values()), None, stake, level) if by_deal else None
        winner = {1: first, 0: None, -1: second}[sign(margin)]
        pairings.append(Pairing(first, second, len(by_deal), margin, winner))
    return pairings


def rank(names: Sequence[str], margins: Mapping[tuple[str, str], Margins], stake: float) -> list[Standing]:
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
        # In a pair's own game, a rare hand raises one score and lowers the other.
        gap_stake = stake * len(names) / (len(names) - 1)
        gap = estimate_values(scores[first] - scores[second], None, gap_stake, joint_level(len(margins)))
        if sign(gap):
            higher, lower = (first, second) if sign(gap) > 0 else (second, first)
            worst_rank[higher] -= 1
            best_rank[lower] += 1
    means = {name: estimate_values(scores[name], None, stake) for name in names}
    standings = [Standing(name, means[name], best_rank[name], worst_rank[name]) for name in names]
    return sorted(standings, key=lambda standing: (-standing.score["mean"], standing.name))
