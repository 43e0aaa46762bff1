"""Stopping rules: a test may end early once its interval is narrow enough, or it has a verdict."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from agentpro.core.results import Comparison, Results, all_scores, best_metric
from agentpro.evaluation.estimates import verdict
from agentpro.evaluation.scores import Scores

# A shorter sample of a skewed score often lacks its rare large values, and looks more precise than it is.
_FIRST_LOOK = 100
_GROWTH = 1.2


@dataclass(frozen=True)
class Stopping:
    """The goals of a test, which ends when all are reached. With none, it plays every hand.

    Attributes:
        precision: The widest half-width allowed to the interval of the most precise score.
        rival: The scores of a stored run, against which a verdict is wanted.
    """

    precision: float | None = None
    rival: Scores | None = None

    def __bool__(self) -> bool:
        return self.precision is not None or self.rival is not None

    def looks(self, deals: int) -> Iterator[int]:
        """After how many deals to check the goals. They are fixed, so a result never depends on timing.

        >>> list(Stopping(precision=0.1).looks(160))
        [100, 120, 144, 160]
        """
        look = _FIRST_LOOK
        while self and look < deals:
            yield look
            look = math.ceil(look * _GROWTH)
        yield deals

    def is_precise(self, results: Results) -> bool:
        """Whether the interval is as narrow as was asked."""
        if self.precision is None:
            return True
        estimate = all_scores(results)[best_metric(results)]
        if not estimate or estimate["low"] is None or estimate["high"] is None:
            return False
        return (estimate["high"] - estimate["low"]) / 2 <= self.precision

    def against_rival(self, scores: Scores) -> Comparison | None:
        """The comparison so far, by a confidence sequence, which allows for all the earlier looks."""
        if self.rival is None or not scores.results["deals"]:
            return None
        return verdict(scores, self.rival, sequential=True)

    def is_reached(self, scores: Scores) -> bool:
        """Whether the test may end with these scores."""
        comparison = self.against_rival(scores)
        undecided = comparison is not None and comparison["verdict"] == "cannot tell yet"
        return self.is_precise(scores.results) and not undecided
