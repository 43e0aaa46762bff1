"""Results as rows of text, and those rows as Markdown, CSV and LaTeX."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from agentpro.core.text import plain
from agentpro.evaluation.comparison import distinct_names, first_difference
from agentpro.report import words
from agentpro.storage.runs import Run

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


@dataclass(frozen=True)
class Grid:
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def _scores(summary: dict[str, Any]) -> dict[str, tuple[dict[str, Any] | None, str]]:
    """Each estimate of a run by its column, with the metric that says how to write it."""
    scores = {title: (summary[name], name) for name, title in words.METRICS.items() if name in summary}
    for seat, (name, payoff) in enumerate(
        zip(summary["opponents"], summary["opponent_payoffs"], strict=False)
    ):
        scores[f"Seat {seat}: {name.partition('@')[0]}"] = payoff, "payoff"
    return scores


def results(runs: Sequence[Run]) -> Grid:
    """One row for each run. A run's warnings mark its row and follow the table."""
    titles = list(dict.fromkeys(title for run in runs for title in _scores(run.summary)))
    rows, notes, priced = [], [], any(run.summary["cost"] is not None for run in runs)
    for name, run in zip(distinct_names(runs), runs, strict=True):
        summary, scores = run.summary, _scores(run.summary)
        figures = [words.figure(*scores.get(title, (None, "payoff"))) for title in titles]
        counts = (f"{summary[count]:,}" for count in ("hands", "total_calls", "fallbacks"))
        cost = "unknown" if summary["cost"] is None else f"{summary['cost']:.4f}"
        rows.append([name + " (!)" * bool(summary["warnings"]), *figures, *counts, *[cost] * priced])
        notes += [f"(!) {name}: {warning}" for warning in summary["warnings"]]
    if any(first_difference(runs[0], run, deals=False) for run in runs):
        notes.append("(!) These runs differ in game, seats or opponents, so their rows are not comparable.")
    units = " or ".join(dict.fromkeys(run.summary["unit"] for run in runs))
    header = ["Run", *titles, "Hands", "Calls", "Fallbacks", *["Cost"] * priced]
    return Grid(header, rows, [f"Payoffs are {units} a hand, with 95% intervals.", *notes])


def comparisons(found: Sequence[dict[str, Any]], runs: Sequence[Run]) -> Grid:
    rows = [
        [
            pair["first"],
            pair["second"],
            words.figure(pair["difference"]),
            words.METRICS[pair["metric"]].lower(),
            f"{pair['deals']:,}",
            words.verdict(pair),
        ]
        for pair in found
    ]
    pairing = "on shared deals" if found[0]["paired"] else "on different deals"
    together = (
        f" The {len(found)} intervals hold together at 95%." if len(found) > 1 else " The interval is 95%."
    )
    note = f"The gap is how many more {runs[0].summary['unit']} a hand the first wins, {pairing}.{together}"
    return Grid(
        ["First", "Second", "Gap", "By", "Deals", "The first is"], rows, [note, *results(runs).notes[1:]]
    )


def _line(text: str) -> str:
    return " ".join(plain(text).split())


def as_markdown(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", _line(text))

    rows = [grid.header, ["---"] * len(grid.header), *grid.rows]
    table = "\n".join(f"| {' | '.join(map(escaped, row))} |" for row in rows)
    return "\n\n".join([table, *map(escaped, grid.notes)]) + "\n"


def as_latex(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(sign, sign) for sign in _line(text))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in [grid.header, *grid.rows])
    opening = rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}"
    notes = (rf"\par {escaped(note)}" for note in grid.notes)
    return (
        "\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", *notes]) + "\n"
    )


def cell(value: Any) -> Any:
    """A CSV cell that a spreadsheet will not run, and a terminal will not obey.

    >>> cell("=1+1"), cell(-1.5)
    ("'=1+1", -1.5)
    """
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_lines(header: Sequence[str], rows: Iterable[dict[str, Any]]) -> Iterable[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(cell, header))
    yield buffer.getvalue()
    for row in rows:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(cell(row.get(name)) for name in header)
        yield buffer.getvalue()


def as_csv(runs: Sequence[Run]) -> str:
    """The figures of `results` as numbers, each end of an interval in its own column."""
    rows = []
    for name, run in zip(distinct_names(runs), runs, strict=True):
        summary = run.summary
        row = {
            "run": name,
            "method": run.settings.get("method") or summary["agent"],
            "model": summary["model"],
        }
        row |= {count: summary[count] for count in ("hands", "total_calls", "fallbacks", "cost")}
        seats = {f"seat_{seat}_payoff": payoff for seat, payoff in enumerate(summary["opponent_payoffs"])}
        for metric, estimate in ({metric: summary.get(metric) for metric in words.METRICS} | seats).items():
            row |= {f"{metric}_{end}": value for end, value in (estimate or {}).items()}
        rows.append(row | {"warnings": " ".join(summary["warnings"])})
    return "".join(csv_lines(list(dict.fromkeys(name for row in rows for name in row)), rows))
