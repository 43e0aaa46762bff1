"""The table of an experiment at several games: methods down the side, and games across the top."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from agentpro.core.files import write_text
from agentpro.core.results import Interval
from agentpro.evaluation.diagnosis import NEAR_OPTIMAL, mean_share
from agentpro.report import grids, latex, words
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


def shares_learned(games: Sequence[GameResults]) -> grids.Grid | None:
    """Each learner's share of the possible gain, by game and over all. None if no game is graded exactly."""
    shares: dict[str, dict[str, Interval | None]] = defaultdict(dict)
    for game in games:
        for run, place in zip(game.runs, game.places, strict=True):
            if "share_learned" in run.summary.get("learning", {}):
                row = ", ".join(filter(None, [place.row, place.column * (len(game.table.columns) > 1)]))
                shares[row][game.name] = run.summary["learning"]["share_learned"]
    names = [game.name for game in games if any(game.name in by_game for by_game in shares.values())]
    rows = []
    for row, by_game in shares.items():
        cells = {name: words.share(share) if share else "nothing to learn" for name, share in by_game.items()}
        counted = [share for share in by_game.values() if share]
        mean = words.share(mean_share(counted)) if counted and len(by_game) == len(names) else ""
        rows.append([row, *(cells.get(name, "not run") for name in names), mean])
    note = (
        "The share learned is 1 less the regret after learning over the regret before (95% interval). "
        f"The mean leaves out games where the untaught regret is under {NEAR_OPTIMAL}."
    )
    return grids.Grid(["Share learned", *names, "Mean"], rows, [note]) if rows else None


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
    if shares := shares_learned(games):
        texts["table.md"] = f"{grids.as_markdown(shares)}\n{texts['table.md']}"
    for name, text in texts.items():
        write_text(folder / name, text)
    return [folder / name for name in texts]
