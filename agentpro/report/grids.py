"""Results as rows of text, and those rows as Markdown and CSV."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from agentpro.core.results import Comparison, Interval, Summary, all_scores, state_of
from agentpro.core.text import plain
from agentpro.evaluation.comparison import distinct_names, mismatch
from agentpro.report import words
from agentpro.storage.runs import Run

PAPER_PROTOCOL: dict[str, Any] = {
    "temperature": 1.0,
    "top_p": 0.95,
    "reveal": True,
    "accept": "any",
    "reflect_on": "loss",
}


def paper_protocol(game: str) -> dict[str, Any]:
    """The options that the Agent-Pro authors' code sets in a game. Only its Blackjack narrows top-p."""
    return PAPER_PROTOCOL | {"top_p": 0.95 if game.startswith("blackjack") else 1.0}


COST_TITLES = ("Cost of play, per hand", "Cost of learning, per seed", "All spending")

_PROTOCOL_MEANINGS = {
    "paper": "the paper's (reflection on single losses with all cards shown, any gain accepted)",
    "default": "default, not the paper's",
}


@dataclass(frozen=True)
class Grid:
    """Rows of text under a header, with notes. `bold` has the row and column of each cell to stress."""

    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    bold: tuple[tuple[int, int], ...] = ()


def _scores(summary: Summary) -> dict[str, tuple[Interval | None, str]]:
    """Each estimate of a run by its column, with the metric that says how to write it."""
    scores = {words.score_title(name): (estimate, name) for name, estimate in all_scores(summary).items()}
    payoffs = zip(summary["opponents"], summary["opponent_payoffs"], strict=False)
    for number, (name, payoff) in enumerate(payoffs, 1):
        scores[f"Opponent {number}: {name.partition('@')[0]}"] = payoff, "payoff"
    return scores


def results(runs: Sequence[Run]) -> Grid:
    """One row for each run. A run's warnings mark its row and follow the table."""
    titles = list(dict.fromkeys(title for run in runs for title in _scores(run.summary)))
    rows, priced = [], any(run.summary["cost"] is not None for run in runs)
    for name, run in zip(distinct_names(runs), runs, strict=True):
        summary, scores = run.summary, _scores(run.summary)
        figures = [words.figure(*scores.get(title, (None, "payoff"))) for title in titles]
        counts = (f"{summary[count]:,}" for count in ("hands", "total_calls", "fallbacks"))
        costs = _costs(summary) if priced else []
        rows.append([name + " (!)" * bool(summary["warnings"]), *figures, *counts, *costs])
    units = " or ".join(dict.fromkeys(run.summary["unit"] for run in runs))
    header = ["Run", *titles, "Hands", "Calls", "Fallbacks", *COST_TITLES * priced]
    first_note = f"Payoffs are {units} per hand, with 95% intervals."
    if priced:
        first_note += " All spending covers every seed, and the tests of the untaught agent and of a curve."
    return Grid(header, rows, [first_note, *notes(runs, distinct_names(runs))])


def _costs(summary: Summary) -> list[str]:
    """The cells under `COST_TITLES`."""

    def shown(cost: float | None, form: str, *, applies: bool = True) -> str:
        if not (applies and summary["total_calls"]):
            return "–"
        return "unknown" if cost is None else format(cost, form)

    return [
        shown(summary.get("cost_per_hand"), ".6f", applies=summary["hands"] > 0),
        shown(words.cost_of_learning(summary), ".4f", applies="learning" in summary),
        shown(summary["cost"], ".4f"),
    ]


def notes(runs: Sequence[Run], names: Sequence[str]) -> list[str]:
    """All that must stand under a table of the runs, which go by those names."""
    warned: dict[str, list[str]] = defaultdict(list)
    for name, run in zip(names, runs, strict=True):
        for warning in run.summary["warnings"]:
            warned[warning].append(name)
    lines = [
        f"(!) {'Every row' if len(rows) == len(runs) > 1 else '; '.join(rows)}: {warning}"
        for warning, rows in warned.items()
    ]
    if any(mismatch(runs[0], run, deals=False) for run in runs):
        lines.append(
            "(!) These runs differ in game, seats, opponents or rotation, so their rows are not comparable."
        )
    return lines + _methods(runs, names)


def protocol_of(run: Run) -> str:
    """ "paper" if a run's model kept to the paper's protocol, "default" if not, and "" if it has no model."""
    settings = run.settings
    if not settings.get("model"):
        return ""
    kept = all(settings.get(name, value) == value for name, value in paper_protocol(settings["game"]).items())
    return "paper" if kept else "default"


def _methods(runs: Sequence[Run], names: Sequence[str]) -> list[str]:
    """Notes on how the rows were made: their protocol, their seeds, and any help from a simulator."""
    notes = []
    for protocol, meaning in _PROTOCOL_MEANINGS.items():
        rows = [name for name, run in zip(names, runs, strict=True) if protocol_of(run) == protocol]
        everyone = len(rows) == sum(bool(protocol_of(run)) for run in runs)
        if rows:
            notes.append(f"Protocol{'' if everyone else ' of ' + ', '.join(rows)}: {meaning}.")
    notes += _sampling(runs) + _answerers(runs)
    for name, run in zip(names, runs, strict=True):
        if state_of(run.summary) == "not started":
            notes.append(f"{name} was not started: {run.summary['stopped']}.")
            continue
        if len(run.repeats) > 1:
            notes.append(
                f"{name} pools {len(run.repeats)} learning seeds; its intervals include their spread."
            )
        if run.settings.get("split") == "train":
            notes.append(
                f"(!) {name} learned as it played, on training deals, so it is not paired with other rows."
            )
        learning = run.summary.get("learning")
        if learning and len(run.repeats) <= 1:
            notes.append(f"{name} is from one learning seed; its interval leaves out the luck of learning.")
        if graded := words.diagnosis(run.summary):
            notes.append(f"{name}. " + " ".join(f"{title}: {text}." for title, text in graded.items()))
        if learning and "simulator" in learning:
            notes.append(f"{name} used the simulator: {learning['simulator']}.")
        if learning and learning["stopped"]:
            change = "before it had changed the policy" if learning.get("unchanged") else "part-way"
            notes.append(f"{name} stopped learning {change}: {learning['stopped']}.")
        elif learning and learning.get("unchanged"):
            notes.append(f"{name} changed nothing, so it played untaught.")
    return notes


def _sampling(runs: Sequence[Run]) -> list[str]:
    """A note on the temperature and top-p with which each model was asked."""
    by_model: dict[str, None] = {}
    for run in runs:
        if not (model := run.settings.get("model")) or state_of(run.summary) == "not started":
            continue
        dropped = run.summary.get("dropped_settings", {}).get(model, ())
        values = {name: run.settings.get(name) for name in ("temperature", "top_p") if name not in dropped}
        sent = [f"{name.replace('_', '-')} {value:g}" for name, value in values.items() if value is not None]
        by_model[f"{model.partition(' ')[0]} at {', '.join(sent) or 'its default'}"] = None
    return [f"Sampling: {'; '.join(by_model)}."] if by_model else []


def _answerers(runs: Sequence[Run]) -> list[str]:
    """A note on the names that the servers gave for the models."""
    names: dict[str, dict[str, int]] = defaultdict(dict)
    for run in runs:
        for model, answerers in run.summary.get("served_models", {}).items():
            names[model.partition(" ")[0]] |= answerers
    pairs = [f"{', '.join(answerers)} for {model}" for model, answerers in names.items()]
    return [f"Answered by: {'; '.join(pairs)}."] if pairs else []


def seat_results(summary: Summary) -> Grid:
    """A row for each seat that the agent played in."""
    metric, rows = words.best_metric(summary), []
    for seat in summary["seats"]:
        rows.append(
            [f"P{seat['seat']}", f"{seat['hands']:,}", words.figure(seat["scores"].get(metric), metric)]
        )
        if comparison := seat.get("comparison"):
            rows[-1] += [words.figure(comparison["difference"]), words.verdict(comparison)]
    header = ["Seat", "Hands", words.score_title(metric), "Change by learning", "Verdict"]
    return Grid(header[: len(rows[0])], rows, [])


def comparisons(found: Sequence[Comparison], runs: Sequence[Run]) -> Grid:
    rows = [
        [
            pair["first"],
            pair["second"],
            words.figure(pair["difference"]),
            words.score_title(pair["metric"]).lower(),
            f"{pair['deals']:,}",
            words.verdict(pair),
        ]
        for pair in found
    ]
    pairing = "on shared deals" if found[0]["paired"] else "on different deals"
    together = (
        f" The {len(found)} intervals hold together at 95%." if len(found) > 1 else " The interval is 95%."
    )
    if found[0].get("sequential"):
        together += " That holds however often you look."
    note = f"The gap is how many more {runs[0].summary['unit']} per hand the first wins, {pairing}.{together}"
    if found[0]["metric"] not in ("payoff", "adjusted_payoff", "regret"):
        note = f"The gap is how much better the first scores per hand, {pairing}.{together}"
    return Grid(
        ["First", "Second", "Gap", "By", "Deals", "The first is"],
        rows,
        [note, *(text for text in results(runs).notes if text.startswith("(!)"))],
    )


def _line(text: str) -> str:
    return " ".join(plain(text).split())


def as_markdown(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", _line(text))

    body = [list(map(escaped, row)) for row in grid.rows]
    for row, column in grid.bold:
        body[row][column] = f"**{body[row][column]}**"
    rows = [list(map(escaped, grid.header)), ["---"] * len(grid.header), *body]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([table, *map(escaped, grid.notes)]) + "\n"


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
