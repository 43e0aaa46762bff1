"""Go on with a run or an experiment from its folder alone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentpro.api import recipes
from agentpro.api.experiment import CODE, Experiment, with_paths
from agentpro.api.experimenting import ExperimentResult, run_cells
from agentpro.api.grid import learner_options
from agentpro.api.recipes import Recipe
from agentpro.api.running import run_spec
from agentpro.api.tournaments import hold_tournament
from agentpro.core.errors import InputError
from agentpro.core.files import names_a_file, read_json, saved_path
from agentpro.core.text import plain
from agentpro.experiments.spec import RunSpec
from agentpro.models.config import read_config
from agentpro.models.providers import is_loopback
from agentpro.report.tournament import Tournament
from agentpro.runtime.monitor import Monitor
from agentpro.storage.identity import SERVER
from agentpro.storage.runs import Run, nested_runs
from agentpro.storage.store import stored_identity, writing

_NEVER_FROM_A_RECIPE = ("out", "scheduler")


def resume(
    run: str | Path | Run,
    *,
    trust: bool | Callable[[str], bool] = False,
    progress: bool = False,
    **options: Any,
) -> Run | ExperimentResult | Tournament:
    """Go on with the run or experiment in a folder, which may have been copied: `agentpro resume`.

    Args:
        run: The folder, or its name under save/.
        trust: Whether the code that is kept in the folder may run, and the servers that it names may be sent
            your keys. A function is given a description of those, and asked.
        progress: Whether to show progress lines.
        options: Any that may differ on a rerun, such as `hands` or `max_calls`. A `base_url` or a
            `config` says that the same models have moved to those addresses.
    """
    folder = run.folder if isinstance(run, Run) else saved_path(run)
    if "out" in options:
        raise InputError("A run goes on in its own folder. To work on a copy, copy the folder first.")
    recipe = _read_recipe(folder, options)
    experiment = with_paths(recipe.experiment, lambda path, _: str(folder / path))
    overrides = {**dict.fromkeys(_NEVER_FROM_A_RECIPE), **options, "out": folder}
    as_kept = experiment.overridden(dict.fromkeys(options.keys() - {"model"}))
    if risks := list(dict.fromkeys(_risks(as_kept))):
        description = plain(f"To go on, agentpro would {', and '.join(risks)}.")
        if not (trust(description) if callable(trust) else trust):
            raise InputError(f"{description} If you trust the folder, add --yes, or trust=True in Python.")

    if options.get("base_url") or options.get("config"):
        _forget_addresses(folder)
    monitor = Monitor(progress)
    if recipe.command == "run":
        return run_cells(experiment.overridden(overrides), monitor)
    if recipe.command == "tournament":
        return hold_tournament(replace(experiment, options={**experiment.options, **overrides}), monitor)
    if recipe.command == "learn":
        experiment = replace(experiment, options=_learner_as_begun(experiment.options, folder))
    options = {**experiment.options, **overrides}
    return run_spec(RunSpec(experiment.game, options, learns=recipe.command == "learn"), monitor)


def _forget_addresses(folder: Path) -> None:
    """The user says that the servers have moved, so each run takes the address that it is next given."""
    for run in filter(stored_identity, [folder, *nested_runs(folder)]):
        with writing(run, check=False) as store:
            known = (store.get("fingerprints") or {}).items()
            store.put("fingerprints", {name: value for name, value in known if not name.startswith(SERVER)})


def _learner_as_begun(options: Mapping[str, Any], folder: Path) -> Mapping[str, Any]:
    """The options, with a built-in learner's defaults as the run stored them, since they may have changed."""
    stored = stored_identity(folder)
    if not stored or names_a_file(options["method"]):
        return options
    settings, names = stored.settings, ["train_deals", *learner_options(options["method"])]
    as_begun = {name: settings[name] for name in names if name in settings} | dict(options)
    if settings["method"].endswith("+tally") and not settings.get("reflect_on"):
        del as_begun["method"]  # Only where no method is named is a tally shown unasked.
    return as_begun


def _read_recipe(folder: Path, given: Mapping[str, Any]) -> Recipe:
    if not (folder / recipes.FILE).is_file():
        if (folder / "run.db").is_file():
            raise InputError(f"{folder} keeps no recipe. Rerun the command that made it.")
        raise InputError(f"{folder} is not a run.")
    recipe = read_json(folder / recipes.FILE, "recipe", Recipe)
    if recipe.format == 1:
        raise InputError(f"{folder} can be read, but not resumed: its options and prompts are those of 0.1.")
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

    urls = [given.get("base_url") for given in (experiment.options, *experiment.rows, *experiment.games)]
    urls += experiment.grid.get("base_url", ())
    servers = [{"base_url": url} for url in urls]
    for config in (path for path, kind in files if kind == "config"):
        servers += [{"model": model.spec, **model.settings} for model in read_config(config).values()]
    for server in servers:
        url, variable = server.get("base_url"), server.get("api_key_env")
        if (url or variable) and not is_loopback(url):
            yield f"send {variable or 'your key'} to {url or server['model']}"
