"""recipe.json: the spec of a run or an experiment, with copies of the files that they name."""

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import tomlkit

from agentpro.agents.prompts import Prompts
from agentpro.api.experiment import CODE, Experiment, with_paths
from agentpro.core.errors import StoreError
from agentpro.core.files import import_root, saved_path, write_json
from agentpro.core.policy import Plain, Policy
from agentpro.experiments.job import Job
from agentpro.models.config import read_config
from agentpro.models.secrets import body_secrets, url_secrets
from agentpro.models.settings import canonical_body
from agentpro.storage.store import writing

FILE = "recipe.json"
INPUTS = "inputs"

Kind = Literal["play", "learn", "run", "tournament"]

_OF_THIS_MACHINE = ("out", "scheduler", "workers", "device")
_SHORTEST_KEY = 8


class Recipe(Plain):
    """How a folder's contents were made. Its paths are relative to that folder.

    Attributes:
        experiment: For `play` and `learn`, only its game and options count.
        withheld: The options that held a key, and so must be given again.
        objects: The options that were Python objects, which cannot be kept.
    """

    format: Literal[1, 2]
    command: Kind
    experiment: Experiment
    withheld: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()


def keep_spec(job: Job) -> None:
    """Write the job's recipe, unless its folder holds another run or is being written."""
    spec = job.spec
    if (job.folder / "run.db").exists():
        with writing(job.folder, check=False) as store:
            store.check(job.identity)
    command: Kind = "learn" if spec.learning else "play"
    method = {"method": spec.learning.method} if spec.learning else {}
    keep_recipe(command, Experiment(command, spec.game, method | spec.options), job.folder)


def keep_recipe(command: Kind, experiment: Experiment, folder: Path) -> None:
    """Write the recipe in the folder, and copy the files that it names to inputs/."""
    keeper = _Keeper(folder)
    try:
        kept = vars(with_paths(experiment, keeper.copy).mapped(keeper.plain))
    except OSError as error:
        raise StoreError(f"Cannot copy {error.filename} to {folder / INPUTS}: {error.strerror}.") from None
    unkept = {"withheld": sorted(keeper.withheld), "objects": sorted(keeper.objects)}
    write_json(folder / FILE, {"format": 2, "command": command, "experiment": kept, **unkept})


@dataclass
class _Keeper:
    """Copies files into a folder, and notes what cannot be kept there."""

    folder: Path
    withheld: set[str] = field(default_factory=set)
    objects: set[str] = field(default_factory=set)

    def copy(self, given: str, kind: str) -> str:
        """Copy a file, and return its new path within the folder."""
        source = saved_path(given).resolve()
        if kind == "config":
            return self._copy_config(source)
        if kind == CODE:
            root = import_root(source.parent)
            files = {source, *_imported_from(root), *_imported_from(source.parent)}
            contents = {file.relative_to(root): file.read_bytes() for file in files}
            return self._store(contents, source.relative_to(root))
        file = source / "policy.json" if source.is_dir() else source  # A run's folder stands for its policy.
        return self._store({file.relative_to(source.parent): file.read_bytes()}, Path(source.name))

    def plain(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the options that can be kept, as JSON."""
        kept = {}
        for name, value in options.items():
            if name in _OF_THIS_MACHINE or value is None or (name == "config" and name in self.withheld):
                continue
            if _holds_a_key(name, value):
                self.withheld.add(name)
            elif isinstance(value, Policy):
                kept[name] = self._store({Path("policy.json"): value.model_dump_json(indent=2).encode()})
            elif isinstance(value, Prompts):
                kept[name] = self._store({Path("prompts.toml"): value.as_toml().encode()})
            else:
                kept[name] = json.loads(json.dumps(value, default=partial(self._refuse, name)))
        return kept

    def _refuse(self, name: str, part: object) -> object:
        if isinstance(part, range):
            return list(part)
        if isinstance(part, Path):
            return str(part)
        self.objects.add(name)
        return None

    def _copy_config(self, source: Path) -> str:
        """Copy the models' settings, but no comment, which might hold a key. If a setting does, copy none."""
        models = {name: {"model": one.spec, **one.settings} for name, one in read_config(source).items()}
        if any(_holds_a_key(*setting) for model in models.values() for setting in model.items()):
            self.withheld.add("config")
            return str(source)
        return self._store({Path("models.toml"): tomlkit.dumps({"models": models}).encode()})

    def _store(self, files: Mapping[Path, bytes], main: Path | None = None) -> str:
        """Gives the path of the `main` or only file. Their folder is named for them, so none is replaced."""
        home = Path(INPUTS, sha256(b"".join(files[name] for name in sorted(files))).hexdigest()[:8])
        for name, content in files.items():
            target = self.folder / home / name
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.is_file() or target.read_bytes() != content:
                target.write_bytes(content)
        return (home / (main or min(files))).as_posix()


def _holds_a_key(name: str, value: Any) -> bool:
    if name == "extra_body":
        return bool(body_secrets(canonical_body(value)))
    if name != "base_url":
        return False
    secrets = url_secrets(value, parse_qsl(urlsplit(value).query), "")
    return "@" in value or any(len(secret) >= _SHORTEST_KEY for secret in secrets)


def _imported_from(folder: Path) -> Iterator[Path]:
    """The files that have been imported from the folder, such as the neighbours of a user's part."""
    for name, module in list(sys.modules.items()):
        place = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if place and str(place).startswith(str(folder)) and name.partition(".")[0] != "agentpro":
            stem = folder.joinpath(*name.split("."))
            if Path(place) in (stem.with_suffix(".py"), stem / "__init__.py"):
                yield Path(place)
