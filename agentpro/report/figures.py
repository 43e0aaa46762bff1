"""Figures for a paper, as PDF and PNG: a table's rows with their intervals, and learning curves."""

import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentpro.core.errors import StoreError
from agentpro.core.results import Interval, all_scores
from agentpro.core.text import plain
from agentpro.report import words
from agentpro.report.results_table import ResultsTable, lower_is_better, marks
from agentpro.storage.runs import Run

_MARKERS = "osD^vP*X"
_PANELS_ACROSS = 3
_STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw_table(table: ResultsTable, axis_title: str, stem: Path) -> list[Path]:
    """A dot and its interval for each figure of the table. Baselines are grey."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        height = 1.2 + len(table.rows) * (0.2 + 0.12 * len(table.columns))
        figure = Figure((6.5, min(height, 100)), layout="constrained")
        axes = figure.subplots()
        methods = [row for row in table.rows if row not in table.baselines]
        for number, column in enumerate(table.columns):
            offset = 0.6 * ((number + 0.5) / len(table.columns) - 0.5)
            style = {"marker": _MARKERS[number % len(_MARKERS)], "label": plain(column)}
            _draw_rows(axes, table, methods, column, offset, style)
        _draw_rows(axes, table, table.baselines, table.columns[0], 0, {"marker": "o", "color": "grey"})
        axes.set_yticks(range(len(table.rows)), [_row_label(table, row) for row in table.rows])
        axes.set(xlabel=plain(axis_title), ylim=(len(table.rows) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)
        if any(table.columns):
            figure.legend(loc="outside upper center", ncols=min(3, len(table.columns)), frameon=False)
        return _save(figure, stem)


def draw_curves(panels: Mapping[str, Mapping[str, Run]], score: str, stem: Path) -> list[Path]:
    """The score on unseen deals against the calls for learning: a line for each run of each named panel."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(name for runs in panels.values() for name in runs))
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    with rc_context(_STYLE):
        figure = Figure((6.5 if across == 1 else 3.3 * across, 1 + 3 * down), layout="constrained")
        lines = {}
        for number, (title, runs) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(down, across, number, title=plain(title))
            for name, run in runs.items():
                status = words.status(run.summary) if len(panels) == 1 else ""
                label = plain(f"{name} ({status})" if status else name)
                lines[label] = _draw_curve(axes, run, score, names.index(name))
            axes.grid(alpha=0.3)
        first_run = next(run for runs in panels.values() for run in runs.values())
        figure.supxlabel(
            f"{words.curve_unit(first_run.summary).capitalize()} for learning", fontsize="medium"
        )
        figure.supylabel(axis_title(first_run, score), fontsize="medium")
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
    direction = "lower" if lower_is_better(run, score) else "higher"
    return f"{words.score_title(score)} (95% intervals; {direction} is better)"


def _draw_rows(
    axes: Any, table: ResultsTable, rows: Sequence[str], column: str, offset: float, style: Mapping[str, str]
) -> None:
    entries = {table.rows.index(row) + offset: table.entries.get((row, column)) for row in rows}
    estimates = {height: entry.estimate for height, entry in entries.items() if entry and entry.estimate}
    means, errors = _means_and_errors(list(estimates.values()))
    axes.errorbar(means, list(estimates), xerr=errors, linestyle="none", capsize=2, markersize=5, **style)


def _means_and_errors(estimates: Sequence[Interval]) -> tuple[list[float], list[list[float]]]:
    """The means, and how far their intervals reach below and above them."""
    below = [0 if one["low"] is None else max(0, one["mean"] - one["low"]) for one in estimates]
    above = [0 if one["high"] is None else max(0, one["high"] - one["mean"]) for one in estimates]
    return [one["mean"] for one in estimates], [below, above]


def _row_label(table: ResultsTable, row: str) -> str:
    entries = [entry for (name, _), entry in table.entries.items() if name == row]
    return textwrap.fill(plain(row) + max(map(marks, entries), key=len), 48)


def _save(figure: Any, stem: Path) -> list[Path]:
    paths = [stem.with_suffix(".pdf"), stem.with_suffix(".png")]
    for path in paths:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")
                figure.savefig(path, dpi=150)
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
    return paths
