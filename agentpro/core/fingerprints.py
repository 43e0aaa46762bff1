"""Fingerprints: digests of the source and plain settings of a user's agent, learner, scorer or model.

No reading of Python can find all that a part depends on. So stored hands are reused only for a part that
declares its own `fingerprint`; those of any other are played again.
"""

import ast
import dis
import inspect
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum
from functools import cache, partial
from hashlib import sha256
from pathlib import Path, PurePath
from types import CodeType, FunctionType
from typing import Any

from pydantic import BaseModel

from agentpro.core.model import Model, traits_of

_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = (str(_PACKAGE), *map(sysconfig.get_path, ("stdlib", "purelib")))
_SCALARS = str | bytes | int | float | Enum | PurePath | None
_DEEPEST = 12
_SAMPLED_WEIGHTS = 1024

_before_playing: dict[str, str] = {}
"""For the digest of a part that changed itself in a run, such as by counting its calls, the earlier one."""


def digest(text: str) -> str:
    """Eight hex digits that stand for a text."""
    return sha256(text.encode(errors="replace")).hexdigest()[:8]


def fingerprint(part: object) -> str:
    """A digest of the part's source and settings. Comments and docstrings do not count."""
    now = _digest_now(part)
    return _before_playing.get(now, now)


def model_fingerprint(model: Model) -> str | None:
    """A digest of the `fingerprint` that a model declares, or else of its source and settings."""
    if hasattr(model, "fingerprint"):
        return model.fingerprint and digest(str(model.fingerprint))
    return fingerprint(model)


@contextmanager
def keeping_fingerprint(part: object) -> Iterator[None]:
    """What a part changes in itself within the block is state, and so leaves its fingerprint as it was."""
    before = fingerprint(part)
    try:
        yield
    finally:
        _before_playing[_digest_now(part)] = before


def _digest_now(part: object) -> str:
    return digest(repr(_Description(of_a_model=isinstance(part, Model)).of(part)))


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
    folders = "core", "games", "agents", "playbooks", "forecasts", "matches", "exploitability"
    files = sorted(file for folder in folders for file in (_PACKAGE / folder).rglob("*.py"))
    files += [_PACKAGE / "models" / "fields.py", *sorted((_PACKAGE / "data").iterdir())]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


class _Description:
    """Turns a part into plain data, and notes the models that it meets.

    A model's stored replies are never checked by playing again, so its description also looks into the
    models that it holds, and into the lists and dicts that its code names.
    """

    def __init__(self, *, of_a_model: bool = False) -> None:
        self._of_a_model = of_a_model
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
            return self._function(value) if _is_users(value) else value.__qualname__
        if isinstance(value, type):
            return value.__name__, self._class(value)
        if isinstance(value, Model):
            self.models.append(value)
            return self._model(value)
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
        if is_a_record or self._class(type(value)):
            return type(value), _attributes(value)
        # A library's object, such as a client, may hold things that differ in every process.
        name = getattr(value, "label", None) or getattr(value, "name", None)
        return name if isinstance(name, str) else type(value).__name__

    def _model(self, model: Model) -> object:
        if not self._of_a_model:
            return model.name, getattr(model, "fingerprint", None)
        if address := traits_of(model).address:
            return model.name, address
        if hasattr(model, "fingerprint"):
            return model.name, model.fingerprint
        if hasattr(model, "__wrapped__"):
            return model.name, model.__wrapped__
        settings = {name: value for name, value in _attributes(model).items() if name != "prices"}
        return type(model), settings

    def _class(self, kind: type) -> list[object]:
        """The methods and plain attributes of those of its bases that a user wrote."""
        contents: list[object] = []
        for base in kind.__mro__:
            members = {name: getattr(member, "fget", member) for name, member in vars(base).items()}
            if methods := [member for member in members.values() if _is_users(member) and _source(member)]:
                contents += [methods, self._settings(members)]
        return contents

    def _function(self, function: FunctionType) -> object:
        """Its source and defaults, and the settings that it takes from globals and from its closure."""
        names = _global_names(function.__code__) & function.__globals__.keys()
        around = {name: function.__globals__[name] for name in names}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # Not assigned yet.
                around[name] = cell.cell_contents
        used = self._settings({name: around[name] for name in sorted(around)})
        return _source(function), function.__defaults__, function.__kwdefaults__, used

    def _settings(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in values.items()
            if not name.startswith("__")
            and (
                isinstance(value, _SCALARS | tuple | frozenset | partial | FunctionType)
                or (isinstance(value, list | dict) and self._of_a_model)
                or (isinstance(value, Model) and not isinstance(value, type))
            )
        }


def _attributes(value: object) -> dict[str, Any]:
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return getattr(value, "__dict__", slots)


def _is_users(function: object) -> bool:
    """Whether it is a function from a file outside Python, its installed packages and agentpro."""
    if not isinstance(function, FunctionType):
        return False
    file = function.__code__.co_filename
    return not file.startswith("<frozen") and not any(Path(file).is_relative_to(one) for one in _LIBRARIES)


def _global_names(code: CodeType) -> set[str]:
    """The globals that the code reads, with those that its inner functions read."""
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return names.union(*(_global_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _source(function: FunctionType) -> str | None:
    """Its source without comments and docstrings. None if Python has kept no source for it."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)
