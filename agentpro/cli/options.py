"""Turn groups of options into command-line flags."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from agentpro.core.errors import InputError
from agentpro.core.files import typed_path
from agentpro.core.options import OptionGroup

Command = Callable[..., None]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")
]

_NEVER_EMPTY = ("agent", "model", "policy", "method", "prompts")
_REPEATABLE = ("scorer", "base_url")


def path_option(text: str, *names: str) -> Any:
    """A flag for a path. An empty one is refused, where Typer would take it for the current folder."""
    return typer.Option(*names, help=text, parser=typed_path, metavar="PATH", show_default=False)


def with_options(
    groups: Sequence[type[OptionGroup]],
    without: Collection[str] = (),
    defaults: Mapping[str, str] | None = None,
) -> Callable[[Command], Command]:
    """Give a command's `**options` a flag for each option. It receives only those that the user gave.

    `defaults` describes those that the command sets for itself.
    """

    def decorate(command: Command) -> Command:
        own = [
            part for part in inspect.signature(command).parameters.values() if part.kind != part.VAR_KEYWORD
        ]
        # Where two groups have an option of one name, the first group's counts.
        owners = {name: group for group in reversed(groups) for name in group.model_fields}
        flags = [
            _flag(group, name, (defaults or {}).get(name))
            for group in groups
            for name in group.model_fields
            if name not in without and owners[name] is group
        ]

        def run(**given: Any) -> None:
            for name in _NEVER_EMPTY:
                if given.get(name) == "":  # As from an unset shell variable.
                    raise InputError(f"--{name} is empty. Give it a value, or leave it out.")
            given["base_url"] = _one_url(given.get("base_url") or ())
            for name in _REPEATABLE:
                given[name] = ",".join(given.get(name) or ()) or None
            command(**{name: value for name, value in given.items() if value is not None})

        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__dict__["__signature__"] = inspect.Signature([*own, *flags])
        run.__annotations__ = {part.name: part.annotation for part in (*own, *flags)}
        return run

    return decorate


def _one_url(urls: Sequence[str]) -> list[str]:
    """The last of two would win, and be sent the key that was meant for the first."""
    if len(set(urls)) > 1:
        raise InputError("--base-url serves the whole run. Give each model its own in a --config file.")
    return list(urls[:1])


def _flag(group: Any, name: str, default: str | None) -> inspect.Parameter:
    field = group.model_fields[name]
    kinds = (field.annotation, *get_args(field.annotation))
    kind: Any = next((kind for kind in (bool, int, float) if kind in kinds), str)
    spelled = name.replace("_", "-")
    if not default and field.default is not None and field.default is not False:
        default = "on" if kind is bool else str(field.default)
    option = typer.Option(
        f"--{spelled}/--no-{spelled}" if kind is bool else f"--{spelled}",
        help=field.description + (f" Default: {default}." if default else ""),
        metavar="PATH" if Path in kinds else None,
        show_default=False,
        rich_help_panel=group.title,
    )
    kind = list[str] if name in _REPEATABLE else kind
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
