"""Turn the options declared in `settings` into command-line flags."""

import inspect
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from agentpro.core.errors import InputError
from agentpro.settings import PlayOptions

Command = Callable[..., None]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")
]


def with_options(
    settings: type[PlayOptions], without: Collection[str] = (), defaults: Mapping[str, str] | None = None
) -> Callable[[Command], Command]:
    """Give a command's `**options` a flag for each setting. It receives only those that the user gave.

    `defaults` describes those that the command sets for itself.
    """

    def decorate(command: Command) -> Command:
        own = [
            part for part in inspect.signature(command).parameters.values() if part.kind != part.VAR_KEYWORD
        ]
        flags = [
            _flag(name, field, (defaults or {}).get(name))
            for name, field in settings.model_fields.items()
            if name not in without
        ]

        def run(**given: Any) -> None:
            for name in "agent", "model", "policy":  # As from an unset shell variable.
                if given.get(name) == "":
                    raise InputError(f"--{name} is empty. Give it a value, or leave it out.")
            command(**{name: value for name, value in given.items() if value is not None})

        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__dict__["__signature__"] = inspect.Signature([*own, *flags])
        run.__annotations__ = {part.name: part.annotation for part in (*own, *flags)}
        return run

    return decorate


def _flag(name: str, field: Any, default: str | None) -> inspect.Parameter:
    kinds = (field.annotation, *get_args(field.annotation))
    kind: Any = next((kind for kind in (bool, int, float, Path) if kind in kinds), str)
    spelled = name.replace("_", "-")
    if not default and field.default is not None and field.default is not False:
        default = "on" if kind is bool else str(field.default)
    option = typer.Option(
        f"--{spelled}/--no-{spelled}" if kind is bool else f"--{spelled}",
        help=field.description + (f" Default: {default}." if default else ""),
        show_default=False,
        rich_help_panel=field.json_schema_extra["group"],
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
