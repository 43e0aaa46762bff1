"""An agent's scores on a set of hands, grouped by deal: what `estimate` and `verdict` work on."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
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


class Series(NamedTuple):
    """The test hands of one learning seed, or of a run that does not learn.

    Attributes:
        read: Given a score's name and a seat, or None for all seats: a row of (deal, score) for each hand.
        exact_regret: The regret of the policy that played them, if the game's tree has given it.
    """

    read: Callable[[str, int | None], ArrayLike]
    exact_regret: float | None = None


class ByDeal(NamedTuple):
    """One score in each series: rows of (deal, score), and the true mean where that is known."""

    rows: list[np.ndarray]
    exact: list[float | None]

    @property
    def deals(self) -> np.ndarray:
        """The deals that every series has."""
        return reduce(np.intersect1d, [np.unique(rows[:, 0]) for rows in self.rows])

    @property
    def is_exact(self) -> bool:
        return None not in self.exact

    def matrix(self, deals: np.ndarray) -> np.ndarray:
        """A row for each series and a column for each deal. A row's mean is the mean over its hands."""
        matrix = np.empty((len(self.rows), len(deals)))
        for number, (rows, exact) in enumerate(zip(self.rows, self.exact, strict=True)):
            wanted = rows[np.isin(rows[:, 0], deals)]
            mean, deviations = stats.spread(wanted[:, 1], wanted[:, 0])
            matrix[number] = mean + deviations if exact is None else exact
        return matrix


@dataclass(frozen=True)
class Scores:
    """One agent's results, with the hands behind them: a series for each learning seed.

    Attributes:
        seat: If given, only the hands that the agent played in this seat count.
        folder: The stored run whose result they are, if they are one.
    """

    name: str
    results: Results
    series: Sequence[Series]
    seat: int | None = None
    folder: Path | None = None

    @classmethod
    def of_phase(cls, source: Store | Run, phase: str, results: Results) -> Self:
        """The scores of one phase, from an open store or a stored run."""

        def read(score: str, seat: int | None) -> ArrayLike:
            with reading(source.folder) if isinstance(source, Run) else nullcontext(source) as store:
                return store.score(phase, score, results["hands"], seat)

        return cls(phase, results, [Series(read, results.get("exact_regret"))])

    @classmethod
    def of_run(cls, run: Run, name: str) -> Self:
        """The scores of a run's result, over all of its seeds."""
        seeds = [cls.of_phase(one, one.summary["phase"], one.summary) for one in run.repeats or [run]]
        return cls(name, run.summary, [seed.series[0] for seed in seeds], folder=run.folder)

    @property
    def names(self) -> list[str]:
        """The scores that the hands have."""
        return list(all_scores(self.results))

    def stake(self, score: str) -> float:
        """How far a rare hand moves that score in its deal or match. 0 for a score whose scale is unknown."""
        return self.results.get("stake", 1.0) if score in PRECISE_FIRST else 0.0

    def by_deal(self, score: str) -> ByDeal:
        may_be_exact = score == "regret" and self.seat is None
        exact = [one.exact_regret if may_be_exact else None for one in self.series]
        return ByDeal([self._rows(one, score) for one in self.series], exact)

    def _rows(self, one: Series, score: str) -> np.ndarray:
        for source in SIGNS_OF_WINNING if score == "win_rate" else (score,):
            rows = np.array(one.read(source, self.seat), dtype=float).reshape(-1, 2)
            if len(rows):
                break
        if score == "win_rate":
            rows[:, 1] = rows[:, 1] > 0
        return rows
