"""Which agent is better: paired differences on shared deals."""

import json
import math
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from agentpro.core import stats
from agentpro.core.errors import InputError, unknown
from agentpro.core.identity import differ
from agentpro.core.policy import Estimate, normalize_name
from agentpro.core.results import Comparison, as_interval
from agentpro.evaluation.scores import Scores
from agentpro.storage.identity import RunIdentity
from agentpro.storage.runs import Run, open_run

_POWER = 0.8
_NO_GAP = 1e-12
_SAME_TABLE = ("game", "game_behaviour", "seats", "seat", "opponents", "match")
_SAME_DEALS = ("source", "seed", "split")
# Most precise first. Choosing by the gap that each shows would make the intervals too narrow.
_DEFAULT_SCORES = ("regret", "adjusted_payoff", "payoff")


def compare(
    *runs: str | Path | Run, unpaired: bool = False, score: str | None = None, sequential: bool = False
) -> list[Comparison]:
    """Compare every pair of runs. The intervals hold together at 95% (Bonferroni).

    Args:
        runs: Runs, their folders, or their names under save/.
        unpaired: Allow runs at the same table that met different deals.
        score: The score to compare by; by default, the most precise measure of payoff that both have.
        sequential: Give wider intervals, which hold even if you extend the runs until there is a verdict.
    """
    opened = [open_run(run) for run in runs]
    if len(opened) < 2:
        raise InputError("Give at least two runs to compare.")
    names = distinct_names(opened)
    for first, second in combinations(range(len(opened)), 2):
        if problem := mismatch(opened[first], opened[second], deals=not unpaired):
            raise InputError(f"{names[first]} and {names[second]} are not comparable: {problem}")
    pairs = list(combinations([Scores.of_run(run, name) for run, name in zip(opened, names, strict=True)], 2))
    level = 1 - 0.05 / len(pairs)
    return [
        difference(*pair, score=score, level=level, paired=not unpaired, sequential=sequential)
        for pair in pairs
    ]


def difference(
    first: Scores,
    second: Scores,
    *,
    score: str | None = None,
    level: float = 0.95,
    paired: bool = True,
    sequential: bool = False,
) -> Comparison:
    """How much better `first` does per hand than `second`."""
    paired = paired and not any(side.results.get("unseeded") for side in (first, second))
    score = _shared_score(first, second, score)
    ours, theirs = first.by_deal(score), second.by_deal(score)
    shared = np.intersect1d(ours.seeds, theirs.seeds)
    tables = [ours.on(shared), theirs.on(shared)] if paired else [ours.table, theirs.table]
    deals = min(table.shape[1] for table in tables)
    if not deals:
        raise InputError(f"{first.name} and {second.name} share no finished deal.")
    if score == "regret" or score in first.results.get("lower_is_better", ()):
        tables = [-table for table in tables]
    estimate_gap = stats.pooled if paired else _unpaired_gap
    level_now = stats.anytime_level(deals, level) if sequential else level
    stake = max(first.stake(score), second.stake(score))
    gap = stats.with_rare_hands(estimate_gap(tables[0], tables[1], level_now), stake, deals, level_now)

    found = Comparison(
        first=first.name,
        second=second.name,
        metric=score,
        paired=paired,
        deals=deals,
        level=level,
        difference=as_interval(gap),
        verdict="cannot tell yet",
        more_hands=None,
    )
    if sequential:
        found["sequential"] = True
    if mute := next((side for side in (first, second) if _mostly_fallbacks(side)), None):
        found["problem"] = f"most of the moves of {mute.name} were fallbacks"
    elif (gap.low or 0) > _NO_GAP:
        found["verdict"] = "better"
    elif (gap.high or 0) < -_NO_GAP:
        found["verdict"] = "worse"
    elif len(first.readers) == len(second.readers) == 1:  # More hands do not narrow the spread of seeds.
        found["more_hands"] = _more_hands(
            gap, level_now, deals * first.results["hands"] / first.results["deals"]
        )
    return found


def _shared_score(first: Scores, second: Scores, wanted: str | None) -> str:
    shared = {normalize_name(name): name for name in first.names if name in second.names}
    if wanted is None:
        return next(name for name in _DEFAULT_SCORES if name in shared.values())
    if wanted in shared.values():
        return wanted
    if normalize_name(wanted) not in shared:
        raise unknown("score", wanted, list(shared.values()))
    return shared[normalize_name(wanted)]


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
    for table in (table for table in (first, second) if len(table) > 1):
        variance += table.mean(1).var(ddof=1) / len(table)
        deals = min(deals, len(table))
    return stats.around(gap, math.sqrt(variance), deals, level)


def _mostly_fallbacks(scores: Scores) -> bool:
    return 2 * scores.results["fallbacks"] > sum(scores.results["actions"].values())


def _more_hands(gap: Estimate, level: float, hands: float) -> int | None:
    """About how many more hands would give a verdict, four times in five, if the gap is as it seems."""
    if gap.high is None or abs(gap.mean) <= _NO_GAP:
        return None
    critical = ndtri((1 + level) / 2)
    error = (gap.high - gap.mean) / critical
    growth = ((critical + ndtri(_POWER)) * error / gap.mean) ** 2
    return int(float(f"{max(1, (growth - 1) * hands):.2g}"))


def mismatch(first: Run, second: Run, *, deals: bool) -> str | None:
    """In words, why two runs were not at one table or, with `deals`, did not meet the same cards."""
    identities = [RunIdentity(run.settings, run.fingerprints) for run in (first, second)]
    rotations = [run.summary["rotation"] or "none" for run in (first, second)]
    return table_mismatch(identities[0], identities[1], rotations, deals=deals)


def table_mismatch(
    first: RunIdentity, second: RunIdentity, rotations: Sequence[str], *, deals: bool, hint: bool = True
) -> str | None:
    """The same as `mismatch`, for runs that need not have been played yet.

    With `hint`, it says where `compare` has a way round.
    """
    for setting in _SAME_TABLE + _SAME_DEALS * deals:
        values = [run.settings.get(setting) for run in (first, second)]
        if values[0] != values[1] and (setting != "game_behaviour" or all(values)):
            way_out = " Add --unpaired to compare them less precisely."
            return _differ_in(setting, values) + way_out * (hint and setting in _SAME_DEALS)
    # Seats need not be alike, so an average over all of them is not an estimate for the last one.
    if first.settings["seats"] > 1 and rotations[0] != rotations[1] and (deals or "none" in rotations):
        return _differ_in("rotation", rotations)
    for part, fingerprint in first.fingerprints.items():
        if part.startswith("opponent") and differ(fingerprint, second.fingerprints.get(part)):
            return f"their {part} bears one name, but is not the same."
    return None


def _differ_in(setting: str, values: Sequence[object]) -> str:
    first, second = (json.dumps(value, ensure_ascii=False) for value in values)
    return f"they differ in {setting} ({first} and {second})."


def distinct_names(runs: Sequence[Run]) -> list[str]:
    """The runs' names, with their parent folders if two are alike."""
    names = [run.name for run in runs]
    return (
        names
        if len(set(names)) == len(names)
        else [f"{run.folder.resolve().parent.name}/{run.name}" for run in runs]
    )
