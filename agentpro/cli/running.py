"""The commands that play hands. Each imports its work when it is run, so that --help stays quick."""

import json as jsons
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agentpro.api.options import LEARN_GROUPS, PLAY_GROUPS, Options
from agentpro.cli.options import Json, path_option, with_options
from agentpro.core.errors import InputError
from agentpro.core.files import typed_path

if TYPE_CHECKING:
    from agentpro.api.planning import Plan
    from agentpro.api.tables import ResultTable
    from agentpro.report.tournament import Tournament
    from agentpro.storage.runs import Run

GameName = Annotated[
    str,
    typer.Argument(
        help="An RLCard game, limit-holdem-standard, or path/to/file.py:name.", show_default=False
    ),
]
_ONE_AGENT = ("agent", "model", "policy", "method", "summarize", "reflect")
_TABLE_DEFAULTS = {
    "hands": "900 for blackjack, 480 for holdem",
    "rotation": "paper for holdem",
    "opponents": "dqn,dmc,vanilla for holdem",
    "before": "off",
}
_ONE_TABLE = (
    "opponents",
    "seats",
    "hands",
    "rotation",
    "match",
    "memory",
    "control",
    "notes",
    "forecast",
    "show_forecast_errors",
    "adjust",
    "scorer",
    "precision",
    "versus",
    "summarize",
    "reflect",
    "reflector",
    "report",
    "watch",
)


DryRun = Annotated[
    bool,
    typer.Option("--dry-run", help="Only say what it would spend. No call is made, and nothing written."),
]


def show(result: "Run | ResultTable | Tournament | Plan", json: bool) -> None:
    """Print what a command came to."""
    from agentpro.report import terminal
    from agentpro.report.tournament import Tournament
    from agentpro.storage.runs import Run

    if isinstance(result, Run):
        _show_run(result, json)
    elif isinstance(result, Tournament):
        _show_tournament(result, json)
    elif isinstance(result, Sequence):
        _show_table(result, json)
    elif json:
        print(jsons.dumps(asdict(result), indent=2))
    else:
        terminal.show_grid(result.grid())


def _show_run(run: "Run", json: bool) -> None:
    from agentpro.report.terminal import show_run

    if json:
        print(jsons.dumps(run.summary, indent=2))
    else:
        show_run(run)


def _show_table(table: "ResultTable", json: bool) -> None:
    from agentpro.report import grids, terminal
    from agentpro.report.results_table import as_grid

    if json:
        print(jsons.dumps({"rows": [{"run": str(row.folder), **row.summary} for row in table]}, indent=2))
    elif table.layout:
        details = grids.results(table)
        terminal.show_grid(replace(details, notes=details.notes[:1]))
        terminal.show_grid(as_grid(table.layout))
        terminal.say(f"Written: {', '.join(map(str, table.files))}")


def _show_tournament(tournament: "Tournament", json: bool) -> None:
    from agentpro.report import terminal

    if json:
        print(jsons.dumps(tournament.as_json(), indent=2))
        return
    for grid in tournament.grids():
        terminal.show_grid(grid)
    terminal.say(f"Written: {', '.join(map(str, tournament.files))}")


def demo(
    model: Annotated[
        str | None, typer.Option(help="The model that plays; a small local one by default.")
    ] = None,
    out: Annotated[Path, path_option("The folder for the demo's runs; save/demo by default.")] = Path(
        "save/demo"
    ),
) -> None:
    """Watch a tiny local model play Blackjack, follow a simulator's lessons, and then play Hold'em."""
    from agentpro.api.demo import tell_story

    tell_story(model, typed_path(out))


@with_options(PLAY_GROUPS)
def play(game: GameName, json: Json = False, dry_run: DryRun = False, **options: Any) -> None:
    """Play hands and report the result. Rerun the command to resume or extend it."""
    from agentpro.api.running import evaluate

    options["dry_run"] = dry_run
    show(evaluate(game, progress=True, **options), json)


@with_options(LEARN_GROUPS, without=("summarize", "reflect"))
def learn(game: GameName, json: Json = False, dry_run: DryRun = False, **options: Any) -> None:
    """Learn a policy, then test it before and after on unseen deals."""
    from agentpro.api import running

    options["dry_run"] = dry_run
    show(running.learn(game, progress=True, **options), json)


@with_options(LEARN_GROUPS, without=_ONE_AGENT, defaults=_TABLE_DEFAULTS)
def table(
    protocol: Annotated[
        str,
        typer.Argument(help="blackjack (900 hands), holdem (480), or any other game.", show_default=False),
    ],
    models: Annotated[
        str, typer.Option("--models", "--model", help="Model specs, with commas between them.")
    ] = "",
    methods: Annotated[
        str, typer.Option(help="Styles, learners, bots and FILE.py:NAME; the paper's rows by default.")
    ] = "",
    added: Annotated[
        list[str] | None, typer.Option("--agent", "--method", help="One more row; may be repeated.")
    ] = None,
    procedure: Annotated[
        str,
        typer.Option(
            "--protocol", help="default, or paper: its sampling, revealed cards and acceptance rule."
        ),
    ] = "default",
    runs: Annotated[list[Path] | None, typer.Option("--run", help="Add a stored run as a row.")] = None,
    baseline: Annotated[bool, typer.Option(help="In poker, add the best trivial bot as a row.")] = True,
    score: Annotated[str | None, typer.Option(help="The score in the table and its figure.")] = None,
    json: Json = False,
    dry_run: DryRun = False,
    **options: Any,
) -> None:
    """Play a table of methods by models, and write it as Markdown, CSV, LaTeX, a figure and a page."""
    from agentpro.api import tables

    methods = ",".join([methods, *(added or ())])
    made = tables.table(
        protocol,
        models=models,
        methods=methods,
        runs=runs,
        protocol=procedure,
        baseline=baseline,
        score=score,
        dry_run=dry_run,
        progress=True,
        **options,
    )
    show(made, json)


@with_options(PLAY_GROUPS, without=_ONE_TABLE)
def chart(
    game: Annotated[str, typer.Argument(help="Blackjack, or a variant of it.")] = "blackjack",
    image: Annotated[
        Path | None, path_option("A .png, .svg or .pdf; chart.png in the folder by default.")
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Draw an agent's Blackjack strategy beside the optimal one."""
    from agentpro.api.jobs import make_job
    from agentpro.experiments.charting import ask_chart
    from agentpro.report import charts, terminal
    from agentpro.runtime.monitor import Monitor

    if image and image.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw {image}. End its name in .png, .svg or .pdf.")
    monitor = Monitor(progress=True)
    job = make_job(game, Options.of(options), monitor.tell, purpose={"source": "chart", "method": "chart"})
    answers = ask_chart(job, monitor)
    image = image or job.folder / "chart.png"
    charts.draw_chart(answers, image)
    if json:
        print(jsons.dumps(answers, indent=2))
        return
    charts.show_chart(answers)
    terminal.say(f"Image: {image}")
