"""The commands that read what is stored. Each imports its work when it is run."""

from pathlib import Path
from typing import Annotated

import typer

from agentpro.cli.options import Json, path_option
from agentpro.cli.output import print_json, show
from agentpro.core.files import SAVE, output_path, typed_path

Runs = Annotated[
    list[Path], typer.Argument(help="Run folders, or their names under save/.", show_default=False)
]


def compare(
    runs: Runs,
    unpaired: Annotated[
        bool, typer.Option("--unpaired", help="Allow runs that met different deals.")
    ] = False,
    score: Annotated[
        str | None, typer.Option(help="The score to compare by, such as payoff or one of yours.")
    ] = None,
    sequential: Annotated[
        bool, typer.Option("--sequential", help="Wider intervals, which allow looking as the runs grow.")
    ] = False,
    json: Json = False,
) -> None:
    """Say which run is better, by paired differences on the deals they share."""
    from agentpro.evaluation import comparison
    from agentpro.report import terminal
    from agentpro.report.tables.runs import comparisons
    from agentpro.storage.runs import open_run

    opened = [open_run(run) for run in runs]
    found = comparison.compare(*opened, unpaired=unpaired, score=score, sequential=sequential)
    grid = comparisons(found, opened)
    if json:
        print_json({"comparisons": found, "warnings": grid.notes[1:]})
    else:
        terminal.show_grid(grid)


def report(
    runs: Runs,
    out: Annotated[Path | None, path_option("The page; by default in the first run's folder.")] = None,
) -> None:
    """Write one HTML page that works offline: results, replays, strategy and learning.

    A folder of runs, such as a table's, stands for all the runs in it.
    """
    from agentpro.experiments.unfinished import runs_at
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
    run: Annotated[Path, typer.Argument(help="A run folder, or its name under save/.", show_default=False)],
    kind: Annotated[
        str | None,
        typer.Option("--format", help="jsonl, csv, chat or phh; by default as --out ends, or jsonl."),
    ] = None,
    out: Annotated[Path | None, path_option("The file; by default in the run's folder.")] = None,
    phase: Annotated[
        str | None, typer.Option(help="Other hands than those of the result, such as before.")
    ] = None,
    decisions: Annotated[
        bool, typer.Option("--decisions", help="A row for each decision, not each hand.")
    ] = False,
    hand: Annotated[
        int | None, typer.Option(help="Only this hand: 12 is the one that the report calls play/12.")
    ] = None,
    max_regret: Annotated[
        float | None, typer.Option(help="Only the decisions that gave up no more than this.")
    ] = None,
) -> None:
    """Write a run's hands or decisions as JSON Lines, CSV, chats for fine-tuning, or PHH hand histories."""
    from agentpro.experiments.unfinished import as_it_stands
    from agentpro.report import export as exporting
    from agentpro.report.terminal import say
    from agentpro.runtime.monitor import Monitor

    wanted = exporting.Selection(phase, decisions, hand, max_regret)
    say(str(exporting.export(as_it_stands(run), kind, out, wanted, Monitor().tell)))


def list_runs(
    folder: Annotated[Path, typer.Argument(help="Where to look.")] = SAVE, json: Json = False
) -> None:
    """Show the stored runs: game, agent, model, hands, score, cost, and whether each has finished."""
    from agentpro.experiments.unfinished import runs_under
    from agentpro.report import listing, terminal

    runs, problems = runs_under(typed_path(folder))
    if json:
        print_json({"runs": list(map(listing.entry, runs)), "warnings": problems})
    elif runs or problems:
        terminal.show_grid(listing.grid(runs, problems))
    else:
        terminal.say(f"There are no runs under {folder}.")


def import_log(
    file: Annotated[Path, typer.Argument(help="A .json or .json.gz log.", show_default=False)],
    out: Annotated[Path | None, path_option("The run folder; by default save/ and the log's name.")] = None,
    json: Json = False,
) -> None:
    """Make a run from a game log published at github.com/zwq2018/Agent-Pro."""
    from agentpro.agent_env import importing

    show(importing.import_log(file, out), json)


def prompts(
    wording: Annotated[
        str, typer.Option("--prompts", help="full, brief, or a file of your changes.")
    ] = "full",
) -> None:
    """Print every prompt, in the format that --prompts reads."""
    from agentpro.agents.prompts import Prompts

    print(Prompts.load(wording).as_toml(), end="")
