"""An experiment: rows of options to be set against each other on the same deals, in one game or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from agentpro.api.paths import relocate
from agentpro.core.errors import InputError, unknown
from agentpro.core.files import read_toml, typed_path
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name

PROTOCOLS = ("default", "paper")

_PLURALS = {"models": "model", "methods": "method", "agents": "agent"}
_SHARED = ("out", "config", "max_calls", "max_cost", "workers", "scheduler")


@dataclass(frozen=True)
class Experiment:
    """Every row is played with every combination of the grid's values.

    Attributes:
        name: What its default folder is called.
        options: Those of `learn`, and `protocol`, for every row.
        rows: The options of each row, which may also have a `name`. `method` may be any agent or learner.
        grid: For some options, the values to try. The values of `model` are the table's columns.
        baseline: In poker, whether the best trivial bot is added as a row.
        score: The score in the table and the figure; by default, the most precise measure of payoff.
        games: In place of `game`: for each game, its `game`, any `name`, and options such as `opponents`.
            With `after`, the name of an earlier one, each learner goes on from what it learned there.
    """

    name: str
    game: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    rows: Sequence[Mapping[str, Any]] = ({},)
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    baseline: bool = True
    score: str | None = None
    games: Sequence[Mapping[str, Any]] = ()

    def overridden(self, options: Mapping[str, Any]) -> Self:
        """A copy in which those options hold for every row, whatever it said of them."""

        def without(given: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in given.items() if name not in options}

        options = dict(options)
        changed = replace(
            self,
            rows=list(map(without, self.rows)),
            grid=without(self.grid),
            games=list(map(without, self.games)),
        )
        if "model" in options:
            changed = replace(changed, grid={**changed.grid, "model": split_names(options.pop("model"))})
        return replace(changed, options={**self.options, **options})


def checked_protocol(name: Any) -> str:
    """A protocol's name, in its standard spelling."""
    if not isinstance(name, str) or normalize_name(name) not in PROTOCOLS:
        raise unknown("protocol", str(name), PROTOCOLS)
    return normalize_name(name)


def read_experiment(path: str | Path) -> Experiment:
    """The experiment in a TOML file. Its paths are taken from where the file is."""
    file = typed_path(path)
    document = read_toml(file, "experiment file")
    try:
        experiment = _from_document(_normalized_keys(document), file)
    except InputError as error:
        raise InputError(f"In {file}: {error}") from None
    return with_paths(experiment, lambda given, _: str(file.parent / typed_path(given)))


def with_paths(experiment: Experiment, move: Any) -> Experiment:
    """A copy with each file that it names put through `move`, as `relocate` does."""
    return replace(
        experiment,
        game=relocate({"game": experiment.game}, move)["game"],
        options=relocate(experiment.options, move),
        games=[relocate(game, move) for game in experiment.games],
        rows=[relocate(row, move) for row in experiment.rows],
        grid={
            name: [relocate({name: value}, move)[name] for value in values]
            for name, values in experiment.grid.items()
        },
    )


def _from_document(document: dict[str, Any], file: Path) -> Experiment:
    game, games = document.pop("game", None), _read_games(document.pop("games", []))
    if game is not None and games:
        raise InputError("It has both game and games. Keep one of the two.")
    if not isinstance(game, str) and not games:
        raise InputError('It must name its game, as in game = "blackjack".')
    baseline, score = document.pop("baseline", True), document.pop("score", None)
    if not isinstance(baseline, bool) or not isinstance(score, str | None):
        raise InputError("baseline must be true or false, and score must be a name in quotes.")
    rows = _read_rows(document.pop("rows", [{}]))
    grid = _table(document.pop("grid", {}), "[grid]")
    options = _table(document.pop("options", {}), "[options]")
    named_models = document.pop("models") if isinstance(document.get("models"), dict) else {}
    if named_models:
        options["config"] = file.name
    options |= document
    for plural in _PLURALS.keys() & options.keys():
        grid[plural] = list(split_names(options.pop(plural)))
    if "seeds" in grid:  # Seeds are pooled into one row, where other values each get their own.
        options["seeds"] = grid.pop("seeds")
    grid = {_PLURALS.get(name, name): values for name, values in grid.items()}
    if named_models and not any("model" in given for given in (options, grid, *rows)):
        grid["model"] = list(named_models)

    _check_grid(grid, rows)
    return Experiment(file.stem, game, options, rows, grid, baseline, score, games)


def _read_games(games: Any) -> list[dict[str, Any]]:
    if not isinstance(games, list):
        raise InputError("Write games as a list of names, or each game as a [[games]] table.")
    tables = [{"game": game} if isinstance(game, str) else _table(game, "[[games]]") for game in games]
    for table in tables:
        if not isinstance(table.get("game"), str) or not isinstance(table.get("name", ""), str):
            raise InputError('Each of games needs a line such as game = "blackjack", and any name in quotes.')
        _refuse_shared(table)
    return tables


def _read_rows(rows: Any) -> list[dict[str, Any]]:
    if not isinstance(rows, list) or not rows:
        raise InputError("Write each row as a [[rows]] table.")
    tables = [_table(row, "[[rows]]") for row in rows]
    for row in tables:
        if not isinstance(row.get("name", ""), str):
            raise InputError("A row's name must be text in quotes.")
        _refuse_shared(row)
    return tables


def _check_grid(grid: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> None:
    _refuse_shared(grid)
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"In [grid], {name} needs a list of the values to try, in square brackets.")
        if all(name in row for row in rows):
            raise InputError(f"{name} is in [grid], but every row sets it. Keep one of the two.")


def _refuse_shared(options: Mapping[str, Any]) -> None:
    if shared := next((name for name in options if name in _SHARED), None):
        raise InputError(f"{shared} covers the whole experiment. Put it at the top of the file.")


def _table(value: Any, header: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"Write {header.strip('[]')} as a table, under the line {header}.")
    return _normalized_keys(value)


def _normalized_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    normalized = {normalize_name(name).replace("-", "_"): value for name, value in table.items()}
    if len(normalized) < len(table):
        raise InputError("An option is given twice, in two spellings.")
    return normalized
