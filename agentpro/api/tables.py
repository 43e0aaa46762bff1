"""Carry out an experiment. `table` is a short way to write one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agentpro.api.baselines import baseline_candidates, best_baseline
from agentpro.api.cells import Cell, make_cells
from agentpro.api.experiment import Experiment, protocol_options, read_experiment
from agentpro.api.jobs import slug
from agentpro.api.models import refuse_shared_flags
from agentpro.api.options import Options
from agentpro.api.planning import Plan, plan_rows
from agentpro.api.recipes import keep_recipe
from agentpro.api.rows import run_rows
from agentpro.core.errors import InputError, unknown
from agentpro.core.files import SAVE
from agentpro.core.loading import names_a_file
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name
from agentpro.evaluation.comparison import distinct_names
from agentpro.experiments.rehearsal import expected_calls
from agentpro.experiments.running import stored_usage
from agentpro.experiments.unfinished import as_it_stands
from agentpro.games import load_game
from agentpro.models.served.endpoint import keys_optional
from agentpro.report.results_table import Place, ResultsTable, tabulate
from agentpro.report.table_files import as_markdown, write_table_files
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run


@dataclass(frozen=True)
class Preset:
    """A table's game, its usual rows, and the options that it sets unless the user does."""

    name: str
    game: Any
    methods: tuple[str, ...] = ("vanilla", "belief", "agent-pro")
    options: Mapping[str, Any] = field(default_factory=dict)


PRESETS = {
    "blackjack": Preset(
        "blackjack",
        "blackjack",
        ("vanilla", "radical", "react", "self-check", "belief", "agent-pro"),
        {"hands": 900},
    ),
    "holdem": Preset(
        "holdem", "limit-holdem", options={"hands": 480, "rotation": "paper", "opponents": "dqn,dmc,vanilla"}
    ),
}


@dataclass(frozen=True)
class ResultTable(Sequence[Run]):
    """A finished table: a sequence of its rows' runs, which prints as Markdown.

    Attributes:
        rows: The run of each row.
        files: The tables, figures and page that were written.
        layout: The figures by method and model.
    """

    rows: list[Run]
    files: list[Path]
    layout: ResultsTable | None = None

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return as_markdown(self.layout, self.rows) if self.layout else ""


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
        protocol: "paper" sets the paper's sampling, revealed cards and rule of acceptance.
        baseline: In poker, whether to play the trivial bots too, and add the best of them as a row.
        score: The score in the table and the figure; by default, the most precise measure of payoff.
        dry_run: Whether to return only a `Plan` of what the table would spend.
        progress: Whether to show progress lines.
        options: Those of `learn`, for every row. `agent` and `method` each add a row.
    """
    preset = _find_preset(game)
    models = [*split_names(models), *split_names(options.pop("model", None))]
    methods = [
        *split_names(methods),
        *split_names(options.pop("agent", None)),
        *split_names(options.pop("method", None)),
    ]
    stored = _open_stored(runs, preset)
    if not methods and (models or not stored):
        methods = preset.methods
    experiment = Experiment(
        name=f"table-{preset.name}",
        game=preset.game,
        options={**preset.options, **protocol_options(protocol), **options},
        rows=[{"method": method} for method in methods],
        grid={"model": models} if models else {},
        baseline=baseline,
        score=score,
    )
    monitor = Monitor(progress)
    return plan(experiment, monitor) if dry_run else carry_out(experiment, monitor, stored)


def run_experiment(file: str | Path, *, dry_run: bool = False, progress: bool = False, **options: Any) -> Any:
    """Carry out the experiment in a TOML file: `agentpro run`. Call again to resume.

    It returns what `table` does. `options` hold for every row, whatever the file says of them.
    """
    experiment, monitor = read_experiment(file).overridden(options), Monitor(progress)
    return plan(experiment, monitor) if dry_run else carry_out(experiment, monitor)


def plan(experiment: Experiment, monitor: Monitor) -> Plan:
    """What the experiment would spend."""
    with keys_optional():
        cells, candidates = _all_cells(experiment, monitor)
    rows = {cell.row.folder: cell.row for cell in [*cells, *candidates]}
    return plan_rows({folder.name: row for folder, row in rows.items()})


def carry_out(experiment: Experiment, monitor: Monitor, stored: Sequence[Run] = ()) -> ResultTable:
    """Make or resume each cell's run, and write the table. `stored` are runs to add as rows."""
    folder = _folder(experiment)
    runs, places = (
        list(stored),
        [Place(name, _column_of(run)) for name, run in zip(distinct_names(stored), stored, strict=True)],
    )
    if experiment.rows:
        cells, candidates = _all_cells(experiment, monitor)
        rows = {cell.row.folder: cell.row for cell in [*cells, *candidates]}
        jobs = [job for row in rows.values() for job in row.jobs]
        calls = sum(map(expected_calls, jobs))
        monitor.tell(
            f"The table needs about {calls:,} model calls, less those already stored and those that a "
            "greedy model shares."
        )
        if experiment.options.get("max_calls") == 0 and calls and not stored_usage(jobs):
            return ResultTable([], [])  # It has made no call and may make none, so it is only estimated.
        keep_recipe("run", experiment, folder)
        made = dict(zip(rows, run_rows(list(rows.values()), monitor), strict=True))
        cells += _best_baselines(candidates, cells, made)
        runs += [made[cell.row.folder] for cell in cells]
        places += [cell.place for cell in cells]
    layout = tabulate(runs, places, experiment.score)
    return ResultTable(runs, write_table_files(layout, runs, places, folder, monitor.tell), layout)


def _folder(experiment: Experiment) -> Path:
    return Options.of(experiment.options, learns=True).output.out or SAVE / slug(experiment.name)


def _all_cells(experiment: Experiment, monitor: Monitor) -> tuple[list[Cell], list[Cell]]:
    """The experiment's cells, and those of the bots that may be its baseline. Bad options are caught here."""
    notices: list[str] = []
    cells = make_cells(experiment, _folder(experiment), notices.append)
    if not cells:
        raise InputError("Nothing would be played. Name a model or a method.")
    bots = baseline_candidates(cells[0].row.jobs[0].lineup) if experiment.baseline else []
    trivial = replace(experiment, rows=[{"method": bot} for bot in bots])
    candidates = make_cells(trivial, _folder(experiment), notices.append) if bots else []
    refuse_shared_flags(model for cell in cells for job in cell.row.jobs for model in job.models)
    for notice in dict.fromkeys(notices):
        monitor.tell(notice)
    return cells, candidates


def _best_baselines(
    candidates: Sequence[Cell], cells: Sequence[Cell], made: Mapping[Path, Run]
) -> list[Cell]:
    """The best trivial bot at each of the experiment's tables, unless it is a row already."""
    by_table: dict[str, dict[Path, Cell]] = {}
    for cell in candidates:
        by_table.setdefault(repr(cell.place.varied), {})[cell.row.folder] = cell
    rows = [made[cell.row.folder] for cell in cells]
    return [
        bots[run.folder]
        for bots in by_table.values()
        for run in best_baseline([made[bot] for bot in bots], rows)
    ]


def _column_of(run: Run) -> str:
    model = run.summary["model"]
    return model.partition(" ")[0].rpartition("/")[2] if model else ""


def _find_preset(game: Any) -> Preset:
    name = normalize_name(game).replace("'", "").removeprefix("limit-") if isinstance(game, str) else ""
    if name in PRESETS:
        return PRESETS[name]
    try:
        return Preset(load_game(game).name, game)
    except InputError:
        if name and not names_a_file(game):
            raise unknown("table", game, PRESETS, ", or any game") from None
        raise


def _open_stored(runs: Any, preset: Preset) -> list[Run]:
    opened = [as_it_stands(run) for run in split_names(runs)]
    name = load_game(preset.game).name
    for run in opened:
        if not run.summary["game"].startswith(name):
            raise InputError(f"{run.folder} is a run of {run.summary['game']}, not {name}.")
    return opened
