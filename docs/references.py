"""A MkDocs hook that writes the references for options, names and results from the source."""

import html
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from mkdocs.structure.files import File, Files
from typer.main import get_command

import agentpro
from agentpro.cli.commands import app

RESULTS = (
    *(f"core.results.{name}" for name in ("Summary", "Results", "Interval", "Comparison", "Learning")),
    *(
        f"core.results.{name}"
        for name in ("StepCounts", "Control", "Transfer", "CurvePoint", "SeatResults", "Match")
    ),
    *("core.results.ForecastResults", "core.results.CalibrationBin", "api.dry_run.Plan"),
    *("report.tournament.Tournament", "evaluation.standings.Standing", "evaluation.standings.Pairing"),
    *("exploitability.measuring.Exploitability", "exploitability.best_response.Leak", "training.run.Trained"),
)


def on_files(files: Files, config: Any) -> Files:
    pages = {
        "options.md": option_reference(),
        "api-reference.md": api_reference(),
        "results-reference.md": results_reference(),
    }
    for name, lines in pages.items():
        files.append(File.generated(config, name, content="\n".join(lines)))
    return files


def api_reference() -> Iterator[str]:
    """Every public name, as mkdocstrings documents it."""
    yield "# Python\n\n[From Python](playing.md#from-python) shows how these names are used together.\n"
    for name in sorted(agentpro.__all__, key=str.lower):
        yield f"::: agentpro.{name}\n"


def results_reference() -> Iterator[str]:
    """The records that functions return, and that `--json` prints."""
    yield "# Results\n\nThe keys of `summary.json`, and of what `--json` prints.\n"
    for name in RESULTS:
        yield f"::: agentpro.{name}"
        yield "    options: { show_if_no_docstring: true, show_root_full_path: false }\n"


def commands(group: Any, prefix: str = "agentpro") -> Iterator[tuple[str, Any]]:
    """Each command, with the words that call it."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def option_reference() -> Iterator[str]:
    """Each command's own options, and then the groups of options that commands share."""
    yield "# Options\n\nIn Python and in experiment files, `--max-calls` is written `max_calls`.\n"
    shared: dict[str, dict[str, Any]] = defaultdict(dict)
    for words, command in commands(get_command(app)):
        own, groups = [], []
        for option in command.params:
            if group := getattr(option, "rich_help_panel", None):
                shared[group].setdefault(option.name, option)
                groups.append(f"[{group}](#{group.lower()}-options)")
            else:
                own.append(option)
        yield f"## {words}\n\n{command.help}\n"
        yield from table(own)
        if groups:
            yield f"`--help` lists which of these it also takes: {', '.join(dict.fromkeys(groups))}.\n"
    for group, options in shared.items():
        yield f"## {group} options\n"
        yield from table(list(options.values()))


def table(options: list[Any]) -> Iterator[str]:
    yield "| Option | Meaning |\n| --- | --- |"
    for option in options:
        is_flag = option.opts[0].startswith("-")
        spellings = [*option.opts, *option.secondary_opts] if is_flag else [option.name.upper()]
        meaning = html.escape(option.help or "").replace("|", "&#124;")
        yield f"| {', '.join(f'`{spelling}`' for spelling in spellings)} | {meaning} |"
    yield ""
