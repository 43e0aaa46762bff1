"""The `agentpro` command."""

import io
import sys
import warnings

from agentpro.core.text import plain

_INTERRUPTED = 130


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # As on stderr: spell out what the terminal cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(sys.argv[1:] or ["--help"])
    except KeyboardInterrupt:
        status = _INTERRUPTED
    if status == _INTERRUPTED:
        warnings.simplefilter("ignore")  # Such as of a coroutine that was made but never started.
        _fail("Interrupted. Rerun the command to resume.", status)
    sys.exit(status)


def _run(arguments: list[str]) -> int | None:
    """Run a command, and return its exit status. The imports are here so that Ctrl-C in them is caught."""
    import typer

    from agentpro.cli.commands import app
    from agentpro.core.errors import AgentProError

    try:
        return app(arguments, prog_name="agentpro", standalone_mode=False)
    except AgentProError as error:
        return _fail(str(error), 1)
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} See agentpro --help.", 2)
    except typer.Abort:
        return _INTERRUPTED


def _fail(message: str, status: int) -> int:
    print(f"agentpro: {plain(' '.join(message.split()))}", file=sys.stderr)
    return status
