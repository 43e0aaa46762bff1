"""Figures for a paper, as PDF and PNG: a table's rows with their intervals, and learning curves."""

import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentpro.core.errors import StoreError
from agentpro.core.results import Interval, all_scores, lower_is_better
from agentpro.core.text import plain
from agentpro.report import words
from agentpro.report.tables.model import Cell, Grid, Printed
from agentpro.storage.runs import Run

_MARKERS = "osD^vP*X"
_PANELS_ACROSS = 3
_STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw_table(grid: Grid, axis_title: str, stem: Path) -> list[Path]:
    """A dot and its interval for each estimate of the table. Baselines are grey."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows, titles = range(len(grid.rows)), grid.header[1:]
    methods, baselines = rows[: len(rows) - grid.baselines], rows[len(rows) - grid.baselines :]
    with rc_context(_STYLE):
        height = 1.2 + len(rows) * (0.2 + 0.12 * len(titles))
        figure = Figure((6.5, min(height, 100)), layout="constrained")
        axes = figure.subplots()
        for number, title in enumerate(titles):
            offset = 0.6 * ((number + 0.5) / len(titles) - 0.5)
            style = {"marker": _MARKERS[number % len(_MARKERS)], "label": plain(title)}
            _draw_cells(axes, {row + offset: grid.rows[row][1 + number] for row in methods}, style)
        _draw_cells(axes, {row: grid.rows[row][1] for row in baselines}, {"marker": "o", "color": "grey"})
        axes.set_yticks(rows, list(map(_row_label, grid.printed())))
        axes.set(xlabel=plain(axis_title), ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)
        if len(titles) > 1:
            figure.legend(loc="outside upper center", ncols=min(3, len(titles)), frameon=False)
        if notes := grid.footnotes():
            lines = "\n".join(textwrap.fill(plain(note), 120) for note in notes)
            figure.supxlabel(lines, x=0.01, ha="left", fontsize="x-small")
        return _save(figure, stem)


def draw_curves(
    panels: Mapping[str, Mapping[str, Run]], scores: str | Mapping[str, str], stem: Path
) -> list[Path]:
    """The score on unseen deals against what learning had used: a line for each run of each named panel.

    `scores` is the score of every panel, or has each panel's.
    """
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(name for runs in panels.values() for name in runs))
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    with rc_context(_STYLE):
        figure = Figure((6.5 if across == 1 else 3.3 * across, 1 + 3 * down), layout="constrained")
        lines = {}
        for number, (title, runs) in enumerate(panels.items(), 1):
            score, first = scores if isinstance(scores, str) else scores[title], next(iter(runs.values()))
            axes = figure.add_subplot(down, across, number, title=plain(title))
            axes.set_xlabel(f"{words.curve_unit(first.summary).capitalize()} for learning")
            axes.set_ylabel(axis_title(first, score).replace(" (", "\n("))
            for name, run in runs.items():
                status = words.status(run.summary) if len(panels) == 1 else ""
                label = plain(f"{name} ({status})" if status else name)
                lines[label] = _draw_curve(axes, run, score, names.index(name))
            axes.grid(alpha=0.3)
        figure.legend(
            lines.values(), lines.keys(), loc="outside upper center", ncols=across + 1, frameon=False
        )
        return _save(figure, stem)


def _draw_curve(axes: Any, run: Run, score: str, number: int) -> Any:
    scored = {calls: all_scores(results).get(score) for calls, results in words.curve(run.summary).items()}
    points = {calls: estimate for calls, estimate in scored.items() if estimate}
    means, errors = _means_and_errors(list(points.values()))
    marker = _MARKERS[number % len(_MARKERS)]
    return axes.errorbar(list(points), means, errors, marker=marker, color=f"C{number}", capsize=3)


def axis_title(run: Run, score: str) -> str:
    """What an axis of that score says."""
    direction = "lower" if lower_is_better(run.summary, score) else "higher"
    return f"{words.score_title(score)} (95% intervals; {direction} is better)"


def _draw_cells(axes: Any, cells: Mapping[float, str | Cell], style: Mapping[str, str]) -> None:
    estimates = {y: cell.estimate for y, cell in cells.items() if isinstance(cell, Cell) and cell.estimate}
    means, errors = _means_and_errors(list(estimates.values()))
    axes.errorbar(means, list(estimates), xerr=errors, linestyle="none", capsize=2, markersize=5, **style)


def _means_and_errors(estimates: Sequence[Interval]) -> tuple[list[float], list[list[float]]]:
    """The means, and how far their intervals reach below and above them."""
    below = [0 if one["low"] is None else max(0, one["mean"] - one["low"]) for one in estimates]
    above = [0 if one["high"] is None else max(0, one["high"] - one["mean"]) for one in estimates]
    return [one["mean"] for one in estimates], [below, above]


def _row_label(row: Sequence[Printed]) -> str:
    marks = sorted({mark for cell in row for mark in cell.marks.split(",") if mark})
    return textwrap.fill(plain(str(row[0]._replace(marks=",".join(marks)))), 48)


def _save(figure: Any, stem: Path) -> list[Path]:
    return [save_figure(figure, stem.with_suffix(suffix)) for suffix in (".pdf", ".png")]


def save_figure(figure: Any, path: Path) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(path, dpi=150)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
    return path
