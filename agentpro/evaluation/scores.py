"""An agent's scores, deal by deal, in the form that comparisons need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, Self

import numpy as np

from agentpro.core.records import SIGNS_OF_WINNING
from agentpro.core.results import PAYOFFS, Results, all_scores
from agentpro.storage.runs import Run
from agentpro.storage.store import Store, reading

Reader = Callable[[str], Sequence[tuple[int, float]]]
"""Given the name of a score: the seed of each hand, and its score."""


class ByDeal(NamedTuple):
    """The seeds of some deals, and a table of mean scores: a row for each repeat, a column for each deal."""

    seeds: np.ndarray
    table: np.ndarray

    def on(self, seeds: np.ndarray) -> np.ndarray:
        """The table's columns for those deals."""
        return self.table[:, np.searchsorted(self.seeds, seeds)]


@dataclass(frozen=True)
class Scores:
    """One agent's results, with a reader of the hands' scores for each repeat of its learning."""

    name: str
    results: Results
    readers: Sequence[Reader]

    @classmethod
    def of_phase(cls, store: Store, phase: str, results: Results, seat: int | None = None) -> Self:
        """The scores of one phase of an open run, in one seat or all."""
        return cls(phase, results, [lambda score: store.score(phase, score, results["hands"], seat)])

    @classmethod
    def of_run(cls, run: Run, name: str) -> Self:
        """The scores of a run's result."""
        runs = run.repeats or [run]
        readers = [stored_reader(one, one.summary["phase"], one.summary["hands"]) for one in runs]
        return cls(name, run.summary, readers)

    @property
    def names(self) -> list[str]:
        """The scores that can be compared."""
        return list(all_scores(self.results))

    def stake(self, score: str) -> float:
        """How far a rare hand moves that score in its deal or match, which an interval must allow for."""
        return self.results.get("stake", 0) if score in PAYOFFS else 0

    def by_deal(self, score: str) -> ByDeal:
        """The mean score of each deal that every repeat finished."""
        repeats = [_means(read, score) for read in self.readers]
        shared = reduce(np.intersect1d, [repeat.seeds for repeat in repeats])
        return ByDeal(shared, np.vstack([repeat.on(shared) for repeat in repeats]))


def stored_reader(run: Run, phase: str, hands: int, seat: int | None = None) -> Reader:
    """The reader for the first hands of one of a stored run's phases, in one seat or all."""
    return partial(_read, run, phase, hands, seat)


def _read(run: Run, phase: str, hands: int, seat: int | None, score: str) -> Sequence[tuple[int, float]]:
    with reading(run.folder) as store:
        return store.score(phase, score, hands, seat)


def _means(read: Reader, score: str) -> ByDeal:
    sources = SIGNS_OF_WINNING if score == "win_rate" else (score,)
    rows = np.array(next(filter(len, map(read, sources)), []), dtype=float).reshape(-1, 2)
    values = rows[:, 1] > 0 if score == "win_rate" else rows[:, 1]
    seeds, deal = np.unique(rows[:, 0], return_inverse=True)
    return ByDeal(seeds, (np.bincount(deal, values) / np.bincount(deal))[None])
