"""Sum up an agent's forecasts: their error beside that of simple forecasters, and their calibration."""

from collections import defaultdict
from statistics import fmean

import numpy as np

from agentpro.core.records import Hand, Truth
from agentpro.core.results import CalibrationBin, ForecastResults
from agentpro.evaluation.estimates import estimate_values

_BINS = 10
_MANY_UNREADABLE = 0.05

_Turn = tuple[float | None, Truth | None, int]


class ForecastTotals:
    """For each question and turn: the stated chance, the truth, and the hand's `sample`."""

    def __init__(self) -> None:
        self._turns: dict[str, list[_Turn]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._turns)

    def add(self, hand: Hand) -> None:
        for decision in hand.decisions:
            for name, truth in decision.truths.items():
                self._turns[name].append((decision.forecasts.get(name), truth, hand.sample))

    def summary(self) -> dict[str, ForecastResults]:
        return {name: _summary(turns) for name, turns in self._turns.items()}

    def warnings(self) -> list[str]:
        unreadable = {name: fmean(turn[0] is None for turn in turns) for name, turns in self._turns.items()}
        return [
            f"UNREADABLE FORECASTS: {share:.0%} of those of {name} gave no chance, "
            "and are left out of its error."
            for name, share in unreadable.items()
            if share > _MANY_UNREADABLE
        ]


def _summary(turns: list[_Turn]) -> ForecastResults:
    graded = [(stated, truth, sample) for stated, truth, sample in turns if stated is not None and truth]
    results = ForecastResults(
        asked=len(turns),
        unreadable=sum(stated is None for stated, _, _ in turns),
        graded=len(graded),
        informed=sum(truth.informed is not None for _, truth, _ in graded),
        means={},
        errors={},
        calibration=[],
    )
    if not graded:
        return results
    stated, truth, cards_only = np.array([(said, true.chance, true.cards_only) for said, true, _ in graded]).T
    samples = np.array([sample for _, _, sample in graded])
    for name, chances in ("stated", stated), ("truth", truth), ("cards_only", cards_only):
        results["means"][name] = float(chances.mean())
    for name, chances in ("stated", stated), ("base_rate", truth.mean()), ("cards_only", cards_only):
        results["errors"][name] = estimate_values((chances - truth) ** 2, samples, score="forecast_error")
    results["calibration"] = _calibration(stated, truth, samples)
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
