"""Go on with a run or an experiment from its folder alone."""

import ipaddress
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agentpro.api import recipes
from agentpro.api.experiment import Experiment, with_paths
from agentpro.api.options import Options
from agentpro.api.paths import CODE
from agentpro.api.recipes import Recipe
from agentpro.api.running import run_options
from agentpro.api.tables import ResultTable, carry_out
from agentpro.api.tournaments import hold_tournament
from agentpro.core.errors import InputError
from agentpro.core.files import read_json, saved_path
from agentpro.core.text import plain
from agentpro.models.config import read_config
from agentpro.report.tournament import Tournament
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run

_NEVER_FROM_A_RECIPE = ("out", "scheduler")


def resume(
    run: str | Path | Run,
    *,
    trust: bool | Callable[[str], bool] = False,
    progress: bool = False,
    **options: Any,
) -> Run | ResultTable | Tournament:
    """Go on with the run or experiment in a folder, which may have been copied: `agentpro resume`.

    Args:
        run: The folder, or its name under save/.
        trust: Whether the code that is kept in the folder may run, and the servers that it names may be sent
            your keys. A function is given a description of those, and asked.
        progress: Whether to show progress lines.
        options: Any that may differ on a rerun, such as `hands` or `max_calls`.
    """
    folder = run.folder if isinstance(run, Run) else saved_path(run)
    if "out" in options:
        raise InputError("A run goes on in its own folder. To work on a copy, copy the folder first.")
    recipe = _read_recipe(folder, options)
    experiment = with_paths(recipe.experiment, lambda path, _: str(folder / path))
    overrides = {**dict.fromkeys(_NEVER_FROM_A_RECIPE), **options, "out": folder}
    if risks := list(dict.fromkeys(_risks(experiment.overridden(dict.fromkeys(options.keys() - {"model"}))))):
        description = plain(f"To go on, agentpro would {', and '.join(risks)}.")
        if not (trust(description) if callable(trust) else trust):
            raise InputError(f"{description} If you trust the folder, add --yes, or trust=True in Python.")

    monitor = Monitor(progress)
    if recipe.command == "run":
        return carry_out(experiment.overridden(overrides), monitor)
    if recipe.command == "tournament":
        return hold_tournament(replace(experiment, options={**experiment.options, **overrides}), monitor)
    checked = Options.of({**experiment.options, **overrides}, learns=recipe.command == "learn")
    return run_options(experiment.game, checked, monitor)


def _read_recipe(folder: Path, given: Mapping[str, Any]) -> Recipe:
    if not (folder / recipes.FILE).is_file():
        cause = (
            "keeps no recipe. Rerun the command that made it"
            if (folder / "run.db").is_file()
            else "is not a run"
        )
        raise InputError(f"{folder} {cause}.")
    recipe = read_json(folder / recipes.FILE, "recipe", Recipe)
    if missing := [name for name in recipe.objects if name not in given]:
        raise InputError(
            f"The {missing[0]} of {folder} was a Python object, which a folder cannot keep. "
            "Rerun the program that made it."
        )
    if missing := [name for name in recipe.withheld if name not in given]:
        flag = missing[0].replace("_", "-")
        raise InputError(f"The --{flag} of {folder} held a key, so it was not kept. Give it again.")
    return recipe


def _risks(experiment: Experiment) -> Iterator[str]:
    """What a folder from someone else could do, in words."""
    files: list[tuple[str, str]] = []

    def note(path: str, kind: str) -> str:
        files.append((path, kind))
        return path

    with_paths(experiment, note)
    yield from (f"run the code in {Path(path).parent}" for path, kind in files if kind == CODE)

    urls = [given.get("base_url") for given in (experiment.options, *experiment.rows)]
    servers: list[Mapping[str, Any]] = [
        {"base_url": url} for url in [*urls, *experiment.grid.get("base_url", ())]
    ]
    for config in (path for path, kind in files if kind == "config"):
        servers += [{"model": model.spec, **model.settings} for model in read_config(config).values()]
    for server in servers:
        url, variable = server.get("base_url"), server.get("api_key_env")
        if (url or variable) and not _is_this_machine(url):
            yield f"send {variable or 'your key'} to {url or server['model']}"


def _is_this_machine(url: Any) -> bool:
    try:
        host = urlsplit(str(url)).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
