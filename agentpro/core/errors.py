"""Failures that a user can act on. The command line prints them as one line, with no traceback."""

import sysconfig
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError


class AgentProError(Exception):
    """The base of all our errors. The message says what went wrong, and what to do about it."""


class InputError(AgentProError, ValueError):
    """A bad option or file."""


class ServiceError(AgentProError):
    """A model could not answer. The run stops and can be resumed; this never becomes a move."""


class GameError(AgentProError):
    """A game raised, or broke the `Game` contract."""


class StoreError(AgentProError):
    """A run folder cannot be read or written."""


class PartError(AgentProError):
    """A user's agent, learner or scorer raised, or broke its contract."""


class SettingsChanged(StoreError):
    """A run folder already holds a run with other settings."""


class BudgetSpent(AgentProError):
    """The next model call would go past a limit the user set."""


def unknown(kind: str, name: str, known: Collection[str], also: str = "") -> InputError:
    """The error for a name that is not in `known`, with the nearest one suggested."""
    close = get_close_matches(name[:100], list(known), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name[:100]!r}.{hint} Use one of: {', '.join(known)}{also}.")


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint, with its place, on one line."""
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"])
    problem = "unknown name" if first["type"] == "extra_forbidden" else first["msg"]
    return (f"{place}: " if place else "") + problem.removeprefix("Value error, ")


def causes(error: BaseException) -> list[BaseException]:
    """The error, then what caused it, and so on down to the root."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain


def describe_exception(error: BaseException) -> str:
    """An exception on one line, with the file and line of the user's code that it came from."""
    libraries = (str(Path(__file__).parent.parent), *map(sysconfig.get_path, ("stdlib", "purelib")), "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def explained(what_failed: str, kind: type[AgentProError] = PartError) -> Iterator[None]:
    """Turn an error in a user's code into one of ours, which starts with `what_failed`."""
    try:
        yield
    except AgentProError as error:
        if kind is GameError and isinstance(error, GameError):  # It does not know its game or its deal.
            raise GameError(f"{what_failed}: {error}") from error
        raise
    except Exception as error:
        raise kind(f"{what_failed}: {describe_exception(error)}") from error
