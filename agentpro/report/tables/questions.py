"""An experiment's results: a table for each question that it answers, and its dot plots and curves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from agentpro.core.errors import InputError
from agentpro.core.results import PRECISE_FIRST, Interval, all_scores, lower_is_better, state_of, transfers_of
from agentpro.evaluation.comparison import mismatch
from agentpro.evaluation.diagnosis import NEAR_OPTIMAL, mean_share
from agentpro.evaluation.estimates import verdict
from agentpro.evaluation.summary import MANY_FALLBACKS
from agentpro.games.bots import TRIVIAL_BOTS
from agentpro.learners import TallyAlone
from agentpro.report import words
from agentpro.report.figures import CurvePlot, DotPlot, axis_title, curve_plot
from agentpro.report.tables.entries import Entry, by_column, most_precise, scores_by_game, with_untaught
from agentpro.report.tables.model import Cell, Grid, Row
from agentpro.report.tables.runs import NOT_COMPARABLE, authors_results

Columns = Mapping[str, Sequence[Entry]]

_CONTROL_RULES = {
    "tally": "the tally's own rules, found from the same hands",
    "first_playbook": "the playbook that the model wrote before it saw any hand",
}


def experiment_tables(entries: Sequence[Entry], wanted: str | None = None) -> list[Grid]:
    """The tables that the results allow. The first gives the score."""
    entries = with_untaught(entries)
    columns, scores = by_column(entries), scores_by_game(entries, wanted)
    grids: list[Grid | None] = []
    for score in dict.fromkeys(scores.values()):
        alike = {title: column for title, column in columns.items() if scores[column[0].game] == score}
        grids.append(_score_table(alike, score))
    grids += [_shares_learned(columns), *(_gain_over(control, columns) for control in words.CONTROLS)]
    grids += [_learning_used(columns), *_transfer_tables(entries), *_seat_tables(entries)]
    grids.append(authors_results([entry.run for entry in entries]))
    return [grid for grid in grids if grid and grid.rows]


def _by_method(columns: Columns, cell_of: Callable[[str, Entry], Cell | None], caption: str) -> Grid:
    """Methods down the side, and baselines under them. Rows and columns with no cell are left out."""
    cells, by_row = {}, {}
    for title, column in columns.items():
        for entry in column:
            if cell := cell_of(title, entry):
                cells[entry.place.row, title], by_row[entry.place.row] = cell, entry
    titles = list(dict.fromkeys(title for _, title in cells))
    names = sorted(by_row, key=lambda name: by_row[name].order)
    rows: list[Row] = [[name, *(cells.get((name, title), Cell()) for title in titles)] for name in names]
    baselines = sum(entry.is_baseline for entry in by_row.values())
    return Grid(["Method", *titles], rows, caption=caption, baselines=baselines)


def _noted_cell(entry: Entry, estimate: Interval | None, score: str = "payoff") -> Cell:
    """A figure of the entry's run, with the few notes that change its reading."""
    summary = entry.run.summary
    if state_of(summary) == "not started" or not (estimate or entry.results["deals"]):
        return Cell(text=words.status(summary) or "–", notes=(f"Stopped early: {summary['stopped']}.",))
    return Cell(estimate, score, notes=tuple(_notes(entry)), link=entry.link)


def _notes(entry: Entry) -> Iterator[str]:
    summary, results, learning = entry.run.summary, entry.results, entry.learning
    if state_of(summary) == "partial" and not entry.untaught:
        yield f"Stopped early: {summary['stopped']}."
    for setting in summary.get("dropped_settings", {}).get(entry.run.settings.get("model", ""), ()):
        yield f"Its server refuses {setting}, so it was sampled without that."
    if results["fallbacks"] > MANY_FALLBACKS * sum(results["actions"].values()):
        yield f"FALLBACKS: over {MANY_FALLBACKS:.0%} of its moves were fallbacks, not choices."
    if entry.run.settings.get("split") == "train":
        yield "It learned as it played, on training deals, so it is not paired with other rows."
    if not learning:
        return
    if learning.get("unchanged"):
        why = "spent its budget first" if learning["stopped"] else "changed nothing"
        yield f"Its policy is as it began: learning {why}."
    elif len(entry.run.repeats) <= 1:
        yield "From one learning seed, so the interval leaves out the luck of learning."
    if "simulator" in learning:
        yield "Learning used the game's simulator."


def _score_table(columns: Columns, score: str) -> Grid:
    best = {title: _clear_best(column, score) for title, column in columns.items()}
    entries = [entry for column in columns.values() for entry in column]

    def cell_of(title: str, entry: Entry) -> Cell:
        return replace(_noted_cell(entry, entry.estimate(score), score), bold=entry is best[title])

    direction = "Lower" if any(lower_is_better(entry.results, score) for entry in entries) else "Higher"
    bold = "; bold beats every other row of its column by a paired test" * any(best.values())
    grid = _by_method(columns, cell_of, f"{_measure(entries, score)} {direction} is better{bold}.")
    if any(mismatch(column[0].run, one.run, deals=False) for column in columns.values() for one in column):
        grid.notes.append(f"(!) {NOT_COMPARABLE}")
    return replace(grid, header=[title or words.score_title(score) for title in grid.header])


def _measure(entries: Sequence[Entry], score: str) -> str:
    """The sentence that says what a table's figures are."""
    summaries = [entry.run.summary for entry in entries]
    games = {summary["game"] for summary in summaries}
    where = f" at {summaries[0]['game']}" if len(games) == 1 else ""
    unit = f", in {words.units(entry.run for entry in entries)} per hand" if score in PRECISE_FIRST else ""
    tested = [one for one in summaries if one["deals"] and state_of(one) != "not started"]
    hands = words.span([count for one in tested for count in words.hands_by_seed(one)] or [0])
    pooled = [len(one["repeats"]) for one in tested if len(one.get("repeats", ())) > 1]
    seeds = f" for each of {words.span(pooled)} learning seeds" if pooled else ""
    return f"{words.score_title(score)}{where}{unit}, over {hands} test hands{seeds}, with 95% intervals."


def _clear_best(column: Sequence[Entry], score: str) -> Entry | None:
    """The entry with the best mean, if a paired test at 95% has it beat each of the others."""
    means = [estimate["mean"] for entry in column if (estimate := entry.estimate(score))]
    if len(column) < 2 or len(means) < len(column):
        return None
    best = column[means.index(min(means) if lower_is_better(column[0].results, score) else max(means))]
    rivals = [entry for entry in column if entry is not best]
    if any(mismatch(best.run, rival.run, deals=True) for rival in rivals):
        return None
    with suppress(InputError):  # Two logs may share no deal.
        if all(verdict(best.scores, rival.scores, score=score)["verdict"] == "better" for rival in rivals):
            return best
    return None


def _shares_learned(columns: Columns) -> Grid:
    def cell_of(_: str, entry: Entry) -> Cell | None:
        if not (entry.learning and "share_learned" in entry.learning):
            return None
        if not entry.learning["share_learned"]:
            return Cell(text="nothing to learn")
        cell = _noted_cell(entry, entry.learning["share_learned"], "share_learned")
        if cell.estimate and entry.learning.get("unchanged"):
            return Cell(text="unchanged")
        blank_start = "With no model, it starts from a playbook with no rules."
        return cell if entry.run.summary["model"] else replace(cell, notes=(*cell.notes, blank_start))

    caption = (
        "The share of the untaught agent's regret that learning removed, with 95% intervals. "
        f"Where that regret is under {NEAR_OPTIMAL}, there is nothing to learn."
    )
    grid = _by_method(columns, cell_of, caption)
    if len(grid.header) <= 2 or not any(column[0].game for column in columns.values()):
        return grid
    return replace(grid, header=[*grid.header, "Mean"], rows=[[*row, _mean_share(row)] for row in grid.rows])


def _mean_share(row: Row) -> Cell:
    """The mean over the games with something to learn, if the row has a result at every game."""
    cells = [cell for cell in row if isinstance(cell, Cell) and cell.text != "nothing to learn"]
    if not cells or not all(cell.estimate or cell.text == "unchanged" for cell in cells):
        return Cell()
    if not any(cell.estimate for cell in cells):
        return Cell(text="unchanged")
    shares = [cell.estimate or Interval(mean=0, low=0, high=0) for cell in cells]
    return Cell(mean_share(shares), "share_learned")


def _gain_over(control: str, columns: Columns) -> Grid:
    def cell_of(_: str, entry: Entry) -> Cell | None:
        if not ((tested := entry.control(control)) and (comparison := tested.get("comparison"))):
            return None
        return replace(_noted_cell(entry, comparison["difference"]), bold=comparison["verdict"] == "better")

    caption = (
        f"{words.CONTROLS[control][1]}: the taught agent's gain per hand over {_CONTROL_RULES[control]}, "
        "on the same test deals. Intervals are 95%, and bold is a clear gain."
    )
    return _by_method(columns, cell_of, caption)


def _learning_used(columns: Columns) -> Grid:
    def cell_of(_: str, entry: Entry) -> Cell | None:
        used = [words.per_seed(entry.run.summary, what) for what in words.USED]
        return entry.learning and Cell(text=" / ".join("?" if one is None else f"{one:,}" for one in used))

    caption = "What learning used: model calls / hands / simulated rollouts. Each is the mean for one seed."
    return _by_method(columns, cell_of, caption)


def _transfer_tables(entries: Sequence[Entry]) -> Iterator[Grid]:
    """For each game, the opponents that a learner was trained against, by those it was tested against."""
    tested = [entry for entry in entries if entry.learning and transfers_of(entry.learning)]
    for alike in _grouped(tested, lambda entry: entry.run.summary["game"]):
        by_entry = []
        for entry in alike:
            summary, transfers = entry.run.summary, transfers_of(entry.run.summary["learning"])
            others = {tuple(one["opponents"]): one["after"] for one in transfers.values()}
            by_entry.append(others | {tuple(summary["opponents"]): summary})
        score = most_precise([one for tests in by_entry for one in tests.values() if one["deals"]])
        tables = sorted({opponents for tests in by_entry for opponents in tests})
        rows: list[Row] = []
        for entry, tests in zip(alike, by_entry, strict=True):
            found = [all_scores(tests[table]).get(score) if table in tests else None for table in tables]
            cells = [_noted_cell(entry, estimate, score) if estimate else Cell() for estimate in found]
            rows.append([_row_name(entry, alike), _named(entry.run.summary["opponents"]), *cells])
        caption = f"{_measure(alike, score)} Each column is a test against those opponents."
        yield Grid(["Method", "Trained against", *map(_named, tables)], rows, caption=caption)


def _seat_tables(entries: Sequence[Entry]) -> Iterator[Grid]:
    """At each Hold'em table, and any other of three or more, what every seat won."""
    for alike in _grouped(entries, lambda entry: (entry.game, *entry.run.summary["opponents"])):
        summary = alike[0].run.summary
        if len(summary["opponents"]) < 2 and "limit-holdem" not in summary["game"]:
            continue
        rows: list[Row] = []
        for entry in sorted(alike, key=lambda entry: entry.order):
            own = _noted_cell(entry, entry.results["payoff"])
            others = [Cell(payoff) for payoff in entry.results["opponent_payoffs"] if own.estimate]
            rows.append([_row_name(entry, alike), own, *(others or [Cell()] * len(summary["opponents"]))])
        header = ["Method", "The method", *(_named([name]) for name in summary["opponents"])]
        caption = f"{_measure(alike, 'payoff')} A row has what each player at its table won, luck included."
        baselines = sum(entry.is_baseline for entry in alike)
        yield Grid(header, rows, caption=caption, baselines=baselines)


def _grouped(entries: Sequence[Entry], key: Callable[[Entry], object]) -> list[list[Entry]]:
    groups: dict[object, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())


def _row_name(entry: Entry, among: Sequence[Entry]) -> str:
    """The entry's method and, where the others have several, its model."""
    has_several_models = len({other.place.column for other in among} - {""}) > 1
    return ", ".join(filter(None, [entry.place.row, entry.place.column * has_several_models]))


def _named(opponents: Sequence[str]) -> str:
    return ", ".join(name.partition("@")[0] for name in opponents)


def dot_plots(entries: Sequence[Entry], wanted: str | None = None) -> list[DotPlot]:
    """A plot for each game. It marks the untaught agent, the tally alone and the best trivial bot."""
    entries = with_untaught(entries)
    scores = scores_by_game(entries, wanted)
    return [_dot_plot(alike, scores[alike[0].game]) for alike in _grouped(entries, lambda entry: entry.game)]


def _dot_plot(entries: Sequence[Entry], score: str) -> DotPlot:
    entries, summary = sorted(entries, key=lambda entry: entry.order), entries[0].run.summary
    rows = [(_row_name(one, entries), _noted_cell(one, one.estimate(score), score)) for one in entries]
    listed = zip(entries, rows, strict=True)
    scored = [(entry, name, cell.estimate["mean"]) for entry, (name, cell) in listed if cell.estimate]
    untaught = [name for entry, name, _ in scored if entry.untaught]
    tallies = [name for entry, name, _ in scored if words.learner_name(entry.run.summary) == TallyAlone.name]
    for entry in entries:  # With no row of its own, the tally is shown by the first learner's control.
        control = None if tallies else entry.control("tally")
        if control and (estimate := all_scores(control["results"]).get(score)):
            note = f"The rules of the tally that was made for {_row_name(entry, entries)}, with no model."
            tallies = [words.CONTROLS["tally"][0]]
            rows.append((tallies[0], Cell(estimate, score, notes=(note,), link=entry.link)))
    bots = {name: mean for entry, name, mean in scored if entry.run.summary["agent"] in TRIVIAL_BOTS}
    best_bot = sorted(bots, key=bots.__getitem__, reverse=not lower_is_better(summary, score))[:1]
    unit = f", in {summary['unit']} per hand" if score in PRECISE_FIRST else ""
    axis = f"{axis_title(summary, score)}{unit}, with 95% intervals"
    return DotPlot(entries[0].game, axis, rows, [*untaught, *tallies[:1], *best_bot])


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
