"""The commands. Each imports its work when it is run, so that --help stays quick."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text
from typer import Argument, Option

import agentpro
from agentpro.api.models import Models
from agentpro.cli.options import Command, GameName, Json, path_option, print_json, show, with_options
from agentpro.core.errors import InputError, ServiceError
from agentpro.core.files import SAVE, output_path, typed_path
from agentpro.core.sync import wait
from agentpro.core.text import plain
from agentpro.experiments import spec
from agentpro.experiments.model_check import Finding, check_model, without_resume
from agentpro.models import DEFAULT_MODEL

app = typer.Typer(
    help="Language models that play RLCard games, learn in words, and are measured honestly.",
    add_completion=False,
    pretty_exceptions_enable=False,  # A traceback with local variables could show a key.
    rich_markup_mode=None,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": str.lower,
        "max_content_width": 110,
    },
)

_FIXED_ON_RESUMING = {
    "out",
    *(name for group in spec.LEARN_GROUPS for name in group.model_fields if not group.is_free(name)),
} - {"extra_body"}
_HEADING = "bold cyan"
_WHICH_MODEL = ("model", "reflector", "ranker")
_ONE_AGENT = ("agent", "model", "policy", "method", "summarize", "reflect")
_TOURNAMENT_DEFAULTS = {"hands": "100 for each pair", "rotation": "seats"}
_TABLE_DEFAULTS = {
    "hands": "900 for blackjack, 480 for holdem",
    "rotation": "for holdem, seats, or paper under --protocol paper",
    "opponents": "dqn,dmc,vanilla for holdem",
    "before": "off",
}

Network = Annotated[str, Argument(help="dqn or dmc.")]
ExperimentFile = Annotated[Path, Argument(help="The experiment, as a TOML file.")]
Runs = Annotated[list[Path], Argument(help="Run folders, or their names under save/.")]

_CHECK_RETRIES = 1  # Someone is waiting for the answer.


@app.callback(invoke_without_command=True)
def _common(version: bool = Option(False, "--version", help="Print the version.")) -> None:
    if version:
        print(f"agentpro {agentpro.__version__}")
        raise typer.Exit


def demo(
    model: str = Option("", help="The model that plays; a small local one by default."),
    out: Path = path_option("The folder for its runs; save/demo by default.", SAVE / "demo"),
) -> None:
    """Watch a tiny local model play house-rule Blackjack, and then Hold'em."""
    from agentpro.report.terminal import say, show_run

    if not model:
        say("This part is live. Its model is tiny, and cannot reason about cards.\n", _HEADING)
    model = model or DEFAULT_MODEL
    evaluate = partial(agentpro.evaluate, model=model, progress=True)
    say(f"1. {model} plays Blackjack with a limit of 31, knowing only the rules.", _HEADING)
    show_run(evaluate("blackjack-31-24", hands=40, out=out / "house-rules"))
    say("\n2. It plays Limit Hold'em against a trained DQN.", _HEADING)
    show_run(evaluate("limit-holdem", opponents="dqn", rotation="seats", hands=60, out=out / "holdem-table"))
    say("\nTo have a capable model learn: agentpro learn leduc-holdem --model openai:NAME\n", _HEADING)


@with_options(spec.PLAY_GROUPS, dry_run=True)
def play(game: GameName, json: Json = False, **options: Any) -> None:
    """Play hands and report the result. Rerun the command to resume or extend it."""
    show(agentpro.evaluate(game, progress=True, **options), json)


@with_options(spec.LEARN_GROUPS, without=("summarize", "reflect"), dry_run=True)
def learn(game: GameName, json: Json = False, **options: Any) -> None:
    """Learn a policy, then test it before and after on unseen deals."""
    show(agentpro.learn(game, progress=True, **options), json)


@with_options(spec.LEARN_GROUPS, without=_ONE_AGENT, defaults=_TABLE_DEFAULTS, dry_run=True)
def table(
    game: Annotated[str, Argument(help="blackjack (900 hands), holdem (480), or any other game.")],
    models: str = Option("", "--models", "--model", help="Model specs, with commas between them."),
    methods: str = Option("", help="Styles, learners, bots and FILE.py:NAME; the paper's rows by default."),
    added: list[str] | None = Option(None, "--agent", "--method", help="One more row; may be repeated."),
    protocol: str = Option(
        "default", help="default, or paper: its sampling, rotation, cards and acceptance."
    ),
    runs: list[Path] | None = Option(None, "--run", help="Add a stored run as a row."),
    baseline: bool = Option(True, help="In poker, add the best trivial bot as a row."),
    score: str | None = Option(None, help="The score in the table and its figure."),
    json: Json = False,
    **options: Any,
) -> None:
    """Play a table of methods by models, and write it as Markdown, CSV, LaTeX, a figure and a page."""
    options |= {"models": models, "methods": ",".join([methods, *(added or ())]), "runs": runs}
    options |= {"protocol": protocol, "baseline": baseline, "score": score}
    show(agentpro.table(game, progress=True, **options), json)


@with_options(spec.PLAY_GROUPS, without=(*spec.FOR_DEALT_HANDS, "hands"))
def chart(
    game: str = Argument("blackjack", help="Blackjack, or a variant of it."),
    image: Path | None = path_option("A .png, .svg or .pdf; chart.png in the folder by default."),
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
    job = resolve(spec.RunSpec(game, options), monitor.tell, source="chart")
    answers = ask_chart(job, monitor)
    image = image or job.folder / "chart.png"
    charts.draw_chart(answers, image)
    if json:
        print_json(answers)
    else:
        charts.show_chart(answers)
        terminal.say(f"Image: {image}")


@with_options(spec.LEARN_GROUPS, dry_run=True)
def run(file: ExperimentFile, json: Json = False, **options: Any) -> None:
    """Run an experiment file, and write its tables and figures. A flag overrides the file."""
    show(agentpro.run_experiment(file, progress=True, **options), json)


@with_options(spec.LEARN_GROUPS, without=_FIXED_ON_RESUMING)
def resume(
    folder: Annotated[Path, Argument(help="The folder of a run or a table, or its name under save/.")],
    yes: bool = Option(False, "--yes", "-y", help="Trust the code and the servers that the folder names."),
    json: Json = False,
    **options: Any,
) -> None:
    """Go on with a run or a table from its folder alone. It keeps its limits unless you give others."""
    show(agentpro.resume(folder, trust=yes or _ask, progress=True, **options), json)


def _ask(description: str) -> bool:
    print(f"{description} Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")


@with_options(spec.PLAY_GROUPS, without=spec.FOR_ONE_SIDE, defaults=_TOURNAMENT_DEFAULTS, dry_run=True)
def tournament(
    game: GameName,
    agents: Annotated[
        list[str], Option(help="The entrants, as --opponents takes them. NAME=SPEC names one.")
    ],
    json: Json = False,
    **options: Any,
) -> None:
    """Play every pair of entrants on the same deals, and rank them. A rerun plays only what is new."""
    show(agentpro.tournament(game, ",".join(agents), progress=True, **options), json)


@with_options([spec.TrainingOptions])
def train(kind: Network, game: GameName, json: Json = False, **options: Any) -> None:
    """Train a DQN or DMC opponent for any game. Rerun the command to resume it."""
    from agentpro.report import terminal, words
    from agentpro.report.tables.model import Grid

    trained = agentpro.train(kind, game, progress=True, **options).model_dump(mode="json")
    if json:
        print_json(trained)
        return
    rows = [[one["agent"], one["opponent"] or "", words.figure(one["payoff"])] for one in trained["scores"]]
    if rows:
        terminal.show_grid(Grid(["Agent", "Against", f"In {trained['unit']} per hand (95%)"], rows, []))
    terminal.say(f"Seat it with --opponents {trained['agent']}", "bold")


@with_options([spec.ExploitOptions, *spec.PLAY_GROUPS], without=spec.FOR_DEALT_HANDS)
def exploit(game: GameName, json: Json = False, **options: Any) -> None:
    """Measure what a best response wins against an agent, and list its costliest leaks."""
    from agentpro.exploitability.measuring import show_exploitability

    result = agentpro.exploit(game, progress=True, **options)
    if json:
        print_json(result.model_dump(mode="json"))
    else:
        show_exploitability(result)


def compare(
    runs: Runs,
    unpaired: bool = Option(False, "--unpaired", help="Allow runs that met different deals."),
    score: str | None = Option(None, help="The score to compare by, such as payoff or one of yours."),
    sequential: bool = Option(
        False, "--sequential", help="Wider intervals, which allow looking as runs grow."
    ),
    json: Json = False,
) -> None:
    """Say which run is better, by paired differences on the deals they share."""
    from agentpro.report import terminal
    from agentpro.report.tables.runs import comparisons

    opened = [agentpro.open_run(run) for run in runs]
    found = agentpro.compare(*opened, unpaired=unpaired, score=score, sequential=sequential)
    grid = comparisons(found, opened)
    if json:
        print_json({"comparisons": found, "warnings": grid.notes[1:]})
    else:
        terminal.show_grid(grid)


def report(
    runs: Runs,
    out: Path | None = path_option("The page; by default in the first run's folder."),
) -> None:
    """Write one HTML page that works offline: results, replays, strategy and learning.

    A folder of runs, such as a table's, stands for all the runs in it.
    """
    from agentpro.experiments.summaries import runs_at
    from agentpro.report.page import write_page
    from agentpro.report.terminal import say

    found = [runs_at(run) for run in runs]
    opened = [run for _, some in found for run in some]
    home = found[0][0]
    is_own_page = [run.folder for run in opened] == [home]
    path = output_path(out) if out else home / ("report.html" if is_own_page else "comparison.html")
    write_page(opened, path)
    say(str(path))


def export(
    run: Annotated[Path, Argument(help="A run folder, or its name under save/.")],
    kind: str | None = Option(
        None, "--format", help="jsonl, csv, chat or phh; by default as --out ends, or jsonl."
    ),
    out: Path | None = path_option("The file; by default in the run's folder."),
    phase: str | None = Option(None, help="Other hands than those of the result, such as before."),
    decisions: bool = Option(False, "--decisions", help="A row for each decision, not each hand."),
    hand: int | None = Option(None, help="Only this hand: 12 is the one that the report calls play/12."),
    max_regret: float | None = Option(None, help="Only the decisions that gave up no more than this."),
) -> None:
    """Write a run's hands or decisions as JSON Lines, CSV, chats for fine-tuning, or PHH hand histories."""
    from agentpro.experiments.summaries import as_it_stands
    from agentpro.report import export as exporting
    from agentpro.report.terminal import say
    from agentpro.runtime.monitor import Monitor

    wanted = exporting.Selection(phase, decisions, hand, max_regret)
    say(str(exporting.export(as_it_stands(run), kind, out, wanted, Monitor().tell)))


def list_runs(folder: Path = Argument(SAVE, help="Where to look."), json: Json = False) -> None:
    """Show the stored runs: game, agent, model, hands, score, cost, and whether each has finished."""
    from agentpro.experiments.summaries import runs_under
    from agentpro.report import terminal
    from agentpro.report.tables.runs import list_entry, list_table

    runs, problems = runs_under(typed_path(folder))
    if json:
        print_json({"runs": list(map(list_entry, runs)), "warnings": problems})
    elif runs or problems:
        terminal.show_grid(list_table(runs, problems))
    else:
        terminal.say(f"There are no runs under {folder}.")


def import_log(
    file: Annotated[Path, Argument(help="A .json or .json.gz log.")],
    out: Path | None = path_option("The run folder; by default save/ and the log's name."),
    json: Json = False,
) -> None:
    """Make a run from a game log published at github.com/zwq2018/Agent-Pro."""
    from agentpro.agent_env import paper_logs

    show(paper_logs.import_log(file, out), json)


def prompts(
    wording: str = Option("full", "--prompts", help="full, brief, or a file of your changes."),
) -> None:
    """Print every prompt, in the format that --prompts reads."""
    print(agentpro.Prompts.load(wording).as_toml(), end="")


@with_options([spec.ModelOptions], without=_WHICH_MODEL, defaults={"retries": str(_CHECK_RETRIES)})
def try_model(
    name: Annotated[str, Argument(help="A spec, or a name from --config.")],
    json: Json = False,
    **options: Any,
) -> None:
    """Make up to eight calls to a model, and say what works, how fast it is, and what to change."""
    settings = spec.ModelOptions.pick({"retries": _CHECK_RETRIES} | options)
    checked = Models(settings, lambda _: None).get(name.strip() or " ")

    async def check() -> list[Finding]:
        return [_shown(one, json) async for one in check_model(checked, options.get("context_tokens"))]

    try:
        _conclude(wait(check()), json, model=checked.name)
    except ServiceError as error:
        raise ServiceError(without_resume(error)) from None


def try_game(
    name: GameName,
    seats: int | None = Option(None, help="Number of players.", min=1, max=100),
    hands: int = Option(100, help="Random hands to play.", min=1, max=100_000),
    json: Json = False,
) -> None:
    """Play a game at random, and say what works and what to change. No model is called."""
    from agentpro.experiments.game_check import check_game, sample_prompts

    with redirect_stdout(sys.stderr):  # An env may print.
        checked = agentpro.load_game(name, seats)
        findings = list(check_game(checked, hands))
        prompts = {} if findings[0].advice else sample_prompts(checked)
    for finding in findings:
        _shown(finding, json)
    for seat, prompt in () if json else prompts.items():
        Console().rule(f"A prompt for P{seat}")
        print(plain(prompt))
    _conclude(findings, json, game=checked.name, prompt=next(iter(prompts.values()), ""), prompts=prompts)


def _shown(finding: Finding, json: bool) -> Finding:
    line = Text.assemble((f"{finding.check:<13}", "bold"), plain(finding.result))
    if finding.advice:
        line.append(f"\n{'':<13}(!) {finding.advice}", "yellow")
    Console(highlight=False, soft_wrap=True, quiet=json).print(line)
    return finding


def _conclude(findings: list[Finding], json: bool, **facts: Any) -> None:
    """End a check, which fails if there is anything to change."""
    if json:
        print_json({**facts, "findings": list(map(asdict, findings))})
    if any(finding.advice for finding in findings):
        raise typer.Exit(1)


_PLAYING = demo, play, learn, table, run, resume, tournament, chart, exploit, train
for command in *_PLAYING, compare, report, export, prompts:
    app.command(cls=Command)(command)
app.command("list", cls=Command)(list_runs)
app.command("import", cls=Command)(import_log)
check = typer.Typer(help="Try a part before a run depends on it.")
check.command("model", cls=Command)(try_model)
check.command("game", cls=Command)(try_game)
app.add_typer(check, name="check")
