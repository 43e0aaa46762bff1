"""Formulas for confidence intervals. Games that share a deal are one cluster, and one observation."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtrit

from agentpro.core.policy import Estimate

FEWEST_DEALS = 30
_TIGHTEST_AT_DEALS = 500


def spread(values: ArrayLike, deals: ArrayLike | None = None) -> tuple[float, np.ndarray]:
    """The mean over games, and each deal's deviation from it, weighted by that deal's share of games."""
    games = np.asarray(values, dtype=float)
    mean = float(games.mean())
    if deals is None:
        return mean, games - mean
    sums = np.bincount(np.unique(deals, return_inverse=True)[1], games - mean)
    return mean, sums * len(sums) / len(games)


def t_interval(values: ArrayLike, deals: ArrayLike | None = None, level: float = 0.95) -> Estimate:
    """The mean, with Student's t interval if there are enough deals."""
    mean, deviations = spread(values, deals)
    if len(deviations) < FEWEST_DEALS:
        return Estimate(mean=mean)
    return around(mean, standard_error(deviations), len(deviations), level)


def standard_error(deviations: np.ndarray) -> float:
    return float(deviations.std(ddof=1) / np.sqrt(len(deviations)))


def around(mean: float, error: float, deals: int, level: float) -> Estimate:
    margin = float(stdtrit(deals - 1, (1 + level) / 2)) * error
    return Estimate(mean=mean, low=mean - margin, high=mean + margin)


def anytime_level(deals: int, level: float = 0.95) -> float:
    """The level at which to take an interval now, for all such intervals, at every length, to hold together.

    This is the asymptotic confidence sequence of Waudby-Smith et al. (2024).

    >>> round(anytime_level(500), 4)
    0.9976
    """
    risk = 1 - level
    tuning = (-2 * np.log(risk) + np.log(1 - 2 * np.log(risk))) / _TIGHTEST_AT_DEALS
    growth = deals * tuning + 1
    standard_errors = np.sqrt(2 * growth / (growth - 1) * np.log(np.sqrt(growth) / risk))
    return float(2 * ndtr(standard_errors) - 1)


def rate(successes: ArrayLike, deals: ArrayLike | None = None) -> Estimate:
    """Wilson's interval, at the number of independent games that would be as precise as these."""
    mean, deviations = spread(successes, deals)
    if len(deviations) < FEWEST_DEALS:
        return Estimate(mean=mean)
    variance = float(deviations.var())
    games = len(deviations) * (mean * (1 - mean) / variance if variance > 1e-12 else 1)
    z = float(ndtri(0.975))
    centre = (mean + z * z / (2 * games)) / (1 + z * z / games)
    margin = z * float(np.sqrt(mean * (1 - mean) / games + z * z / (4 * games**2))) / (1 + z * z / games)
    low, high = min(mean, centre - margin), max(mean, centre + margin)
    return Estimate(mean=mean, low=max(0.0, low), high=min(1.0, high))


def cost(values: ArrayLike, deals: ArrayLike | None = None) -> Estimate:
    """For values that are mostly zero and never negative: t, with Hall's (1992) correction for skew."""
    mean, deviations = spread(values, deals)
    count = len(deviations)
    if count < FEWEST_DEALS or deviations.std() < 1e-12:
        return t_interval(values, deals)
    t = float(stdtrit(count - 1, 0.975)) / np.sqrt(count)
    # Past this much skew the correction stops being monotonic; it takes only a handful of mistakes.
    skew = min(float((deviations**3).mean() / deviations.std() ** 3), 0.75 / t) or 1e-9
    low, high = (
        mean - deviations.std(ddof=1) * 3 / skew * (np.cbrt(1 + skew * (x - skew / (6 * count))) - 1)
        for x in (t, -t)
    )
    return Estimate(mean=mean, low=max(0.0, float(low)), high=float(high))


def seed_margin(scores: np.ndarray, level: float = 0.95) -> float:
    """What learning seeds add to an interval's half-width, in quadrature. Rows are seeds; columns, deals.

    Seeds and deals are both random draws, as in a two-way random-effects model. Each part has its own t
    quantile (Banerjee, 1961): with three seeds, one at Satterthwaite's degrees of freedom covers about 92%.
    """
    seeds, deals = scores.shape
    if seeds < 2:
        return 0.0
    between_seeds = float(scores.mean(1).var(ddof=1)) / seeds
    residuals = scores - scores.mean(0) - scores.mean(1, keepdims=True) + scores.mean()
    # This much of the spread between seeds is the luck of the deals, which is already counted.
    by_chance = float((residuals**2).sum()) / ((seeds - 1) * max(1, deals - 1) * seeds * deals)
    return float(stdtrit(seeds - 1, (1 + level) / 2) * np.sqrt(max(0.0, between_seeds - by_chance)))
