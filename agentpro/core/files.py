"""The files that users write and read: text, JSON, TOML, and the parts named as `path/to/file.py:NAME`."""

import gzip
import importlib
import json
import os
import re
import sys
import tomllib
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from agentpro.core.errors import InputError, StoreError, explain, explained
from agentpro.core.seeds import derive

DATA = Path(__file__).parent.parent / "data"
SAVE = Path("save")
MEGABYTE = 1_000_000

_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY}[ \t]*+\.[ \t]*+){{200}}", re.MULTILINE)

T = TypeVar("T")
MODULE_PREFIX = "_agentpro_file_"


def typed_path(path: str | Path) -> Path:
    """A path as a user typed it. A ~ that names nobody stays as it is."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected a path, not a {type(path).__name__}.")
    if isinstance(path, str) and not path.strip():  # As from an unset shell variable.
        raise InputError("A path is empty. Give it a value, or leave the option out.")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def saved_path(path: str | Path) -> Path:
    """A typed path, or the folder of that name under save/ if only that exists."""
    typed = typed_path(path)
    return SAVE / typed if not typed.exists() and (SAVE / typed).is_dir() else typed


def output_path(path: str | Path) -> Path:
    """A typed path to write to, which may not be one of a run's own files."""
    typed = typed_path(path)
    if typed.name.lower() in ("summary.json", "policy.json") and typed.with_name("run.db").exists():
        raise StoreError(f"Cannot write {typed}: that file belongs to a run.")
    return typed


def read_text(path: str | Path, what: str, limit: int = 10 * MEGABYTE) -> str:
    """The UTF-8 text of a file, which is unpacked first if its name ends in .gz."""
    file = typed_path(path)
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with opener(file, "rt", encoding="utf-8-sig") as stream:
            text = stream.read(limit + 1)
    except UnicodeDecodeError:
        raise InputError(f"The {what} {file} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the {what} {file}: {reason}.") from None
    if len(text) > limit:
        raise InputError(f"The {what} {file} is larger than the limit of {limit // MEGABYTE} MB.")
    if not text.strip():
        raise InputError(f"The {what} {file} is empty.")
    return text


def read_json(path: str | Path, what: str, shape: type[T], limit: int = 10 * MEGABYTE) -> T:
    try:
        return TypeAdapter(shape).validate_json(read_text(path, what, limit))
    except ValidationError as error:
        raise InputError(f"Cannot use the {what} {path}: {explain(error)}.") from None


def read_toml(path: str | Path, what: str) -> dict[str, Any]:
    text = read_text(path, what, MEGABYTE)
    if _DEEP_KEY.search(text):  # tomllib's time grows with the square of a key's dots.
        raise InputError(f"The {what} {path} is not valid TOML: a key is nested too deeply.")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The {what} {path} is not valid TOML: {error}.") from None


def write_text(path: Path, text: str | Iterable[str]) -> None:
    write_bytes(path, (part.encode(errors="replace") for part in ([text] if isinstance(text, str) else text)))


def write_bytes(path: Path, parts: Iterable[bytes]) -> None:
    """Write a whole file or leave the old one as it was."""
    if path.name.lower() == "run.db":
        raise StoreError(f"Cannot write {path}: that name is kept for a run's store.")
    draft = path.parent / f"{path.name}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        direct = path.is_fifo() or path.is_char_device() or path.is_symlink()  # Such as /dev/stdout.
        with (path if direct else draft).open("wb") as stream:
            stream.writelines(parts)
        if not direct:
            draft.replace(path)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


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


def import_root(folder: Path) -> Path:
    """The folder itself or, if it is in a package, the one that holds the outermost package."""
    return import_root(folder.parent) if (folder / "__init__.py").is_file() else folder


def _import_package(folder: Path) -> str:
    """Let a file in `folder` import its neighbours, and return the name of its package, if it is in one."""
    root = import_root(folder)
    sys.path += [str(place) for place in {root, folder} if str(place) not in sys.path]
    package = ".".join(folder.relative_to(root).parts)
    if package:
        importlib.import_module(package)
    return package
