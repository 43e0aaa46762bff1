"""What a user's part looks like from outside: its source and its plain settings.

No reading of Python can find all that a part depends on. So a fingerprint only keeps runs of different
parts in different folders. Stored hands are reused only for a part that declares its own `fingerprint`;
those of any other are played again.
"""

import ast
import inspect
import sysconfig
import textwrap
from collections.abc import Mapping
from enum import Enum
from functools import cache, partial
from hashlib import sha256
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any

from pydantic import BaseModel

from agentpro.core.model import Model

_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = (f"{_PACKAGE}/", *map(sysconfig.get_path, ("stdlib", "purelib")), "<frozen")
_SCALARS = str | bytes | int | float | Enum | PurePath | None
_DEEPEST = 12
_SAMPLED_WEIGHTS = 1024


def digest(text: str) -> str:
    """Eight hex digits that stand for a text."""
    return sha256(text.encode(errors="replace")).hexdigest()[:8]


def fingerprint(part: object) -> str:
    """A digest of the part's source and settings. Comments and docstrings do not count."""
    return digest(repr(_Description().of(part)))


def declares_fingerprint(part: object) -> bool:
    """Whether the part has a `fingerprint`. One that it only inherits says nothing of what it adds."""
    part = getattr(part, "__wrapped__", part)
    is_its_own = "fingerprint" in vars(type(part)) or "fingerprint" in getattr(part, "__dict__", ())
    return is_its_own and bool(getattr(part, "fingerprint", None))


def differ(first: str | None, second: str | None) -> bool:
    """Whether two fingerprints are known to be of different parts.

    Release 0.1 made them in another way, and marked them with a version of Python and a colon.
    """
    if not first or not second:
        return False
    return first.rpartition(":")[0] == second.rpartition(":")[0] and first != second


def models_held_by(part: object) -> list[Model]:
    """The models among a part's settings."""
    description = _Description()
    description.of(part)
    return description.models


@cache
def own_source() -> str:
    """A digest of those of agentpro's files that decide how a hand is played and scored."""
    folders = [_PACKAGE / name for name in ("core", "games", "agents")]
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    files += sorted((_PACKAGE / "data").iterdir())
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


class _Description:
    """Turns a part into plain data, and notes the models that it meets."""

    def __init__(self) -> None:
        self.models: list[Model] = []
        self._seen: dict[int, object] = {}

    def of(self, value: Any, depth: int = 0) -> object:
        if isinstance(value, _SCALARS):
            return value
        if depth > _DEEPEST or id(value) in self._seen:
            return type(value).__name__
        if isinstance(value, set | frozenset):
            return sorted(repr(self.of(item, depth + 1)) for item in value)
        if isinstance(value, tuple | list):
            return [self.of(item, depth + 1) for item in value]
        if isinstance(value, Mapping):
            return [self.of(item, depth + 1) for item in value.items()]
        self._seen[id(value)] = value
        return self.of(self._contents(value), depth + 1)

    def _contents(self, value: Any) -> object:
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if inspect.ismethod(value):
            return value.__func__, value.__self__
        if isinstance(value, FunctionType):
            return _function_contents(value) if _is_users(value) else value.__qualname__
        if isinstance(value, type):
            return value.__name__, _class_contents(value)
        if isinstance(value, Model):
            self.models.append(value)
            return value.name, getattr(value, "fingerprint", None)
        if hasattr(value, "shape") and hasattr(value, "tolist"):
            flat = value.reshape(-1)
            return flat[:: len(flat) // _SAMPLED_WEIGHTS + 1].tolist()
        if callable(getattr(value, "state_dict", None)):
            return value.state_dict()
        if hasattr(value, "__wrapped__"):
            return value.__wrapped__
        if declares_fingerprint(value):
            return type(value), value.fingerprint
        is_a_record = isinstance(value, BaseModel) or hasattr(value, "__dataclass_fields__")
        if is_a_record or _class_contents(type(value)):
            slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
            return type(value), getattr(value, "__dict__", slots)
        # A library's object, such as a client, may hold things that differ in every process.
        name = getattr(value, "label", None) or getattr(value, "name", None)
        return name if isinstance(name, str) else type(value).__name__


def _is_users(function: object) -> bool:
    """Whether it is a function from a file outside Python, its installed packages and agentpro."""
    if not isinstance(function, FunctionType):
        return False
    return not Path(function.__code__.co_filename).as_posix().startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    return tuple(folder.replace("\\", "/") for folder in _LIBRARIES)


def _class_contents(kind: type) -> list[object]:
    """The methods and plain attributes of those of its bases that a user wrote."""
    contents: list[object] = []
    for base in kind.__mro__:
        members = {name: getattr(member, "fget", member) for name, member in vars(base).items()}
        methods = [member for member in members.values() if _is_users(member) and _source(member)]
        if methods:
            public = {name: member for name, member in members.items() if not name.startswith("__")}
            contents += [methods, _settings(public)]
    return contents


def _function_contents(function: FunctionType) -> object:
    """Its source and defaults, and the settings that it takes from around it."""
    around = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            around[name] = cell.cell_contents
        except ValueError:  # Not assigned yet.
            continue
    tree = _source(function)
    names = sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}) if tree else []
    used = _settings({name: around[name] for name in names if name in around and not name.startswith("__")})
    return tree and ast.unparse(tree), function.__defaults__, function.__kwdefaults__, used


def _settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that do not change as a part plays, as a list of results or a cache would."""
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, _SCALARS | tuple | frozenset | partial | FunctionType)
        or (isinstance(value, Model) and not isinstance(value, type))
    }


def _source(function: FunctionType) -> ast.AST | None:
    """Its syntax tree without docstrings. None if Python has kept no source for it."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return tree
