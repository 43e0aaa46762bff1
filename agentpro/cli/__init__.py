"""The `agentpro` command."""

import io
import sys
import warnings
from typing import Annotated

import typer

from agentpro import __version__
from agentpro.cli import checking, reading, running
from agentpro.cli.options import Command
from agentpro.core.errors import AgentProError
from agentpro.core.text import plain

app = typer.Typer(
    help="Language models that play RLCard games, learn in words, and are measured honestly.",
    add_completion=False,
    pretty_exceptions_enable=False,  # A traceback with local variables could show a key.
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": str.lower},
)
for command in (
    *(running.demo, running.play, running.learn, running.table, running.run, running.resume),
    *(running.tournament, running.chart, running.exploit, running.train),
    *(reading.compare, reading.report, reading.export, reading.prompts),
):
    app.command(cls=Command)(command)
app.command("list", cls=Command)(reading.list_runs)
app.command("import", cls=Command)(reading.import_log)
app.add_typer(checking.app, name="check")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"agentpro {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None: ...


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # As on stderr: spell out what the terminal cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="agentpro", standalone_mode=False)
    except AgentProError as error:
        status = _fail(str(error), 1)
    except typer.TyperException as error:
        status = _fail(f"{error.format_message()} See agentpro --help.", 2)
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    if status == 130:
        warnings.simplefilter("ignore")  # Such as of a coroutine that was made but never started.
        _fail("Interrupted. Rerun the command to resume.", status)
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    print(f"agentpro: {plain(' '.join(message.split()))}", file=sys.stderr)
    return status
