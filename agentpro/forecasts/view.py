"""An agent's forecasts, for the terminal and the page: their errors, calibration and truths."""

from collections.abc import Mapping
from typing import Any

from agentpro.core.records import Decision
from agentpro.core.results import ForecastResults
from agentpro.report import words
from agentpro.report.tables.model import Grid

_HEADER = ["Question", "Graded", "Unreadable", "Mean stated", "Mean truth"]
_FORECASTERS = {"stated": "Error", "base_rate": "Base rate's error", "cards_only": "Cards-only error"}


def forecast_grid(forecasts: Mapping[str, ForecastResults]) -> Grid:
    """A row for each question, with the agent's error beside those of two simple forecasters."""
    rows = []
    for name, results in forecasts.items():
        means = [f"{results['means'][of]:.1%}" if results["graded"] else "none" for of in ("stated", "truth")]
        errors = [words.figure(results["errors"].get(kind), "forecast_error") for kind in _FORECASTERS]
        rows.append([name, f"{results['graded']:,}", f"{results['unreadable']:,}", *means, *errors])

    notes = ["An error is the mean squared distance from the true chance, with a 95% interval. 0 is perfect."]
    if any(results["informed"] for results in forecasts.values()):
        notes.append("Against a bot, the truth is the chance for one who knows that bot's strategy.")
    for name, results in forecasts.items():
        if ungraded := results["asked"] - results["unreadable"] - results["graded"]:
            notes.append(f"{ungraded:,} forecasts of {name} are not graded, since their truth is not known.")
    return Grid([*_HEADER, *_FORECASTERS.values()], rows, notes)


def forecasts_view(forecasts: Mapping[str, ForecastResults]) -> dict[str, Any]:
    """The table of errors, and the calibration of each question that was graded."""
    calibration = {name: results["calibration"] for name, results in forecasts.items() if results["graded"]}
    return {"errors": forecast_grid(forecasts), "calibration": calibration}


def beliefs_of(decision: Decision) -> list[dict[str, Any]]:
    """Each forecast of a decision beside its truth. Empty where a bot stood in for the agent."""
    return [
        {"question": name, "stated": decision.forecasts.get(name)}
        | ({"truth": truth.chance, "cards_only": truth.cards_only} if truth else {})
        for name, truth in decision.truths.items()
        if decision.forecasts or decision.calls
    ]
