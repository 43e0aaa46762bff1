"""The list of commands."""

from typing import Annotated

import typer

from agentpro import __version__
from agentpro.cli import checking, reading, running
from agentpro.cli.options import Command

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
