"""The commands that read what is stored. Each imports its work when it is run."""

import json as jsons
from pathlib import Path
from typing import Annotated

import typer

from agentpro.cli.options import Json, path_option
from agentpro.cli.running import show
from agentpro.core.files import output_path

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
    json: Json = False,
) -> None:
    """Say which run is better, by paired differences on the deals they share."""
    from agentpro.evaluation import comparison
    from agentpro.report import grids, terminal
    from agentpro.storage.runs import open_run

    opened = [open_run(run) for run in runs]
    found = comparison.compare(*opened, unpaired=unpaired, score=score)
    grid = grids.comparisons(found, opened)
    if json:
        print(jsons.dumps({"comparisons": found, "warnings": grid.notes[1:]}, indent=2))
    else:
        terminal.show_grid(grid)


def report(
    runs: Runs,
    out: Annotated[Path | None, path_option("The page; by default in the first run's folder.")] = None,
) -> None:
    """Write one HTML page that works offline: results, replays, strategy and learning."""
    from agentpro.report.page import write_page
    from agentpro.report.terminal import say
    from agentpro.storage.runs import open_run

    opened = [open_run(run) for run in runs]
    path = (
        output_path(out)
        if out
        else opened[0].folder / ("report.html" if len(runs) == 1 else "comparison.html")
    )
    write_page(opened, path)
    say(str(path))


def export(
    run: Annotated[Path, typer.Argument(help="A run folder, or its name under save/.", show_default=False)],
    kind: Annotated[
        str | None, typer.Option("--format", help="jsonl, csv or phh; by default as --out ends, or jsonl.")
    ] = None,
    out: Annotated[Path | None, path_option("The file; by default in the run's folder.")] = None,
    phase: Annotated[
        str | None, typer.Option(help="Other hands than those of the result, such as before.")
    ] = None,
    decisions: Annotated[
        bool, typer.Option("--decisions", help="A row for each decision, not each hand.")
    ] = False,
) -> None:
    """Write a run's hands as JSON Lines, CSV or PHH hand histories."""
    from agentpro.report import export as exporting
    from agentpro.report.terminal import say
    from agentpro.storage.runs import open_run

    say(str(exporting.export(open_run(run), kind, out, phase=phase, decisions=decisions)))


def import_log(
    file: Annotated[Path, typer.Argument(help="A .json or .json.gz log.", show_default=False)],
    out: Annotated[Path | None, path_option("The run folder; by default save/ and the log's name.")] = None,
    json: Json = False,
) -> None:
    """Make a run from a game log published at github.com/zwq2018/Agent-Pro."""
    from agentpro.compat import importing

    show(importing.import_log(file, out), json)


def prompts(
    wording: Annotated[
        str, typer.Option("--prompts", help="full, brief, or a file of your changes.")
    ] = "full",
) -> None:
    """Print every prompt, in the format that --prompts reads."""
    from agentpro.agents.prompts import Prompts

    print(Prompts.load(wording).as_toml(), end="")
