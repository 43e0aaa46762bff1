"""The Forecasts view, and each forecast of a replay beside its truth."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpro.core.records import Decision
from agentpro.core.results import CalibrationBin
from agentpro.report.forecasts import forecast_grid
from agentpro.report.page.phases import Test
from agentpro.report.tables.model import Grid


@dataclass
class Forecasts:
    """The forecasts of one test: their errors, and the calibration of each question that was graded."""

    title: str
    errors: Grid
    calibration: dict[str, list[CalibrationBin]]


@dataclass
class Belief:
    """One forecast. `stated` is None if it could not be read, and the others where they are not known."""

    question: str
    stated: float | None
    truth: float | None
    cards_only: float | None


def forecasts_of(tests: Sequence[Test]) -> list[Forecasts]:
    """Those of each test in which the agent itself was asked."""
    return [
        Forecasts(
            title=test.group.title,
            errors=forecast_grid(questions),
            calibration={
                name: results["calibration"] for name, results in questions.items() if results["graded"]
            },
        )
        for test in tests
        if test.group.by_agent and not test.is_checkpoint and (questions := test.results.get("forecasts"))
    ]


def beliefs_of(decision: Decision) -> list[Belief] | None:
    """None if no forecast was made, as where a bot stood in for the agent."""
    if not (decision.truths and (decision.forecasts or decision.calls)):
        return None
    return [
        Belief(
            name,
            decision.forecasts.get(name),
            truth.chance if truth else None,
            truth.cards_only if truth else None,
        )
        for name, truth in decision.truths.items()
    ]
