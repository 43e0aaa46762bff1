"""Print what a command came to, as text or as JSON."""

import json as jsons
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from agentpro.api.dry_run import Plan
    from agentpro.api.experimenting import ExperimentResult
    from agentpro.report.tournament import Tournament
    from agentpro.storage.runs import Run

_json_stream: ContextVar[TextIO | None] = ContextVar("json_stream", default=None)


@contextmanager
def only_json() -> Iterator[None]:
    """Within the block, only `print_json` reaches standard output. What an env prints goes to stderr."""
    token = _json_stream.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_stream.reset(token)


def print_json(value: Any) -> None:
    print(jsons.dumps(value, indent=2), file=_json_stream.get())


def show(result: "Run | ExperimentResult | Tournament | Plan", json: bool) -> None:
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
        print_json(asdict(result))
    else:
        terminal.show_grid(result.grid())


def _show_run(run: "Run", json: bool) -> None:
    from agentpro.report.terminal import show_run
    from agentpro.report.unchanged import show_why_unchanged

    if json:
        print_json(run.summary)
    else:
        show_run(run)
        show_why_unchanged(run)


def _show_table(table: "ExperimentResult", json: bool) -> None:
    from agentpro.report import terminal

    if json:
        print_json({"rows": [{"run": str(row.folder), **row.summary} for row in table]})
    else:
        for grid in table.tables:
            terminal.show_grid(grid)
        terminal.say(f"Written: {', '.join(map(str, table.files))}")


def _show_tournament(tournament: "Tournament", json: bool) -> None:
    from agentpro.report import terminal

    if json:
        print_json(tournament.as_json())
        return
    for grid in tournament.grids():
        terminal.show_grid(grid)
    terminal.say(f"Written: {', '.join(map(str, tournament.files))}")
