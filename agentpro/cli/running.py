"""The commands that play hands. Each imports its work when it is run, so that --help stays quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from agentpro.api.spec import (
    FOR_DEALT_HANDS,
    FOR_ONE_SIDE,
    LEARN_GROUPS,
    PLAY_GROUPS,
    ExploitOptions,
    RunSpec,
    TrainingOptions,
)
from agentpro.cli.options import DryRun, GameName, Json, path_option, with_options
from agentpro.cli.output import print_json, show
from agentpro.core.errors import InputError
from agentpro.core.files import typed_path

_FIXED_ON_RESUMING = {
    "out",
    *(name for group in LEARN_GROUPS for name in group.model_fields if not group.is_free(name)),
} - {"extra_body"}
_ONE_AGENT = ("agent", "model", "policy", "method", "summarize", "reflect")
_TABLE_DEFAULTS = {
    "hands": "900 for blackjack, 480 for holdem",
    "rotation": "for holdem, seats, or paper under --protocol paper",
    "opponents": "dqn,dmc,vanilla for holdem",
    "before": "off",
}


def demo(
    model: Annotated[
        str | None, typer.Option(help="The model that plays; a small local one by default.")
    ] = None,
    out: Annotated[Path, path_option("The folder for the demo's runs; save/demo by default.")] = Path(
        "save/demo"
    ),
) -> None:
    """Watch a tiny local model play house-rule Blackjack, and then Hold'em."""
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
            "--protocol",
            help="default, or paper: its sampling, rotation, revealed cards and acceptance rule.",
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


@with_options(PLAY_GROUPS, without=(*FOR_DEALT_HANDS, "hands"))
def chart(
    game: Annotated[str, typer.Argument(help="Blackjack, or a variant of it.")] = "blackjack",
    image: Annotated[
        Path | None, path_option("A .png, .svg or .pdf; chart.png in the folder by default.")
    ] = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Draw an agent's Blackjack strategy beside the optimal one."""
    from agentpro.api.resolve import resolve
    from agentpro.experiments.charting import ask_chart
    from agentpro.report import charts, terminal
    from agentpro.runtime.monitor import Monitor

    if image and image.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw {image}. End its name in .png, .svg or .pdf.")
    monitor = Monitor(progress=True)
    job = resolve(RunSpec.of(game, options), monitor.tell, source="chart")
    answers = ask_chart(job, monitor)
    image = image or job.folder / "chart.png"
    charts.draw_chart(answers, image)
    if json:
        print_json(answers)
        return
    charts.show_chart(answers)
    terminal.say(f"Image: {image}")


@with_options(LEARN_GROUPS)
def run(
    file: Annotated[Path, typer.Argument(help="The experiment, as a TOML file.", show_default=False)],
    json: Json = False,
    dry_run: DryRun = False,
    **options: Any,
) -> None:
    """Run an experiment file, and write its tables and figures. A flag overrides the file."""
    from agentpro.api.experimenting import run_experiment

    show(run_experiment(file, dry_run=dry_run, progress=True, **options), json)


@with_options(LEARN_GROUPS, without=_FIXED_ON_RESUMING)
def resume(
    folder: Annotated[
        Path,
        typer.Argument(help="The folder of a run or a table, or its name under save/.", show_default=False),
    ],
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Trust the code and the servers that the folder names.")
    ] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Go on with a run or a table from its folder alone. It keeps its limits unless you give others."""
    from agentpro.api import resuming

    show(resuming.resume(folder, trust=yes or _ask, progress=True, **options), json)


def _ask(description: str) -> bool:
    print(f"{description} Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")


@with_options(PLAY_GROUPS, without=FOR_ONE_SIDE, defaults={"hands": "100 for each pair", "rotation": "seats"})
def tournament(
    game: GameName,
    agents: Annotated[
        list[str],
        typer.Option(
            help="The entrants, with commas between them, as --opponents takes them. NAME=SPEC names one.",
            show_default=False,
        ),
    ],
    json: Json = False,
    dry_run: DryRun = False,
    **options: Any,
) -> None:
    """Play every pair of entrants on the same deals, and rank them. A rerun plays only what is new."""
    from agentpro.api import tournaments

    show(tournaments.tournament(game, ",".join(agents), dry_run=dry_run, progress=True, **options), json)


@with_options([TrainingOptions])
def train(
    kind: Annotated[str, typer.Argument(help="dqn or dmc.", show_default=False)],
    game: GameName,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a DQN or DMC opponent for any game. Rerun the command to resume it."""
    from agentpro.api import training
    from agentpro.report import terminal, words
    from agentpro.report.tables.model import Grid

    trained = training.train(kind, game, progress=True, **options)
    if json:
        print_json(trained.model_dump(mode="json"))
        return
    rows = [
        [score.agent, score.opponent or "", words.figure(score.payoff.model_dump())]  # type: ignore[arg-type]
        for score in trained.scores
    ]
    if rows:
        terminal.show_grid(Grid(["Agent", "Against", f"In {trained.unit} per hand (95%)"], rows, []))
    terminal.say(f"Seat it with --opponents {trained.agent}", "bold")


@with_options([ExploitOptions, *PLAY_GROUPS], without=FOR_DEALT_HANDS)
def exploit(game: GameName, json: Json = False, **options: Any) -> None:
    """Measure what a best response wins against an agent, and list its costliest leaks."""
    from agentpro.api import running
    from agentpro.exploitability.view import show_exploitability

    result = running.exploit(game, progress=True, **options)
    if json:
        print_json(result.model_dump(mode="json"))
    else:
        show_exploitability(result)
