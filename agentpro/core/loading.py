"""Load a user's game, agent, learner or scorer from `path/to/file.py:NAME`."""

import importlib
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from agentpro.core.errors import InputError, explained
from agentpro.core.files import read_text, typed_path
from agentpro.core.seeds import derive

MODULE_PREFIX = "_agentpro_file_"


def names_a_file(spec: object) -> bool:
    """Whether a spec points into a Python file.

    >>> names_a_file("mine/Agent.PY : Voter"), names_a_file("cot@hf:folder")
    (True, False)
    """
    if not isinstance(spec, str):
        return False
    return any(part.strip().lower().endswith(".py") for part in (spec, spec.rpartition(":")[0]))


def load_from_file(spec: str, kind: str) -> Any:
    """What `file.py:NAME` names. `kind` is what messages call it, such as "agent"."""
    if spec.strip().lower().endswith(".py"):
        raise InputError(f"Name the {kind} after a colon, as in {spec.strip()}:NAME.")
    path, _, name = (part.strip() for part in spec.rpartition(":"))
    code = read_text(path, f"{kind} file")
    with explained(f"Cannot load the {kind} file {path}", InputError):
        module = _run_file(typed_path(path).resolve(), code)
    if not hasattr(module, name):
        raise InputError(f"{path} defines no {name!r}. Name its {kind} after the colon.")
    return getattr(module, name)


def file_text(spec: str, kind: str) -> str:
    """The text of the file that `file.py:NAME` names."""
    return read_text(spec.rpartition(":")[0].strip(), f"{kind} file")


@cache
def _run_file(path: Path, code: str) -> ModuleType:
    """Run the file as it is now, since Python's own caches could give an earlier version of it."""
    module = ModuleType(f"{MODULE_PREFIX}{path.stem}_{derive(str(path)):x}")
    module.__file__ = str(path)
    module.__package__ = _import_package(path.parent)
    sys.modules[module.__name__] = module
    exec(compile(code, path, "exec"), vars(module))
    return module


def _import_package(folder: Path) -> str:
    """Let a file in `folder` import its neighbours, and return the name of its package, if it is in one."""
    root = folder
    while (root / "__init__.py").is_file():
        root = root.parent
    sys.path += [str(place) for place in {root, folder} if str(place) not in sys.path]
    package = ".".join(folder.relative_to(root).parts)
    if package:
        importlib.import_module(package)
    return package
