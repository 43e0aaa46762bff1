"""What every command shares: flags made from groups of options, and output as text or as JSON."""

import json
import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import redirect_stdout
from contextvars import ContextVar
from dataclasses import asdict
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO, get_args, get_origin

import typer
from typer.core import TyperCommand, TyperOption

import agentpro
from agentpro.core.errors import InputError
from agentpro.core.files import typed_path
from agentpro.core.options import OptionGroup
from agentpro.core.sync import holding

Function = Callable[..., None]
GameName = Annotated[str, typer.Argument(help="An RLCard game, limit-holdem-standard, or FILE.py:NAME.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what it would spend. Nothing is written.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and no more, on standard output.")]

_COMMON = (
    *("model", "agent", "method", "opponents", "policy", "hands", "seed"),
    *("learn_calls", "max_calls", "max_cost", "out", "watch"),
)
"""What most runs need. --help opens with these, and has the rest in named groups."""
_SET_BY_A_PROTOCOL = ("optional",)
_NEVER_EMPTY = ("agent", "model", "policy", "method", "prompts")
_REPEATABLE = ("scorer", "base_url")
_TYPE = re.compile(r" *<([^ >]*).*>")
_PLACEHOLDERS = {"int": " N", "float": " NUMBER", "list[Path]": " PATH", "Path": " PATH", "bool": ""}
_FILE = re.compile(r"(?i)\.py\s*:|\.toml$")
_FLAG = re.compile(r"--\w[\w-]*")

_json_stream: ContextVar[TextIO | None] = ContextVar("json_stream", default=None)


class Command(TyperCommand):
    """A command that keeps its JSON clean, and passes on the flags of a user's own learner."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        known = {flag for part in self.get_params(ctx) for flag in (*part.opts, *part.secondary_opts)}
        may_name_a_learner = "--method" in known and any(_FILE.search(argument) for argument in args)
        if may_name_a_learner:
            args, ctx.meta["learner_options"] = _split_off_flags(args, known)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List the flags in their groups, each with a plain placeholder for its value."""
        groups: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for part in self.get_params(ctx):
            usage, text = part.get_help_record(ctx) or ("", "")
            if isinstance(part, TyperOption):
                usage = _TYPE.sub(lambda found: _PLACEHOLDERS.get(found[1], " TEXT"), usage)
                groups[part.rich_help_panel or "Options"].append((usage, text))
            else:
                groups["Arguments"].append((_TYPE.sub("", usage), text))
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: Any) -> Any:
        """With --json, only `print_json` reaches standard output. What an env prints goes to stderr."""
        if not ctx.params.get("json"):
            return super().invoke(ctx)
        with holding(_json_stream, sys.stdout), redirect_stdout(sys.stderr):
            return super().invoke(ctx)


def _split_off_flags(arguments: Sequence[str], known: Collection[str]) -> tuple[list[str], dict[str, Any]]:
    """The arguments without the flags that are not known, and those flags as options."""
    rest: list[str] = []
    options: dict[str, Any] = {}
    waiting = deque(arguments)
    while waiting:
        argument = waiting.popleft()
        flag, equals, value = argument.partition("=")
        if not _FLAG.fullmatch(flag) or flag.lower() in known:
            rest.append(argument)
            continue
        name = flag.lower().removeprefix("--").replace("-", "_")
        if equals or (waiting and not waiting[0].startswith("--")):
            options[name] = value if equals else waiting.popleft()
        else:
            options[name.removeprefix("no_")] = not name.startswith("no_")
    return rest, options


def path_option(text: str, default: Path | None = None) -> Any:
    """A flag for a path. An empty one is refused, where Typer would take it for the current folder."""
    return typer.Option(default, help=text, parser=typed_path, metavar="PATH", show_default=False)


def with_options(
    groups: Sequence[type[OptionGroup]],
    without: Collection[str] = (),
    defaults: Mapping[str, str] | None = None,
    dry_run: bool = False,
) -> Callable[[Function], Function]:
    """Give a command's `**options` a flag for each option. It receives only those that the user gave.

    `defaults` describes those that the command sets for itself.
    """

    def decorate(command: Function) -> Function:
        context = Parameter("context", Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
        parameters = signature(command).parameters
        own = [context, *(part for part in parameters.values() if part.kind != part.VAR_KEYWORD)]
        if dry_run:
            own.append(Parameter("dry_run", Parameter.KEYWORD_ONLY, default=False, annotation=DryRun))
        # Where two groups have an option of one name, the first group's counts.
        owners = {name: group for group in reversed(groups) for name in group.model_fields}
        flags = [
            _flag(group, name, (defaults or {}).get(name))
            for group in groups
            for name in group.model_fields
            if name not in (*without, *_SET_BY_A_PROTOCOL) and owners[name] is group
        ]
        flags.sort(key=lambda flag: _COMMON.index(flag.name) if flag.name in _COMMON else len(_COMMON))

        def run(context: typer.Context, **given: Any) -> None:
            given |= context.meta.get("learner_options", {})
            for name in _NEVER_EMPTY:
                if given.get(name) == "":  # As from an unset shell variable.
                    raise InputError(f"--{name} is empty. Give it a value, or leave it out.")
            if len(set(given.get("base_url") or ())) > 1:  # The last would be sent the key of the first.
                raise InputError("--base-url serves the whole run. Give each model its own in --config.")
            for name in _REPEATABLE:
                given[name] = ",".join(dict.fromkeys(given.get(name) or ())) or None
            command(**{name: one for name, one in given.items() if one is not None or name in parameters})

        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__dict__["__signature__"] = Signature([*own, *flags])
        run.__annotations__ = {part.name: part.annotation for part in (*own, *flags)}
        return run

    return decorate


def _flag(group: Any, name: str, default: str | None) -> Parameter:
    field = group.model_fields[name]
    kinds = (field.annotation, *get_args(field.annotation))
    kind: Any = next((kind for kind in (bool, int, float) if kind in kinds), str)
    choices = [choice for one in kinds if get_origin(one) is Literal for choice in get_args(one)]
    spelled = name.replace("_", "-")
    if not default and field.default is not None and field.default is not False:
        default = "on" if kind is bool else str(field.default)
    option = typer.Option(
        f"--{spelled}/--no-{spelled}" if kind is bool else f"--{spelled}",
        help=field.description + (f" Default: {default}." if default else ""),
        metavar="PATH" if Path in kinds else "|".join(choices) or None,
        show_default=False,
        rich_help_panel=None if name in _COMMON else group.title,
    )
    kind = list[str] if name in _REPEATABLE else kind
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2), file=_json_stream.get())


def show(result: Any, as_json: bool) -> None:
    """Print a run, a plan, an experiment or a tournament."""
    from agentpro.api.dry_run import Plan
    from agentpro.report import terminal
    from agentpro.report.tournament import Tournament

    match result:
        case agentpro.Run() if as_json:
            print_json(result.summary)
        case agentpro.Run():
            terminal.show_run(result)
        case Plan() if as_json:
            print_json(asdict(result))
        case Plan():
            terminal.show_grid(result.grid())
        case Tournament() if as_json:
            print_json(result.as_json())
        case _ if as_json:
            print_json({"rows": [{"run": str(row.folder), **row.summary} for row in result]})
        case _:
            for grid in result.grids() if isinstance(result, Tournament) else result.tables:
                terminal.show_grid(grid)
            terminal.say(f"Written: {', '.join(map(str, result.files))}")
