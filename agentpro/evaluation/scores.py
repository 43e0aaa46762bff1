"""An agent's scores on a set of hands, grouped by deal: what `estimate` and `verdict` work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from agentpro.core import stats
from agentpro.core.records import SIGNS_OF_WINNING
from agentpro.core.results import PRECISE_FIRST, Results, all_scores
from agentpro.storage.runs import Run
from agentpro.storage.store import Store, reading


class Sample(NamedTuple):
    """The test hands of one learning seed, or of a run that does not learn.

    Attributes:
        read: Given a score's name and a seat, or None for all seats: a row of (deal, score) for each hand.
        exact_regret: The regret of the policy that played them, if the game's tree has given it.
    """

    read: Callable[[str, int | None], ArrayLike]
    exact_regret: float | None = None


class ByDeal(NamedTuple):
    """One score of each sample: rows of (deal, score), and the sample's true mean where that is known."""

    rows: list[np.ndarray]
    exact: list[float | None]

    @property
    def deals(self) -> np.ndarray:
        """The deals that every sample has."""
        return reduce(np.intersect1d, [np.unique(rows[:, 0]) for rows in self.rows])

    @property
    def is_exact(self) -> bool:
        """Whether every sample's true mean is known."""
        return None not in self.exact

    def matrix(self, deals: np.ndarray) -> np.ndarray:
        """A row for each sample and a column for each deal. A row's mean is the mean over its hands."""
        matrix = np.empty((len(self.rows), len(deals)))
        for number, (rows, exact) in enumerate(zip(self.rows, self.exact, strict=True)):
            wanted = rows[np.isin(rows[:, 0], deals)]
            mean, deviations = stats.spread(wanted[:, 1], wanted[:, 0])
            matrix[number] = mean + deviations if exact is None else exact
        return matrix


@dataclass(frozen=True)
class Scores:
    """One agent's results, with the hands behind them: a sample for each learning seed.

    Attributes:
        seat: If given, only the hands that the agent played in this seat count.
        folder: The stored run whose result they are, if they are one.
    """

    name: str
    results: Results
    samples: Sequence[Sample]
    seat: int | None = None
    folder: Path | None = None

    @classmethod
    def of_phase(cls, store: Store, phase: str, results: Results) -> Self:
        """The scores of one phase of an open run."""

        def read(score: str, seat: int | None) -> ArrayLike:
            return store.score(phase, score, results["hands"], seat)

        return cls(phase, results, [Sample(read, results.get("exact_regret"))])

    @classmethod
    def stored(cls, run: Run, phase: str, results: Results) -> Self:
        """The scores of one phase of a stored run."""

        def read(score: str, seat: int | None) -> ArrayLike:
            with reading(run.folder) as store:
                return store.score(phase, score, results["hands"], seat)

        return cls(phase, results, [Sample(read, results.get("exact_regret"))])

    @classmethod
    def of_run(cls, run: Run, name: str) -> Self:
        """The scores of a run's result, over all of its seeds."""
        seeds = [cls.stored(one, one.summary["phase"], one.summary) for one in run.repeats or [run]]
        return cls(name, run.summary, [seed.samples[0] for seed in seeds], folder=run.folder)

    def in_seat(self, seat: int) -> Self:
        """The same scores, of the hands played in one seat."""
        return replace(self, seat=seat)

    @property
    def names(self) -> list[str]:
        """The scores that the hands have."""
        return list(all_scores(self.results))

    def stake(self, score: str) -> float:
        """How far a rare hand moves that score in its deal or match. 0 for a score whose scale is unknown."""
        return self.results.get("stake", 1.0) if score in PRECISE_FIRST else 0.0

    def by_deal(self, score: str) -> ByDeal:
        """That score's values in each sample."""
        may_be_exact = score == "regret" and self.seat is None
        exact = [sample.exact_regret if may_be_exact else None for sample in self.samples]
        return ByDeal([self._rows(sample, score) for sample in self.samples], exact)

    def _rows(self, sample: Sample, score: str) -> np.ndarray:
        for source in SIGNS_OF_WINNING if score == "win_rate" else (score,):
            rows = np.array(sample.read(source, self.seat), dtype=float).reshape(-1, 2)
            if len(rows):
                break
        if score == "win_rate":
            rows[:, 1] = rows[:, 1] > 0
        return rows
