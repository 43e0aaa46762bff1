"""The commands that take their options from a file or a folder."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from agentpro.api.options import LEARN_GROUPS, option_names
from agentpro.cli.options import Json, with_options
from agentpro.cli.running import DryRun, show

_FREE = {name for group in LEARN_GROUPS for name in group.model_fields if group.detail(name, "free")}
_FIXED_ON_RESUMING = {
    "out",
    *(name for name in option_names(LEARN_GROUPS) if name not in {*_FREE, "extra_body"}),
}


@with_options(LEARN_GROUPS)
def run(
    file: Annotated[Path, typer.Argument(help="The experiment, as a TOML file.", show_default=False)],
    json: Json = False,
    dry_run: DryRun = False,
    **options: Any,
) -> None:
    """Carry out an experiment file, and write its tables and figures. A flag overrides the file."""
    from agentpro.api.tables import run_experiment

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
