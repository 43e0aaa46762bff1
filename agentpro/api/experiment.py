"""An experiment: rows of options to compare on the same deals, and the files that those options name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from agentpro.agents.llm import STYLES
from agentpro.agents.prompts import WORDINGS
from agentpro.api.players import PlayerSpec
from agentpro.core.errors import InputError
from agentpro.core.files import names_a_file, read_toml, typed_path
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name

_PLURALS = {"models": "model", "methods": "method", "agents": "agent"}
_SHARED = ("out", "config", "max_calls", "max_cost", "workers", "scheduler")

CODE = "code"

Relocation = Callable[[str, str], str]
"""Given a path, and CODE or the option that it is a data file for: the path to use in its place."""

_DATA_OPTIONS = ("rules", "analogy_bank", "policy", "prompts", "config")
_CODE_OPTIONS = ("game", "model", "reflector", "ranker")
_PLAYER_OPTIONS = ("agent", "method")
_LIST_OPTIONS = ("opponents", "test_opponents", "scorer")


@dataclass(frozen=True)
class Experiment:
    """Every row is played with every combination of the grid's values.

    Its fields are the parts of an experiment file, which docs/experiments.md describes. `options` hold for
    every row, and `name` is that of the default folder.
    """

    name: str
    game: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    rows: Sequence[Mapping[str, Any]] = ({},)
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    baseline: bool = True
    score: str | None = None
    games: Sequence[Mapping[str, Any]] = ()

    def mapped(self, change: Callable[[Mapping[str, Any]], dict[str, Any]]) -> Self:
        """A copy with each of its sets of options, wherever they stand, put through `change`."""
        return replace(
            self,
            game=change({"game": self.game}).get("game"),
            options=change(self.options),
            games=list(map(change, self.games)),
            rows=list(map(change, self.rows)),
            grid={name: [change({name: one}).get(name) for one in self.grid[name]] for name in self.grid},
        )

    def overridden(self, options: Mapping[str, Any]) -> Self:
        """A copy in which those options hold for every row, whatever it said of them."""

        def without(given: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in given.items() if name not in options}

        common, grid = dict(options), without(self.grid)
        if "model" in common:
            grid["model"] = split_names(common.pop("model"))
        rows, games = list(map(without, self.rows)), list(map(without, self.games))
        return replace(self, options={**self.options, **common}, rows=rows, grid=grid, games=games)


def read_experiment(path: str | Path) -> Experiment:
    """The experiment in a TOML file. Its paths are taken from where the file is."""
    file = typed_path(path)
    document = read_toml(file, "experiment file")
    try:
        experiment = _from_document(_normalized_keys(document), file)
    except InputError as error:
        raise InputError(f"In {file}: {error}") from None
    return with_paths(experiment, lambda given, _: str(file.parent / typed_path(given)))


def with_paths(experiment: Experiment, move: Relocation) -> Experiment:
    return experiment.mapped(partial(relocate, move=move))


def _from_document(document: dict[str, Any], file: Path) -> Experiment:
    game, games = document.pop("game", None), document.pop("games", [])
    if isinstance(games, list):
        games = [{"game": one} if isinstance(one, str) else one for one in games]
    games = _tables(games, "[[games]]") if games else []
    if not all(isinstance(table.get("game"), str) for table in games):
        raise InputError('Each of games needs a line such as game = "blackjack".')
    if game is not None and games:
        raise InputError("It has both game and games. Keep one of the two.")
    if not isinstance(game, str) and not games:
        raise InputError('It must name its game, as in game = "blackjack".')
    baseline, score = document.pop("baseline", True), document.pop("score", None)
    if not isinstance(baseline, bool) or not isinstance(score, str | None):
        raise InputError("baseline must be true or false, and score must be a name in quotes.")
    rows = _tables(document.pop("rows", [{}]), "[[rows]]")
    grid = _table(document.pop("grid", {}), "[grid]")
    named_models = document.pop("models") if isinstance(document.get("models"), dict) else {}
    options = {"config": file.name, **document} if named_models else document
    for plural in _PLURALS.keys() & options.keys():
        grid[plural] = list(split_names(options.pop(plural)))
    if "seeds" in grid:  # Seeds are pooled into one row, where other values each get their own.
        options["seeds"] = grid.pop("seeds")
    grid = {_PLURALS.get(name, name): values for name, values in grid.items()}
    if named_models and not any("model" in given for given in (options, grid, *rows)):
        grid["model"] = list(named_models)

    _check_grid(grid, rows)
    return Experiment(file.stem, game, options, rows, grid, baseline, score, games)


def _tables(value: Any, header: str) -> list[dict[str, Any]]:
    """The tables under a header such as [[rows]], each of which may have a name and options."""
    if not isinstance(value, list) or not value:
        raise InputError(f"Write each of {header.strip('[]')} as a {header} table.")
    tables = [_table(table, header) for table in value]
    for table in tables:
        if not isinstance(table.get("name", ""), str):
            raise InputError(f"In {header}, a name must be text in quotes.")
        _refuse_shared(table)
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


def relocate(options: Mapping[str, Any], move: Relocation) -> dict[str, Any]:
    """The options, with each path put through `move`.

    >>> relocate({"opponents": "dqn@a.pt, cot@hf:b+c.json, d.py:E@hf:f"}, lambda path, _: f"x/{path}")
    {'opponents': ['dqn@x/a.pt', 'cot@hf:b+x/c.json', 'x/d.py:E@hf:f']}
    """
    return {name: _relocate_option(name, value, move) for name, value in options.items()}


def _relocate_option(name: str, value: Any, move: Relocation) -> Any:
    if name in _LIST_OPTIONS and value is not None:
        return [_relocate_player(spec, move) for spec in split_names(value)]
    if name in _PLAYER_OPTIONS:
        return _relocate_player(value, move)
    if name in _CODE_OPTIONS:
        return _relocate_code(value, move)
    is_a_wording = name == "prompts" and normalize_name(value) in WORDINGS
    if name in _DATA_OPTIONS and isinstance(value, str | Path) and value and not is_a_wording:
        return move(str(value), name)
    return value


def _relocate_code(spec: Any, move: Relocation) -> Any:
    if not (names_a_file(spec) and ":" in spec):
        return spec
    path, _, name = spec.rpartition(":")
    return f"{move(path.strip(), CODE)}:{name}"


def _relocate_player(spec: Any, move: Relocation) -> Any:
    if not isinstance(spec, str):
        return spec
    name, detail, policy = player = PlayerSpec.read(spec)
    if player.is_a_file or name in STYLES:
        detail = _relocate_code(detail, move)
    elif detail:
        detail = move(detail, "policy" if name == "playbook" else "weights")
    moved = PlayerSpec(_relocate_code(name, move), detail, policy and move(policy, "policy"))
    return spec if moved == player else str(moved)
