"""Plots as data, which both the page and the figure files draw: dot plots and learning curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentpro.core.results import Interval, Summary, all_scores, lower_is_better
from agentpro.report import words
from agentpro.report.tables.model import Cell, Grid
from agentpro.report.tables.writers import as_data
from agentpro.storage.runs import Run


@dataclass(frozen=True)
class DotPlot:
    """A dot and its interval for each named row. `marks` has the rows that are also drawn as a line."""

    title: str
    axis: str
    rows: Sequence[tuple[str, Cell]]
    marks: Sequence[str] = field(default_factory=list)

    @property
    def grid(self) -> Grid:
        return Grid(["", self.axis], self.rows)

    def as_data(self) -> dict[str, Any]:
        """The plot as the page reads it."""
        estimates = [cell.estimate for _, cell in self.rows]
        return as_data(self.grid) | {"title": self.title, "estimates": estimates, "marks": self.marks}


@dataclass(frozen=True)
class CurvePlot:
    """Learning curves: for each named line, the score at each budget of calls or hands."""

    title: str
    x_axis: str
    y_axis: str
    lines: dict[str, dict[int, Interval]]


def curve_plot(title: str, runs: Mapping[str, Run], score: str) -> CurvePlot:
    """A line for each named run: its score on unseen deals, against what learning had used."""
    lines = {}
    for name, run in runs.items():
        points = {budget: all_scores(test).get(score) for budget, test in words.curve(run.summary).items()}
        label = f"{name} ({status})" if (status := words.status(run.summary)) else name
        lines[label] = {budget: estimate for budget, estimate in points.items() if estimate}
    first = next(iter(runs.values())).summary
    return CurvePlot(title, words.curve_axis(first), axis_title(first, score), lines)


def axis_title(summary: Summary, score: str) -> str:
    """What an axis of that score says."""
    direction = "lower" if lower_is_better(summary, score) else "higher"
    return f"{words.score_title(score)} ({direction} is better)"
