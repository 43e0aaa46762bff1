"""An agent's forecasts as rows of text."""

from collections.abc import Mapping

from agentpro.core.results import ForecastResults
from agentpro.report import words
from agentpro.report.tables.model import Grid

_HEADER = ["Question", "Graded", "Unreadable", "Mean stated", "Mean truth"]
_FORECASTERS = {"stated": "Error", "base_rate": "Base rate's error", "cards_only": "Cards-only error"}


def forecast_grid(forecasts: Mapping[str, ForecastResults]) -> Grid:
    """A row for each question, with the agent's error beside those of two simple forecasters."""
    rows = []
    for name, results in forecasts.items():
        means = [
            f"{results['means'][kind]:.1%}" if results["graded"] else "none" for kind in ("stated", "truth")
        ]
        errors = [words.figure(results["errors"].get(kind), "forecast_error") for kind in _FORECASTERS]
        rows.append([name, f"{results['graded']:,}", f"{results['unreadable']:,}", *means, *errors])

    notes = ["An error is the mean squared distance from the true chance, with a 95% interval. 0 is perfect."]
    if any(results["informed"] for results in forecasts.values()):
        notes.append("Against a bot, the truth is the chance for one who knows that bot's strategy.")
    for name, results in forecasts.items():
        if ungraded := results["asked"] - results["unreadable"] - results["graded"]:
            notes.append(f"{ungraded:,} forecasts of {name} are not graded, since their truth is not known.")
    return Grid([*_HEADER, *_FORECASTERS.values()], rows, notes)
