"""The table of an experiment at several games: methods down the side, and games across the top."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from agentpro.core.files import write_text
from agentpro.report import grids, latex
from agentpro.report.page import render
from agentpro.report.results_table import Place, ResultsTable, as_grid
from agentpro.report.table_files import as_csv, result_records
from agentpro.storage.runs import Run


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
        notes=[f"{note} ({game.name})" for game in games for note in game.table.notes],
    )


def _column(game: GameResults, model: str, games: Sequence[GameResults]) -> str:
    has_several_models = any(len(one.table.columns) > 1 for one in games)
    return f"{game.name}, {model}" if has_several_models else game.name


def _links(table: ResultsTable, games: Sequence[GameResults], folder: Path) -> dict[tuple[int, int], str]:
    """The address of each cell's run in its game's page, by the cell's row and column in the grid."""
    links = {}
    for game in games:
        number = 0
        for run, place in zip(game.runs, game.places, strict=True):
            page = quote(Path(os.path.relpath(game.folder / "report.html", folder)).as_posix())
            for model in [place.column] if place.column else game.table.columns:
                column = 1 + table.columns.index(_column(game, model, games))
                links[table.rows.index(place.row), column] = f"{page}#run={number}&view=overview"
            number += 1 + len(run.repeats)  # In a page, a pooled run is followed by its seeds.
    return links


def write_games_files(table: ResultsTable, games: Sequence[GameResults], folder: Path) -> list[Path]:
    """Write the table as Markdown, CSV, LaTeX and a page, and return the paths."""
    records = [
        {"game": game.name} | record for game in games for record in result_records(game.runs, game.places)
    ]
    texts = {
        "table.md": grids.as_markdown(as_grid(table)),
        "table.csv": as_csv(records),
        "table.tex": latex.as_latex(table),
        "report.html": render("games.html", grid=as_grid(table), links=_links(table, games, folder)),
    }
    for name, text in texts.items():
        write_text(folder / name, text)
    return [folder / name for name in texts]
