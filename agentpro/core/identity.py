"""What a part is, as plain data, so that a changed part is never answered with an old result.

A user's agent, learner or scorer is known by the code that it runs and the values that this code reads:
attributes, closures and globals. Values that the code itself changes, such as counters, are left out.
A part that sets `fingerprint` is known by that alone, and a model by its name and its `fingerprint`.
"""

import dis
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from enum import Enum
from hashlib import sha256
from itertools import pairwise
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel

from agentpro.core.model import Model

_ENTRY_POINTS = ("act", "strategy", "learn", "score", "with_policy", "__call__")
_LIBRARIES = (str(Path(__file__).parent.parent), *map(sysconfig.get_path, ("stdlib", "purelib")))
_STORES = ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")
_MUTATORS = ("append", "extend", "insert", "add", "update", "setdefault", "pop", "clear", "remove")
_SECRET = re.compile(r"(?i)(^_?|api_?)key$|secret|password")
_DEEPEST = 12
_SAMPLED_WEIGHTS = 1024


def digest(text: str) -> str:
    """Eight hex digits that stand for a text."""
    return sha256(text.encode(errors="replace")).hexdigest()[:8]


def fingerprint(part: object) -> str:
    """A digest that changes with the part's behaviour. Before its colon stands the version of Python."""
    return f"{sys.version_info.major}.{sys.version_info.minor}:{digest(repr(_Survey().describe(part)))}"


def differ(first: str | None, second: str | None) -> bool:
    """Whether two fingerprints are known to be of different parts. Bytecode changes with Python itself."""
    if not first or not second:
        return False
    return first.rpartition(":")[0] == second.rpartition(":")[0] and first != second


def models_held_by(*parts: object) -> list[Model]:
    """Every model that the parts can reach."""
    survey = _Survey(thorough=True)
    survey.describe(parts)
    return survey.models


class _Survey:
    """One walk over a part, and all that it reads. A `thorough` one also looks behind a `fingerprint`."""

    def __init__(self, *, thorough: bool = False) -> None:
        self.models: list[Model] = []
        self._thorough = thorough
        self._seen: dict[int, object] = {}

    def describe(self, value: Any, depth: int = 0) -> object:
        if value is None or isinstance(value, str | bytes | int | float | Enum | PurePath | re.Pattern):
            return value
        if isinstance(value, set | frozenset):
            return sorted(repr(self.describe(item, depth + 1)) for item in value)
        if depth > _DEEPEST or id(value) in self._seen:
            return type(value).__name__
        if isinstance(value, tuple | list):
            return [self.describe(item, depth + 1) for item in value]
        if isinstance(value, Mapping):
            return [self.describe(item, depth + 1) for item in value.items()]
        self._seen[id(value)] = value
        return self._describe_object(value, depth + 1)

    def _describe_object(self, value: Any, depth: int) -> object:
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, FunctionType):
            return self._describe_code([value], None, depth) if _is_users(value) else value.__qualname__
        if inspect.ismethod(value):
            return self.describe([value.__func__, value.__self__], depth)
        if isinstance(value, type):
            return value.__name__, self._describe_code(_users_methods(value), value, depth)
        if isinstance(value, Model):
            self.models.append(value)
            return value.name, getattr(value, "fingerprint", None)
        if hasattr(value, "shape") and hasattr(value, "tolist"):
            flat = value.reshape(-1)
            return flat[:: len(flat) // _SAMPLED_WEIGHTS + 1].tolist()
        if callable(getattr(value, "state_dict", None)):
            return self.describe(value.state_dict(), depth)
        if hasattr(value, "__wrapped__"):
            return self.describe(value.__wrapped__, depth)
        return self._describe_part(value, depth)

    def _describe_part(self, part: Any, depth: int) -> object:
        methods = _users_methods(type(part))
        declared = getattr(part, "fingerprint", None)
        inherited = isinstance(ours := inspect.getattr_static(part, "fingerprint", None), property)
        if declared and not self._thorough and not (inherited and not _is_users(ours.fget)):
            return declared
        if self._thorough and type(part).__module__.startswith("agentpro.agents"):
            self.describe(getattr(part, "__dict__", None), depth)
        if methods:
            entry_points = [method for method in methods if method.__name__ in _ENTRY_POINTS]
            return declared, self._describe_code(entry_points or methods, part, depth)
        if isinstance(part, BaseModel) or (hasattr(part, "__dataclass_fields__") and not declared):
            return self.describe(getattr(part, "__dict__", None), depth)
        name = getattr(part, "label", None) or getattr(part, "name", None)
        return declared or (name if isinstance(name, str) else type(part).__name__)

    def _describe_code(self, functions: list[FunctionType], owner: Any, depth: int) -> object:
        """The functions, the methods of `owner` that they lead to, and the values that all of these read."""
        kind = owner if isinstance(owner, type) else type(owner)
        methods = _users_methods(kind)
        for function in functions:  # The list grows as it is read.
            names = _names(function.__code__)
            functions += [
                method for method in methods if method.__name__ in names and method not in functions
            ]
        values: dict[str, Any] = {}
        for function in functions:
            values |= _values_read(function, owner)
        state = {name for function in functions for name in _changed_names(function.__code__, values)}
        read = {
            name: value
            for name, value in sorted(values.items())
            if (self._thorough and not isinstance(value, list)) or not (name in state or _SECRET.search(name))
        }
        code = [
            (_bytecode(function.__code__), function.__defaults__, function.__kwdefaults__)
            for function in functions
        ]
        return self.describe(code, 0), self.describe(read, depth)


def _is_users(function: Any) -> bool:
    """Whether it is a function that belongs neither to Python, nor to a library, nor to agentpro."""
    if not isinstance(function, FunctionType):
        return False
    return not function.__code__.co_filename.startswith((*_LIBRARIES, "<frozen"))


def _users_methods(kind: type) -> list[FunctionType]:
    members = (member for base in kind.__mro__ for member in vars(base).values())
    functions = (getattr(member, "fget", getattr(member, "__func__", member)) for member in members)
    named = (function for function in functions if _is_users(function))
    return [one for one in named if one.__name__ == "__call__" or not one.__name__.startswith("__")]


def _nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names(code: CodeType) -> set[str]:
    return {name for block in _nested(code) for name in block.co_names}


def _bytecode(code: CodeType) -> list[object]:
    """The instructions, which a new comment or docstring leaves as they are."""
    steps = (step for block in _nested(code) for step in dis.get_instructions(block))
    return [(step.opname, None if isinstance(step.argval, CodeType) else step.argval) for step in steps]


def _values_read(function: FunctionType, owner: Any) -> dict[str, Any]:
    """The globals, closure variables and attributes of `owner` that the function names."""
    names = _names(function.__code__)
    values = {name: function.__globals__[name] for name in names if name in function.__globals__}
    values |= inspect.getclosurevars(function).nonlocals
    for module in [value for value in values.values() if isinstance(value, ModuleType)]:
        if not str(getattr(module, "__file__", _LIBRARIES[0])).startswith(_LIBRARIES):
            values |= {name: vars(module)[name] for name in names if name in vars(module)}
    for name in names if owner is not None else ():
        attribute = inspect.getattr_static(owner, name, None)
        if inspect.ismemberdescriptor(attribute):  # A slot.
            attribute = getattr(owner, name, None)
        if attribute is not None and not name.startswith("__"):
            values[name] = attribute
    values.pop("__class__", None)
    return values


def _changed_names(code: CodeType, values: Mapping[str, Any]) -> Iterator[str]:
    """The names to which the code assigns, and those of the containers that it fills."""
    for block in _nested(code):
        steps = list(dis.get_instructions(block))
        yield from (step.argval for step in steps if step.opname in _STORES)
        for first, second in pairwise(steps):
            if second.opname in ("LOAD_ATTR", "LOAD_METHOD") and second.argval in _MUTATORS:
                yield str(first.argval)
        assigning_lines = {
            step.positions.lineno for step in steps if step.opname == "STORE_SUBSCR" and step.positions
        }
        for step in steps:
            is_container = isinstance(values.get(str(step.argval)), dict | list)
            if is_container and step.positions and step.positions.lineno in assigning_lines:
                yield step.argval
