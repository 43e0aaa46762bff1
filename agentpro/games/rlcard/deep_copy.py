"""`copy.deepcopy`, with short cuts for what envs are made of: lists, dicts, tuples and plain objects."""

from copy import deepcopy
from copyreg import dispatch_table
from functools import cache
from operator import is_
from typing import Any

_IMMUTABLE = frozenset({type(None), bool, int, float, str, bytes})
_HOOKS = (
    *("__new__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"),
    *("__getnewargs__", "__getnewargs_ex__", "__getattr__", "__slots__"),
)


def deep_copy(original: Any, copies: dict[int, Any]) -> Any:
    """What `deepcopy(original, copies)` gives. `copies` holds the copies so far, by their originals' ids."""
    kind: type = type(original)
    if kind in _IMMUTABLE:
        return original
    if id(original) in copies:
        return copies[id(original)]
    if kind is list:
        twin: Any = []
        copies[id(original)] = twin
        twin += _copied_items(original, copies)
    elif kind is dict:
        twin = copies[id(original)] = {}
        _fill(twin, original, copies)
    elif kind is tuple:
        items = _copied_items(original, copies)
        twin = original if all(map(is_, items, original)) else tuple(items)
        twin = copies.setdefault(id(original), twin)  # One of its items may hold it, and so have copied it.
    elif _is_plain(kind):
        twin = copies[id(original)] = object.__new__(kind)
        _fill(twin.__dict__, original.__dict__, copies)
    else:
        twin = deepcopy(original, copies)
    return twin


def _copied_items(items: Any, copies: dict[int, Any]) -> list[Any]:
    return [item if type(item) in _IMMUTABLE else deep_copy(item, copies) for item in items]


def _fill(twin: dict[Any, Any], original: dict[Any, Any], copies: dict[int, Any]) -> None:
    for key, value in original.items():
        copied_key = key if type(key) in _IMMUTABLE else deep_copy(key, copies)
        twin[copied_key] = value if type(value) in _IMMUTABLE else deep_copy(value, copies)


@cache
def _is_plain(kind: type) -> bool:
    """Whether an instance is no more than its `__dict__`, and has no say in how it is copied."""
    usual = all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in _HOOKS)
    return usual and bool(kind.__dictoffset__) and kind not in dispatch_table
