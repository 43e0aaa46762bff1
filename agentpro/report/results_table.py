"""The table that goes in a paper: methods down the side, models across the top, and one score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agentpro.core.errors import unknown
from agentpro.core.policy import normalize_name
from agentpro.core.results import Interval, all_scores
from agentpro.evaluation.comparison import compare, mismatch
from agentpro.report import grids, words
from agentpro.storage.runs import Run

_PRECISE_FIRST = ("regret", "adjusted_payoff", "payoff")


@dataclass(frozen=True)
class Place:
    """Where a run stands in the table.

    Attributes:
        row: The name of its method.
        column: The name of its model. A run with no model is a baseline, and stands in every column.
        varied: The options that set it apart from other rows, as text, numbers or flags.
    """

    row: str
    column: str = ""
    varied: Mapping[str, Any] = field(default_factory=dict)


class Entry(NamedTuple):
    """One figure of the table.

    Attributes:
        best: Whether it is shown to beat all the others in its column, baselines included.
        status: Why the figure is missing, or is that of an untaught agent.
    """

    estimate: Interval | None
    best: bool
    warned: bool
    status: str = ""


@dataclass(frozen=True)
class ResultsTable:
    """The figures by row and column, with the notes that belong under them."""

    score: str
    rows: list[str]
    columns: list[str]
    baselines: list[str]
    entries: dict[tuple[str, str], Entry]
    caption: str
    notes: list[str]

    def title(self, column: str) -> str:
        return column or words.score_title(self.score)


def tabulate(runs: Sequence[Run], places: Sequence[Place], score: str | None = None) -> ResultsTable:
    """Set out the runs by their places."""
    score = shared_score(runs, score)
    placed = list(zip(runs, places, strict=True))
    columns = list(dict.fromkeys(place.column for place in places if place.column)) or [""]
    methods = list(dict.fromkeys(place.row for place in places if place.column in columns))
    baselines = list(dict.fromkeys(place.row for place in places if place.column not in columns))
    entries = {}
    for column in columns:
        best = _clear_best([run for run, place in placed if place.column in (column, "")], score)
        for run, place in placed:
            if place.column in (column, ""):
                summary = run.summary
                estimate = all_scores(summary).get(score)
                entries[place.row, column] = Entry(
                    estimate, run is best, bool(summary["warnings"]), words.status(summary)
                )
    names = [", ".join(filter(None, [place.row, place.column * (len(columns) > 1)])) for place in places]
    caption = _caption(runs, score, any(entry.best for entry in entries.values()))
    return ResultsTable(
        score, methods + baselines, columns, baselines, entries, caption, grids.notes(runs, names)
    )


def shared_score(runs: Sequence[Run], wanted: str | None) -> str:
    """The score that was asked for, or the most precise one that every played run has."""
    played = [all_scores(run.summary) for run in runs if run.summary["hands"]]
    if wanted is None or not played:
        return next(
            name
            for name in _PRECISE_FIRST
            if name == "payoff" or (played and all(name in one for one in played))
        )
    names = {normalize_name(name): name for one in played for name in one}
    if normalize_name(wanted) not in names:
        raise unknown("score", wanted, list(names.values()))
    return names[normalize_name(wanted)]


def lower_is_better(run: Run, score: str) -> bool:
    return score == "regret" or score in run.summary.get("lower_is_better", ())


def _clear_best(runs: Sequence[Run], score: str) -> Run | None:
    """The run with the best mean, if a paired test at 95% has it beat each of the others."""
    estimates = [all_scores(run.summary).get(score) for run in runs]
    means = [estimate["mean"] for estimate in estimates if estimate]
    if len(runs) < 2 or len(means) < len(runs):
        return None
    best = runs[means.index(min(means) if lower_is_better(runs[0], score) else max(means))]
    for rival in (run for run in runs if run is not best):
        if mismatch(best, rival, deals=True) or compare(best, rival, score=score)[0]["verdict"] != "better":
            return None
    return best


def _caption(runs: Sequence[Run], score: str, has_best: bool) -> str:
    summary = runs[0].summary
    unit = f", in {summary['unit']} per hand" if score in _PRECISE_FIRST else ""
    direction = "Lower" if lower_is_better(runs[0], score) else "Higher"
    hands = sorted({run.summary["hands"] // (len(run.repeats) or 1) for run in runs} - {0}) or [0]
    span = f"{hands[0]:,}" if len(hands) == 1 else f"{hands[0]:,} to {hands[-1]:,}"
    marking = (
        "Bold beats each other row of its column, baselines included, by a paired test."
        if has_best
        else "No row is shown to beat all the others in its column."
    )
    return (
        f"{words.score_title(score)} at {summary['game']}{unit}, over {span} hands, with 95% intervals. "
        f"{direction} is better. {marking}"
    )


def marks(entry: Entry) -> str:
    """What follows a figure, to send its reader to the notes."""
    status = f" ({entry.status})" if entry.status else ""
    return status + " (!)" * entry.warned


def entry_text(entry: Entry, score: str) -> str:
    """The figure with its marks, or why there is none."""
    if entry.status and not entry.estimate:
        return entry.status + " (!)" * entry.warned
    return words.figure(entry.estimate, score) + marks(entry)


def as_grid(table: ResultsTable) -> grids.Grid:
    """The table as rows of text."""
    rows: list[list[str]] = []
    bold = set()
    for row in table.rows:
        cells = [row]
        for column in table.columns:
            entry = table.entries.get((row, column))
            if entry and entry.best:
                bold.add((len(rows), len(cells)))
            cells.append(entry_text(entry, table.score) if entry else "")
        rows.append(cells)
    return grids.Grid(
        ["Method", *map(table.title, table.columns)], rows, [table.caption, *table.notes], tuple(bold)
    )
