"""An experiment's plots: the scores at each game as dots, and the learning curves."""

from collections.abc import Iterator, Sequence

from agentpro.core.results import PRECISE_FIRST, all_scores, lower_is_better
from agentpro.games.bots import TRIVIAL_BOTS
from agentpro.learners import TallyAlone
from agentpro.report import words
from agentpro.report.figures import CurvePlot, DotPlot, axis_title, curve_plot
from agentpro.report.tables.entries import Entry, RowKind, by_column, scores_by_game, with_untaught
from agentpro.report.tables.model import Cell
from agentpro.report.tables.questions import noted_cell, row_name


def dot_plots(entries: Sequence[Entry], wanted: str | None = None) -> list[DotPlot]:
    """A plot for each game. It marks the untaught agent, the tally alone and the best trivial bot."""
    entries = with_untaught(entries)
    return [
        _dot_plot([entry for entry in entries if entry.game == game], score)
        for game, score in scores_by_game(entries, wanted).items()
    ]


def _dot_plot(entries: Sequence[Entry], score: str) -> DotPlot:
    entries, summary = sorted(entries, key=lambda entry: entry.kind), entries[0].run.summary
    rows = [(row_name(one, entries), noted_cell(one, one.estimate(score), score)) for one in entries]
    scored = [(entry, name, cell) for entry, (name, cell) in zip(entries, rows, strict=True) if cell.estimate]
    untaught = [name for entry, name, _ in scored if entry.kind is RowKind.UNTAUGHT]
    tallies = [name for entry, name, _ in scored if words.learner_name(entry.run.summary) == TallyAlone.name]
    if not tallies and (control := next(_tally_controls(entries, score), None)):
        rows.append(control)
        tallies = [control[0]]
    bots = {
        name: cell.estimate["mean"]
        for entry, name, cell in scored
        if cell.estimate and entry.run.summary["agent"] in TRIVIAL_BOTS
    }
    best_bot = sorted(bots, key=bots.__getitem__, reverse=not lower_is_better(summary, score))[:1]
    unit = f", in {summary['unit']} per hand" if score in PRECISE_FIRST else ""
    axis = f"{axis_title(summary, score)}{unit}, with 95% intervals"
    return DotPlot(entries[0].game, axis, rows, [*untaught, *tallies[:1], *best_bot])


def _tally_controls(entries: Sequence[Entry], score: str) -> Iterator[tuple[str, Cell]]:
    """The tally's own rules, as each learner that was shown a tally tested them."""
    for entry in entries:
        if (control := entry.control("tally")) and (estimate := all_scores(control["results"]).get(score)):
            note = f"The rules of the tally that was made for {row_name(entry, entries)}, with no model."
            yield words.CONTROLS["tally"][0], Cell(estimate, score, notes=(note,), link=entry.link)


def curve_plots(entries: Sequence[Entry], wanted: str | None = None) -> list[CurvePlot]:
    """A plot for each game and model. Curves over calls and over hands get one each."""
    plots, scores = [], scores_by_game(entries, wanted)
    for title, column in by_column(entries).items():
        learners = [entry for entry in column if entry.learning and (entry.game or "curve" in entry.learning)]
        units = list(dict.fromkeys(words.curve_unit(entry.run.summary) for entry in learners))
        for unit in units:
            runs = {one.place.row: one.run for one in learners if words.curve_unit(one.run.summary) == unit}
            name = title if len(units) == 1 else f"{title}, by {unit}"
            plots.append(curve_plot(name, runs, scores[column[0].game]))
    return plots
