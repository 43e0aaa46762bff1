"""The values in an env's states and actions, put into words."""

from collections.abc import Iterator, Mapping
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np
from rlcard.games.base import Card

from agentpro.games.cards import FROM_RLCARD, WORDS

_LONGEST_READABLE_ROW = 16  # More numbers than this in one fact are a network's input, not a description.


def readable(value: Any) -> str:
    """A value from a raw observation, in words.

    >>> readable({"my_hand": ["HT", "SA"], "chips": np.array([1, 2]), "board": []})
    'my hand: ten of hearts, ace of spades; chips: 1, 2; board: none'
    >>> readable([{"a": 1, "b": {"c": 2, "d": 3}}, {"a": 4}])
    '(a: 1; b: (c: 2; d: 3)), (a: 4)'
    """
    if isinstance(value, Card):
        value = value.get_index()
    if isinstance(value, Enum):
        return value.name.lower().replace("_", " ")
    if isinstance(value, str):
        return WORDS[FROM_RLCARD[value]] if value in FROM_RLCARD else value or "none"
    if isinstance(value, Mapping):
        entries = (f"{str(key).replace('_', ' ')}: {_part(item, Mapping)}" for key, item in value.items())
        return "; ".join(entries) or "none"
    if isinstance(value, np.ndarray):
        return readable(value.tolist())
    if isinstance(value, set | frozenset):
        return readable(sorted(readable(item) for item in value))
    if isinstance(value, list | tuple):
        return ", ".join(_part(item, (list, tuple, Mapping, set, np.ndarray)) for item in value) or "none"
    if value is None:
        return "none"
    # An object's default text holds its address, which would make every prompt a new one.
    plain = all(getattr(type(value), name) is getattr(object, name) for name in ("__str__", "__repr__"))
    return f"({readable(_attributes(value))})" if plain else str(value)


def _part(value: Any, bracketed: Any) -> str:
    """One item of a collection, in brackets if it is of a kind that would run into its neighbours."""
    return f"({readable(value)})" if isinstance(value, bracketed) else readable(value)


def _attributes(value: Any) -> dict[str, Any]:
    if hasattr(value, "__dict__"):
        return vars(value)
    return {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}


def leaves(value: Any) -> Iterator[Any]:
    """The single values in a value, however deep they lie.

    >>> list(leaves({"hand": ["S4", "H9"], "chips": np.array([[1], [2]])}))
    ['S4', 'H9', 1, 2]
    """
    if isinstance(value, np.ndarray):
        yield from value.ravel().tolist()
    elif isinstance(value, Mapping | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value


def is_vector(value: Any) -> bool:
    """Whether a value is a long row of numbers, from which a reader can tell nothing."""
    found = list(leaves(value))
    return len(found) > _LONGEST_READABLE_ROW and all(isinstance(leaf, Number) for leaf in found)
