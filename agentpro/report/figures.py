"""Dot plots and learning curves: as data, which the page draws too, and as PDF and PNG for a paper."""

import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

from agentpro.core.errors import StoreError
from agentpro.core.results import Interval, Summary, all_scores, lower_is_better
from agentpro.core.text import plain
from agentpro.report import words
from agentpro.report.tables.model import Cell, Grid
from agentpro.storage.runs import Run

_MARKERS = "osD^vP*X"
_PANELS_ACROSS = 3
_STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class DotPlot:
    """A dot and its interval for each named row. `marks` has the rows that are also drawn as a line."""

    title: str
    axis: str
    rows: Sequence[tuple[str, Cell]]
    marks: Sequence[str] = ()

    @property
    def grid(self) -> Grid:
        """The rows as a table, which gives them their digits and footnotes."""
        return Grid(["", self.axis], self.rows)

    def as_data(self) -> dict[str, Any]:
        """The plot as the page reads it."""
        estimates = [cell.estimate for _, cell in self.rows]
        return self.grid.as_data() | {"title": self.title, "estimates": estimates, "marks": self.marks}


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


def draw_table(plots: Sequence[DotPlot], stem: Path) -> list[Path]:
    """A table's rows as dots with their intervals, in a panel for each plot."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    heights = [1.1 + 0.27 * len(plot.rows) + 0.14 * len(plot.grid.footnotes()) for plot in plots]
    with rc_context(_STYLE):
        figure = Figure((6.5, min(sum(heights), 100)), layout="constrained")
        panels = figure.subfigures(len(plots), squeeze=False, height_ratios=heights)
        for plot, [panel] in zip(plots, panels, strict=True):
            _draw_dots(panel.subplots(), plot)
            if notes := [textwrap.fill(plain(note), 120) for note in plot.grid.footnotes()]:
                panel.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize="x-small")
        return _save(figure, stem)


def _draw_dots(axes: Any, plot: DotPlot) -> None:
    colours = dict(zip(plot.marks, cycle(["C1", "C4", "C2", "C5"])))
    for y, (name, cell) in enumerate(plot.rows):
        if cell.estimate:
            [mean], errors = _means_and_errors([cell.estimate])
            axes.errorbar(mean, y, xerr=errors, marker="o", capsize=2, color=colours.get(name, "C0"))
            if name in colours:
                axes.axvline(mean, color=colours[name], linestyle="--", linewidth=1)
    labels = [str(name._replace(marks=cell.marks)) for name, cell in plot.grid.printed()]
    axes.set_yticks(range(len(labels)), [textwrap.fill(plain(label), 48) for label in labels])
    axes.set(title=plain(plot.title), xlabel=textwrap.fill(plain(plot.axis), 56))
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="x", alpha=0.3)


def draw_curves(plots: Sequence[CurvePlot], stem: Path) -> list[Path]:
    """Learning curves with 95% intervals, in a panel for each plot. A line keeps its colour across them."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(name for plot in plots for name in plot.lines))
    across = min(len(plots), _PANELS_ACROSS)
    down = math.ceil(len(plots) / across)
    with rc_context(_STYLE):
        figure = Figure((6.5 if across == 1 else 3.3 * across, 1 + 3 * down), layout="constrained")
        key: dict[str, Any] = {}
        for place, plot in enumerate(plots, 1):
            axes: Any = figure.add_subplot(down, across, place, title=plain(plot.title))
            axes.set(xlabel=plot.x_axis, ylabel=plain(plot.y_axis))
            axes.grid(alpha=0.3)
            for name, points in plot.lines.items():
                number = names.index(name)
                style = {"marker": _MARKERS[number % len(_MARKERS)], "color": f"C{number}", "capsize": 3}
                means, errors = _means_and_errors(list(points.values()))
                key[plain(name)] = axes.errorbar(list(points), means, errors, **style)
        figure.legend(key.values(), list(key), loc="outside upper center", ncols=across + 1, frameon=False)
        return _save(figure, stem)


def _means_and_errors(estimates: Sequence[Interval]) -> tuple[list[float], list[list[float]]]:
    """The means, and how far their intervals reach below and above them."""
    below = [0 if one["low"] is None else max(0, one["mean"] - one["low"]) for one in estimates]
    above = [0 if one["high"] is None else max(0, one["high"] - one["mean"]) for one in estimates]
    return [one["mean"] for one in estimates], [below, above]


def _save(figure: Any, stem: Path) -> list[Path]:
    return [save_figure(figure, stem.with_suffix(suffix)) for suffix in (".pdf", ".png")]


def save_figure(figure: Any, path: Path) -> Path:
    """Write a Matplotlib figure, in the format that the path's suffix names."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(path, dpi=150)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
    return path
