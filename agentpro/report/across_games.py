"""The table of an experiment at several games: methods down the side, and games across the top."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from agentpro.core.files import write_text
from agentpro.evaluation.diagnosis import NEAR_OPTIMAL, mean_share
from agentpro.report import figures, grids, latex, words
from agentpro.report.page import render
from agentpro.report.results_table import Entry, Place, ResultsTable, as_grid
from agentpro.report.table_files import as_csv, result_records
from agentpro.storage.runs import Run

_MEAN = "Mean"

Links = dict[tuple[int, int], str]
"""The address of each cell's run, by the cell's row and column in a grid."""


class GameResults(NamedTuple):
    """An experiment's results at one of its games."""

    name: str
    table: ResultsTable
    runs: Sequence[Run]
    places: Sequence[Place]
    folder: Path


def tabulate_games(games: Sequence[GameResults]) -> ResultsTable:
    """The games' own tables side by side, each with its own score."""
    entries = {
        (row, _column(game, model, games)): entry
        for game in games
        for (row, model), entry in game.table.entries.items()
    }
    scores = {game.table.score for game in games}
    baselines = list(dict.fromkeys(row for game in games for row in game.table.baselines))
    methods = list(dict.fromkeys(row for game in games for row in game.table.rows if row not in baselines))
    return ResultsTable(
        score=scores.pop() if len(scores) == 1 else "payoff",
        rows=methods + baselines,
        columns=list(dict.fromkeys(column for _, column in entries)),
        baselines=baselines,
        entries=entries,
        caption=" ".join(f"{game.name}: {game.table.caption}" for game in games),
        notes=_notes(games),
    )


def _notes(games: Sequence[GameResults]) -> list[str]:
    """Each of the games' notes once, with the games that it is about, unless that is all of them."""
    about: dict[str, list[str]] = defaultdict(list)
    for game in games:
        for note in dict.fromkeys(game.table.notes):
            about[note].append(game.name)
    return [
        note if len(names) == len(games) else f"{note} ({'; '.join(names)})" for note, names in about.items()
    ]


def _column(game: GameResults, model: str, games: Sequence[GameResults]) -> str:
    has_several_models = any(len(one.table.columns) > 1 for one in games)
    return f"{game.name}, {model}" if has_several_models else game.name


def _learners(game: GameResults) -> dict[str, Run]:
    """The runs that learned at a game, by their rows' names."""
    several_models = len(game.table.columns) > 1
    return {
        f"{place.row}, {place.column}" if several_models else place.row: run
        for run, place in zip(game.runs, game.places, strict=True)
        if "learning" in run.summary
    }


def _address(game: GameResults, run: Run, folder: Path) -> str:
    """Where a run is shown in its game's page, in which a pooled run is followed by its seeds."""
    page = quote(Path(os.path.relpath(game.folder / "report.html", folder)).as_posix())
    earlier = takewhile(lambda other: other is not run, game.runs)
    return f"{page}#run={sum(1 + len(other.repeats) for other in earlier)}&view=overview"


def _links(table: ResultsTable, games: Sequence[GameResults], folder: Path) -> Links:
    return {
        (table.rows.index(place.row), 1 + table.columns.index(_column(game, model, games))): _address(
            game, run, folder
        )
        for game in games
        for run, place in zip(game.runs, game.places, strict=True)
        for model in ([place.column] if place.column else game.table.columns)
    }


def _share_links(shares: ResultsTable, games: Sequence[GameResults], folder: Path) -> Links:
    return {
        (shares.rows.index(row), 1 + shares.columns.index(game.name)): _address(game, run, folder)
        for game in games
        for row, run in _learners(game).items()
        if row in shares.rows and game.name in shares.columns
    }


def shares_learned(games: Sequence[GameResults]) -> ResultsTable | None:
    """Each learner's share of the possible gain, by game and over all. None if no game is graded exactly."""
    summaries = {
        (row, game.name): run.summary
        for game in games
        for row, run in _learners(game).items()
        if "share_learned" in run.summary["learning"]
    }
    if not summaries:
        return None
    graded = {cell: summary["learning"]["share_learned"] for cell, summary in summaries.items()}
    rows, names = (list(dict.fromkeys(part)) for part in zip(*graded, strict=True))
    entries = {(row, name): Entry(None, False, False, "not run") for row in rows for name in [*names, _MEAN]}
    for cell, share in graded.items():
        entries[cell] = Entry(
            share, False, False, words.status(summaries[cell]) if share else "nothing to learn"
        )
    for row in rows:
        if all((row, name) in graded for name in names):
            shares = [share for name in names if (share := graded[row, name])]
            entries[row, _MEAN] = (
                Entry(mean_share(shares), False, False) if shares else entries[row, names[0]]
            )
    caption = (
        "The share learned: 1 less the regret after learning over the regret before, with 95% intervals. "
        f"The mean leaves out games where the untaught regret is under {NEAR_OPTIMAL}."
    )
    return ResultsTable("share_learned", rows, [*names, _MEAN], [], entries, caption, [])


def stalls(games: Sequence[GameResults]) -> grids.Grid | None:
    """How each step of each learner went, in the games that are graded exactly."""
    found = {
        (game.name, row): lines
        for game in games
        for row, run in _learners(game).items()
        if (lines := words.diagnosis(run.summary))
    }
    titles = list(dict.fromkeys(title for lines in found.values() for title in lines))[1:]
    rows = [[*cell, *(lines.get(title, "") for title in titles)] for cell, lines in found.items()]
    note = "Where learning stalled. The counts are over all of a row's seeds."
    return grids.Grid(["Game", "Method", *titles], rows, [note]) if rows else None


def write_games_files(table: ResultsTable, games: Sequence[GameResults], folder: Path) -> list[Path]:
    """Write the tables as Markdown, CSV, LaTeX and a page, draw the learning curves, and return the paths."""
    records = [
        {"game": game.name} | record for game in games for record in result_records(game.runs, game.places)
    ]
    tables, sections = [table], [(as_grid(table), _links(table, games, folder))]
    if shares := shares_learned(games):
        tables.insert(0, shares)
        sections.insert(0, (as_grid(shares), _share_links(shares, games, folder)))
    if steps := stalls(games):
        sections.append((steps, {}))
    texts = {
        "table.md": "\n".join(grids.as_markdown(grid) for grid, _ in sections),
        "table.csv": as_csv(records),
        "table.tex": "\n".join(map(latex.as_latex, tables)),
        "report.html": render("games.html", sections=sections),
    }
    for name, text in texts.items():
        write_text(folder / name, text)
    files = [folder / name for name in texts]
    if panels := {game.name: runs for game in games if (runs := _learners(game))}:
        files += figures.draw_curves(panels, table.score, folder / "curve")
    return files
