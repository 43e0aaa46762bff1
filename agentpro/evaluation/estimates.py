"""Confidence intervals: `estimate` for one set of hands, and `verdict` for the gap between two.

Every score of a run is shown through these. This module alone decides the kind of interval, the part that
learning seeds add to it, its least width, and which score is the most precise.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from agentpro.core import stats
from agentpro.core.errors import InputError, unknown
from agentpro.core.policy import Estimate, normalize_name
from agentpro.core.results import COSTS, PRECISE_FIRST, Comparison, Interval, lower_is_better
from agentpro.evaluation.scores import Scores

_POWER = 0.8
_NO_GAP = 1e-12
# Raw payoffs replace adjusted ones only where they halve the variance. A closer choice would be one of luck,
# and would make the intervals too narrow.
_CLEARLY_LESS = 0.5


def estimate(scores: Scores, score: str) -> Interval | None:
    """The mean of a score with its 95% interval, over the deals that every seed finished. None if none."""
    by_deal = scores.by_deal(score)
    if not len(deals := by_deal.deals):
        return None
    return interval([by_deal.matrix(deals)], scores.stake(score), score=score, exact=by_deal.is_exact)


def estimate_values(
    values: ArrayLike,
    deals: ArrayLike | None = None,
    stake: float = 0.0,
    level: float = 0.95,
    score: str = "",
) -> Interval:
    """What `estimate` gives, for the values of one seed's hands. Without `deals`, each is a deal's."""
    mean, deviations = stats.spread(values, deals)
    return interval([mean + deviations[None]], stake, level, score=score)


def interval(
    terms: Sequence[np.ndarray], stake: float, level: float = 0.95, *, score: str = "", exact: bool = False
) -> Interval:
    """The mean of a sum of terms, each a matrix with a row for each seed and a column for each deal.

    Args:
        terms: One matrix for an estimate; for a paired gap, one and the negative of another.
        stake: How far a rare hand moves a deal's score.
        level: The confidence level.
        score: For an estimate, the score's name. A rate and a cost have intervals of their own.
        exact: Whether the terms hold true means, so that only the seeds are a sample.
    """
    by_deal = np.sum([term.mean(0) for term in terms], axis=0)
    mean = float(by_deal.mean())
    if exact:
        of_deals = Estimate(mean=mean, low=mean, high=mean)
    elif score == "win_rate":
        of_deals = stats.rate(by_deal)
    else:
        of_deals = stats.cost(by_deal) if score in COSTS else stats.t_interval(by_deal, level=level)
    if of_deals.low is None or of_deals.high is None:
        return Interval(mean=mean, low=None, high=None)
    of_seeds = [stats.seed_margin(term, level) for term in terms]
    low = mean - math.hypot(mean - of_deals.low, *of_seeds)
    high = mean + math.hypot(of_deals.high - mean, *of_seeds)
    if not exact:
        widened = _with_rare_hands(Estimate(mean=mean, low=low, high=high), stake, len(by_deal), level)
        high = widened["high"] or high
        if score not in COSTS:  # An unseen mistake can only add to a cost.
            low = widened["low"] or low
    if score in (*COSTS, "win_rate"):
        low = max(0.0, low)
    return Interval(mean=mean, low=low, high=min(1.0, high) if score == "win_rate" else high)


def _with_rare_hands(sampled: Estimate, stake: float, deals: int, level: float) -> Interval:
    """The least width, by the rule of three: at 95%, what n deals did not show may still happen in 3 of n.

    >>> round(_with_rare_hands(Estimate(mean=0, low=-0.1, high=0.1), 10, 100, 0.95)["high"], 2)
    0.3
    """
    mean, low, high = sampled.mean, sampled.low, sampled.high
    if low is None or high is None:
        return Interval(mean=mean, low=None, high=None)
    if not stake and high - low < _NO_GAP:
        stake = abs(mean) or 1.0
    margin = -math.log(1 - level) * stake / deals
    return Interval(mean=mean, low=min(low, mean - margin), high=max(high, mean + margin))


def sign(gap: Interval | None) -> int:
    """1 if the whole interval is above zero, -1 if it is below, and otherwise 0."""
    return ((gap["low"] or 0) > _NO_GAP) - ((gap["high"] or 0) < -_NO_GAP) if gap else 0


def joint_level(intervals: int) -> float:
    """The Bonferroni level of each of that many intervals, for them to be simultaneous at 95%."""
    return 1 - 0.05 / intervals


def verdict(
    first: Scores,
    second: Scores,
    *,
    score: str | None = None,
    level: float = 0.95,
    paired: bool = True,
    sequential: bool = False,
    same_seeds: bool = False,
) -> Comparison:
    """How much better `first` does per hand than `second`; by default, in the most precise shared score.

    `same_seeds` says that each learning seed made both sides, so that its luck cancels as a deal's does.
    """
    paired = paired and not any(side.results.get("unseeded") for side in (first, second))
    score = _named_score(first, second, score) if score else _most_precise(first, second, paired=paired)
    ours, theirs, exact = matrices(first, second, score, paired=paired)
    if lower_is_better(first.results, score):
        ours, theirs = -ours, -theirs
    deals, stake = min(ours.shape[1], theirs.shape[1]), max(first.stake(score), second.stake(score))
    level_now = stats.anytime_level(deals, level) if sequential else level
    if paired:
        terms = [ours - theirs] if same_seeds and len(ours) == len(theirs) else [ours, -theirs]
        gap = interval(terms, stake, level_now, exact=exact)
    else:
        gap = _with_rare_hands(_unpaired_gap(ours, theirs, level_now), stake, deals, level_now)

    found = Comparison(
        first=first.name,
        second=second.name,
        metric=score,
        paired=paired,
        deals=deals,
        level=level,
        difference=gap,
        verdict="cannot tell yet",
        more_hands=None,
    )
    if sequential:
        found["sequential"] = True
    if mute := next((side for side in (first, second) if _mostly_fallbacks(side)), None):
        found["problem"] = f"most of the moves of {mute.name} were fallbacks"
    elif sign(gap):
        found["verdict"] = "better" if sign(gap) > 0 else "worse"
    elif len(ours) == len(theirs) == 1:  # More hands do not narrow the spread of seeds.
        hands = deals * first.results["hands"] / first.results["deals"]
        found["more_hands"] = _more_hands(gap, level_now, hands)
    return found


def matrices(
    first: Scores, second: Scores, score: str, *, paired: bool = True
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each side's score by seed and deal, on shared deals if `paired`, and whether both are exact."""
    ours, theirs = first.by_deal(score), second.by_deal(score)
    deals = [np.intersect1d(ours.deals, theirs.deals)] * 2 if paired else [ours.deals, theirs.deals]
    if not min(map(len, deals)):
        raise InputError(f"{first.name} and {second.name} share no finished deal.")
    return ours.matrix(deals[0]), theirs.matrix(deals[1]), ours.is_exact and theirs.is_exact


def _named_score(first: Scores, second: Scores, wanted: str) -> str:
    shared = [name for name in first.names if name in second.names]
    for name in sorted(shared, key=lambda name: name != wanted):
        if normalize_name(name) == normalize_name(wanted):
            return name
    raise unknown("score", wanted, shared)


def _most_precise(first: Scores, second: Scores, *, paired: bool) -> str:
    """Where two agents play much alike, pairing cancels more luck than the adjusted payoffs do."""
    score = next(name for name in PRECISE_FIRST if name in first.names and name in second.names)
    if score != "adjusted_payoff" or not paired:
        return score

    def variance(name: str) -> float:
        ours, theirs, _ = matrices(first, second, name)
        return float((ours.mean(0) - theirs.mean(0)).var())

    return "payoff" if variance("payoff") < _CLEARLY_LESS * variance(score) else score


def _unpaired_gap(first: np.ndarray, second: np.ndarray, level: float) -> Estimate:
    """The gap between two samples of different deals.

    A short sample of a skewed score often misses its rare large values, and then understates both its
    mean and its variance. So neither sample's variance is taken to be below that of the two together.
    """
    samples = [first.mean(0), second.mean(0)]
    gap, deals = float(samples[0].mean() - samples[1].mean()), min(map(len, samples))
    if deals < stats.FEWEST_DEALS:
        return Estimate(mean=gap)
    together = np.concatenate([sample - sample.mean() for sample in samples]).var(ddof=2)
    variance = sum(max(sample.var(ddof=1), together) / len(sample) for sample in samples)
    for matrix in (matrix for matrix in (first, second) if len(matrix) > 1):
        variance += matrix.mean(1).var(ddof=1) / len(matrix)
        deals = min(deals, len(matrix))
    return stats.around(gap, math.sqrt(variance), deals, level)


def _mostly_fallbacks(scores: Scores) -> bool:
    return 2 * scores.results["fallbacks"] > sum(scores.results["actions"].values())


def _more_hands(gap: Interval, level: float, hands: float) -> int | None:
    """A power calculation: the further hands for an 80% chance of a verdict, if the gap is as it seems."""
    if gap["high"] is None or abs(gap["mean"]) <= _NO_GAP:
        return None
    critical = ndtri((1 + level) / 2)
    error = (gap["high"] - gap["mean"]) / critical
    growth = ((critical + ndtri(_POWER)) * error / gap["mean"]) ** 2
    return int(float(f"{max(1, (growth - 1) * hands):.2g}"))
