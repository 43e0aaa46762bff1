"""Which agent is better: paired differences on shared deals."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri

from agentpro.core import stats
from agentpro.core.errors import InputError
from agentpro.core.policy import Estimate
from agentpro.storage.runs import Run, open_run
from agentpro.storage.store import reading

_POWER = 0.8
_SAME_TABLE = ("game", "game_behaviour", "seats", "opponents")
_SAME_DEALS = ("source", "seed", "split", "rotation")
_COLUMNS = {"regret": 3, "adjusted_payoff": 2, "payoff": 1}  # Most precise first.


@dataclass(frozen=True)
class Scores:
    """One agent's hands: a row of seed, payoff, adjusted payoff and regret for each, NaN where missing."""

    name: str
    rows: np.ndarray

    @classmethod
    def of(cls, name: str, rows: Sequence[Sequence[Any]]) -> "Scores":
        return cls(name, np.array(rows, dtype=float).reshape(-1, 4))

    def has(self, metric: str) -> bool:
        return not np.isnan(self.rows[:, _COLUMNS[metric]]).any()

    def by_deal(self, metric: str) -> tuple[np.ndarray, np.ndarray]:
        """The deals' seeds and mean scores, signed so that more is better."""
        seeds, deal = np.unique(self.rows[:, 0], return_inverse=True)
        means = np.bincount(deal, self.rows[:, _COLUMNS[metric]]) / np.bincount(deal)
        return seeds, -means if metric == "regret" else means


def difference(first: Scores, second: Scores, *, level: float = 0.95, paired: bool = True) -> dict[str, Any]:
    """How much more `first` wins a hand than `second`, by the most precise score that both have."""
    metric = next(metric for metric in _COLUMNS if first.has(metric) and second.has(metric))
    (seeds, ours), (other_seeds, theirs) = first.by_deal(metric), second.by_deal(metric)
    if paired:
        _, here, there = np.intersect1d(seeds, other_seeds, return_indices=True)
        ours, theirs = ours[here], theirs[there]
    if not (deals := min(len(ours), len(theirs))):
        raise InputError(f"{first.name} and {second.name} share no finished deal.")
    gap = Estimate(mean=float(ours.mean() - theirs.mean()))
    more_hands = None
    if deals >= stats.FEWEST_DEALS:
        parts = [ours - theirs] if paired else [ours, theirs]
        error = math.hypot(*map(stats.standard_error, parts))
        gap = stats.around(gap.mean, error, deals, level)
        if abs(gap.mean) > 1e-12:
            growth = ((ndtri((1 + level) / 2) + ndtri(_POWER)) * error / gap.mean) ** 2
            more_hands = int(float(f"{max(1, (growth - 1) * deals * len(first.rows) / len(seeds)):.2g}"))
    verdict = (
        "better" if (gap.low or 0) > 1e-12 else "worse" if (gap.high or 0) < -1e-12 else "cannot tell yet"
    )
    return {
        "first": first.name,
        "second": second.name,
        "metric": metric,
        "paired": paired,
        "deals": deals,
        "level": level,
        "difference": gap.model_dump(),
        "verdict": verdict,
        "more_hands": more_hands if verdict == "cannot tell yet" else None,
    }


def compare(*runs: str | Path | Run, unpaired: bool = False) -> list[dict[str, Any]]:
    """Compare every pair of runs. The intervals hold together at 95% (Bonferroni).

    `unpaired` allows runs at the same table that met different deals.
    """
    opened = [open_run(run) for run in runs]
    if len(opened) < 2:
        raise InputError("Give at least two runs to compare.")
    names = distinct_names(opened)
    for run, name in zip(opened[1:], names[1:], strict=True):
        if setting := first_difference(opened[0], run, deals=not unpaired):
            ours, theirs = (
                json.dumps(one.settings.get(setting), ensure_ascii=False) for one in (opened[0], run)
            )
            way_out = " Add --unpaired to compare them less precisely." if setting in _SAME_DEALS else ""
            raise InputError(
                f"{names[0]} and {name} are not comparable: "
                f"they differ in {setting} ({ours} and {theirs}).{way_out}"
            )
    pairs = list(combinations([_scores(run, name) for run, name in zip(opened, names, strict=True)], 2))
    return [difference(*pair, level=1 - 0.05 / len(pairs), paired=not unpaired) for pair in pairs]


def first_difference(first: Run, second: Run, *, deals: bool) -> str | None:
    """A setting by which the runs were not at one table or, with `deals`, did not meet the same cards."""
    for setting in _SAME_TABLE + _SAME_DEALS * deals:
        values = first.settings.get(setting), second.settings.get(setting)
        if values[0] != values[1] and (setting != "game_behaviour" or all(values)):
            return setting
    return None


def distinct_names(runs: Sequence[Run]) -> list[str]:
    names = [run.name for run in runs]
    return (
        names
        if len(set(names)) == len(names)
        else [f"{run.folder.resolve().parent.name}/{run.name}" for run in runs]
    )


def _scores(run: Run, name: str) -> Scores:
    with reading(run.folder) as store:
        return Scores.of(name, store.scores(run.summary["phase"])[: run.summary["hands"]])
