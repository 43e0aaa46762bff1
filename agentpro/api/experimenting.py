"""Run an experiment, from a file or as a preset `table`, and write its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from agentpro.api.dry_run import Plan, plan
from agentpro.api.experiment import Experiment, read_experiment
from agentpro.api.grid import GridPoint, going_on_from, make_cells, refuse_idle_options
from agentpro.api.models import refuse_shared_flags
from agentpro.api.recipes import keep_recipe
from agentpro.api.run_folders import slug
from agentpro.api.running import run_all
from agentpro.core.errors import InputError, unknown
from agentpro.core.files import SAVE, names_a_file
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name
from agentpro.evaluation.comparison import distinct_names
from agentpro.experiments.job import Job
from agentpro.experiments.spec import OutputOptions, checked_protocol
from agentpro.experiments.summaries import as_it_stands
from agentpro.games import load_game
from agentpro.games.bots import trivial_bots_of
from agentpro.models.providers import keys_optional
from agentpro.report.page.naming import model_name, run_address
from agentpro.report.tables import files
from agentpro.report.tables.entries import Entry, Place
from agentpro.report.tables.model import Grid
from agentpro.report.tables.questions import experiment_tables
from agentpro.report.tables.writers import as_markdown
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run

_METHODS = ("vanilla", "belief", "agent-pro")
_BLACKJACK_METHODS = ("vanilla", "radical", "react", "self-check", "belief", "agent-pro")
# The paper's tables by name: the game, and the options that hold unless the user sets them.
_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "blackjack": ("blackjack", {"hands": 900}),
    "holdem": ("limit-holdem", {"hands": 480, "opponents": "dqn,dmc,vanilla"}),
}


@dataclass(frozen=True)
class ExperimentResult(Sequence[Run]):
    """A finished experiment: a sequence of its rows' runs, which prints as Markdown.

    Attributes:
        rows: The run of each row.
        files: The tables, figures and page that were written.
        tables: One for each question. The first gives the score of each method and model.
    """

    rows: list[Run]
    files: list[Path]
    tables: list[Grid]

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return as_markdown(*self.tables)


def run_experiment(file: str | Path, *, dry_run: bool = False, progress: bool = False, **options: Any) -> Any:
    """Run the experiment in a TOML file: `agentpro run`. Call again to resume.

    It returns what `table` does. `options` hold for every row, whatever the file says of them.
    """
    experiment, monitor = read_experiment(file).overridden(options), Monitor(progress)
    return (plan_cells if dry_run else run_cells)(experiment, monitor)


def table(
    game: Any,
    *,
    models: Any = None,
    methods: Any = None,
    runs: Any = None,
    protocol: str = "default",
    baseline: bool = True,
    score: str | None = None,
    dry_run: bool = False,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Play a table of methods by models on the same deals: `agentpro table`. Call again to resume.

    Args:
        game: "blackjack" or "holdem" for the paper's tables, or any other game.
        models: The models, as specs or objects.
        methods: The rows for each model: styles, bots, learners, and your own agents and learners.
        runs: Stored runs to add as rows. With no models and no methods, nothing else is played.
        protocol: "paper" sets the paper's sampling, rotation, revealed cards and rule of acceptance.
        baseline: In poker, whether to play the trivial bots too, and add the best of them as a row.
        score: The score in the table and the figure; by default, the most precise measure of payoff.
        dry_run: Whether to return only a `Plan` of what the table would spend.
        progress: Whether to show progress lines.
        options: Those of `learn`, for every row. `agent` and `method` each add a row.
    """
    name, game, defaults = _find_preset(game)
    protocol = checked_protocol(protocol)
    models = [*split_names(models), *split_names(options.pop("model", None))]
    methods = [*split_names(methods)]
    for adds_a_row in "agent", "method":
        methods += split_names(options.pop(adds_a_row, None))
    stored, played = [as_it_stands(run) for run in split_names(runs)], load_game(game).name
    if other := next((run for run in stored if not run.summary["game"].startswith(played)), None):
        raise InputError(f"{other.folder} is a run of {other.summary['game']}, not {played}.")
    if not methods and (models or not stored):
        methods = _BLACKJACK_METHODS if defaults and name == "blackjack" else _METHODS
    if defaults and name == "holdem" and "seat" not in options:
        defaults = defaults | {"rotation": "paper" if protocol == "paper" else "seats"}
    experiment = Experiment(
        name=f"table-{name}",
        game=game,
        options={**defaults, "protocol": protocol, **options},
        rows=[{"method": method} for method in methods],
        grid={"model": models} if models else {},
        baseline=baseline,
        score=score,
    )
    monitor = Monitor(progress)
    return plan_cells(experiment, monitor) if dry_run else run_cells(experiment, monitor, stored)


def _find_preset(game: Any) -> tuple[str, Any, dict[str, Any]]:
    """The table's name, its game, and its default options. Only the paper's tables have any."""
    name = normalize_name(game).replace("'", "").removeprefix("limit-") if isinstance(game, str) else ""
    if name in _PRESETS:
        return name, *_PRESETS[name]
    try:
        return load_game(game).name, game, {}
    except InputError:
        if name and not names_a_file(game):
            raise unknown("table", game, _PRESETS, ", or any game") from None
        raise


class _GameCells(NamedTuple):
    """An experiment's cells at one game, and those of the trivial bots that may be its baseline.

    `after` names an earlier game, from whose policies this one's learners go on.
    """

    name: str
    folder: Path
    cells: list[GridPoint]
    trivial: list[GridPoint]
    after: str = ""

    @property
    def jobs(self) -> list[Job]:
        return [cell.job for cell in [*self.cells, *self.trivial]]


def plan_cells(experiment: Experiment, monitor: Monitor) -> Plan:
    """The dry run: what each cell would spend."""
    with keys_optional():
        jobs = [job for game in _cells_by_game(experiment, monitor) for job in game.jobs]
    return plan({job.folder.relative_to(_folder(experiment)).as_posix(): job for job in jobs})


def run_cells(experiment: Experiment, monitor: Monitor, stored: Sequence[Run] = ()) -> ExperimentResult:
    """Make or resume each cell's run, and write the tables. `stored` are runs to add as rows."""
    folder = _folder(experiment)
    games, made = [_GameCells("", folder, [], [])], {}
    if experiment.rows or not stored:
        games = _cells_by_game(experiment, monitor)
        keep_recipe("run", experiment, folder)
        made = _run_games(games, folder, monitor)

    by_game = {game.folder: _entries(game, made, stored, folder) for game in games}
    entries = [entry for own in by_game.values() for entry in own]
    tables = experiment_tables(entries, experiment.score)
    written = files.write_tables(tables, entries, folder, monitor.tell)
    written += files.write_figures(entries, experiment.score, folder)
    if experiment.games:
        written.append(files.write_games_page(entries, experiment.score, folder))
    written += [files.write_runs_page(own, experiment.score, home) for home, own in by_game.items()]
    return ExperimentResult([entry.run for entry in entries], written, tables)


def _entries(game: _GameCells, made: Mapping[Path, Run], stored: Sequence[Run], folder: Path) -> list[Entry]:
    """A game's rows: the stored runs, its cells, and its best baselines."""
    named = zip(stored, distinct_names(stored), strict=True)
    placed = [(run, Place(name, model_name(run))) for run, name in named]
    placed += [(made[cell.job.folder], cell.place) for cell in game.cells + _best_baselines(game, made)]
    page = quote((game.folder / "report.html").relative_to(folder).as_posix())
    return [Entry(run, place, game.name, page + run_address(run)) for run, place in placed]


def _run_games(games: Sequence[_GameCells], folder: Path, monitor: Monitor) -> dict[Path, Run]:
    """The run of each cell, by its folder. A game that comes after another gets new cells."""
    made: dict[Path, Run] = {}
    for game in games:
        if game.after:
            [earlier] = [other.cells for other in games if other.name == game.after]
            taught = {(cell.place.row, cell.place.column): made[cell.job.folder] for cell in earlier}
            game.cells[:] = [going_on_from(cell, taught, monitor.tell) for cell in game.cells]
        # Several games make dozens of runs, and each game's page shows all of its own.
        made |= run_all(game.jobs, folder, monitor, drawn=len(games) == 1)
    return made


def _folder(experiment: Experiment) -> Path:
    return OutputOptions.pick(experiment.options).out or SAVE / slug(experiment.name)


def _cells_by_game(experiment: Experiment, monitor: Monitor) -> list[_GameCells]:
    """Every cell of the experiment. Bad options are caught here, before anything is written."""
    if not experiment.rows:
        raise InputError("Nothing would be played. Name a model or a method.")
    notices: list[str] = []
    games: list[_GameCells] = []
    for entry in experiment.games or [{"game": experiment.game}]:
        own = {name: value for name, value in entry.items() if name not in ("game", "name", "after")}
        at_game = replace(experiment, game=entry["game"], options={**experiment.options, **own})
        refuse_idle_options(at_game)
        name, folder = "", _folder(experiment)
        if experiment.games:
            name = entry.get("name") or load_game(entry["game"]).name
            folder /= slug(name).lower()
        if folder in [game.folder for game in games]:
            raise InputError(f"Two of the games are called {name}. Give each a name of its own.")
        after, earlier = str(entry.get("after", "")).strip(), {game.name.lower(): game.name for game in games}
        if after and after.lower() not in earlier:
            raise unknown("earlier game", after, list(earlier.values()))
        cells = make_cells(at_game, folder, notices.append)
        bots = [{"method": bot.name} for bot in trivial_bots_of(cells[0].job.game)]
        # They are a baseline only where a player can fold. A human is not made to play them.
        wanted = experiment.baseline and {"method": "always-fold"} in bots and not cells[0].job.has_human
        trivial = make_cells(replace(at_game, rows=bots), folder, notices.append) if wanted else []
        games.append(_GameCells(name, folder, cells, trivial, earlier.get(after.lower(), "")))
    refuse_shared_flags(model for game in games for cell in game.cells for model in cell.job.models)
    monitor.tell(*notices)
    return games


def _best_baselines(game: _GameCells, made: Mapping[Path, Run]) -> list[GridPoint]:
    """At each table, the trivial bot that won most, unless it is a row already or a budget cut one short.

    It is picked on the table's own deals, which can only flatter the baseline.
    """
    by_table: dict[str, list[GridPoint]] = {}
    for cell in game.trivial:
        by_table.setdefault(repr(cell.place.varied), []).append(cell)
    best = [
        max(bots, key=lambda bot: _mean_payoff(made[bot.job.folder]))
        for bots in by_table.values()
        if not any(made[bot.job.folder].summary["stopped"] for bot in bots)
    ]
    rows = [cell.job.folder for cell in game.cells]
    return [bot for bot in best if bot.job.folder not in rows]


def _mean_payoff(run: Run) -> float:
    payoff = run.summary.get("adjusted_payoff") or run.summary["payoff"]
    assert payoff, "A run that was not stopped has hands."
    return payoff["mean"]
