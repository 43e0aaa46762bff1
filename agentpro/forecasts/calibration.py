"""Sum up an agent's forecasts: their error beside that of simple forecasters, and their calibration."""

from array import array
from collections import defaultdict

import numpy as np

from agentpro.core.records import Hand, Truth
from agentpro.core.results import CalibrationBin, ForecastResults
from agentpro.evaluation.estimates import estimate_values

_BINS = 10
_MANY_UNREADABLE = 0.05


class ForecastTotals:
    def __init__(self) -> None:
        self._questions: dict[str, _QuestionTotals] = defaultdict(_QuestionTotals)

    def __bool__(self) -> bool:
        return bool(self._questions)

    def add(self, hand: Hand) -> None:
        for decision in hand.decisions:
            for name, truth in decision.truths.items():
                self._questions[name].add(decision.forecasts.get(name), truth, hand.sample)

    def summary(self) -> dict[str, ForecastResults]:
        return {name: question.summary() for name, question in self._questions.items()}

    def warnings(self) -> list[str]:
        return [
            f"UNREADABLE FORECASTS: {one.unreadable / one.asked:.0%} of those of {name} gave no chance, "
            "and are left out of its error."
            for name, one in self._questions.items()
            if one.unreadable > _MANY_UNREADABLE * one.asked
        ]


class _QuestionTotals:
    def __init__(self) -> None:
        self.asked = self.unreadable = self._informed = 0
        self._samples = array("q")
        self._chances = array("d")  # Three for each graded forecast: as stated, true, and by the cards alone.

    def add(self, stated: float | None, truth: Truth | None, sample: int) -> None:
        self.asked += 1
        if stated is None:
            self.unreadable += 1
        elif truth:
            self._informed += truth.informed is not None
            self._samples.append(sample)
            self._chances.extend([stated, truth.chance, truth.cards_only])

    def summary(self) -> ForecastResults:
        results = ForecastResults(
            asked=self.asked,
            unreadable=self.unreadable,
            graded=len(self._samples),
            informed=self._informed,
            means={},
            errors={},
            calibration=[],
        )
        if not self._samples:
            return results
        stated, truth, cards_only = np.array(self._chances).reshape(-1, 3).T
        for name, chances in ("stated", stated), ("truth", truth), ("cards_only", cards_only):
            results["means"][name] = float(chances.mean())
        for name, chances in ("stated", stated), ("base_rate", truth.mean()), ("cards_only", cards_only):
            results["errors"][name] = estimate_values(
                (chances - truth) ** 2, self._samples, score="forecast_error"
            )
        results["calibration"] = _calibration(stated, truth, np.array(self._samples))
        return results


def _calibration(stated: np.ndarray, truth: np.ndarray, samples: np.ndarray) -> list[CalibrationBin]:
    """The mean truth of the forecasts in each tenth of the scale."""
    tenths = np.minimum((stated * _BINS + 1e-9).astype(int), _BINS - 1)
    return [
        CalibrationBin(
            forecasts=int(within.sum()),
            stated=float(stated[within].mean()),
            truth=estimate_values(truth[within], samples[within]),
        )
        for within in (tenths == tenth for tenth in np.unique(tenths))
    ]
