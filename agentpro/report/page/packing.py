"""Serialize data for the page: as JSON, within a size, and with one copy of each value that repeats."""

import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from agentpro.learners.lab import as_json

Json = dict[str, Any]
"""Data for the page's scripts. `packed` converts any dataclass or array in it."""

LONGEST_TEXT = 20_000


@dataclass
class HandLink:
    """A hand that the page should be able to replay and, if one is meant, the decision in it."""

    hand: str
    step: int | None = None


class Pool:
    """Interned values, such as prompts: each is kept once, and referred to by its number."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._numbers: dict[Hashable, int] = {}

    def number(self, value: Hashable, stored_as: Any = None) -> int:
        """The value's number. If it is new, it is kept, or else `stored_as` in its place."""
        if value not in self._numbers:
            self._numbers[value] = len(self.values)
            self.values.append(value if stored_as is None else stored_as)
        return self._numbers[value]

    def keep_first(self, count: int) -> None:
        """Forget the values that came after those."""
        while len(self.values) > count:
            self.values.pop()
            self._numbers.popitem()


def packed(record: Any) -> Any:
    """A record as JSON, with any endless text cut short."""
    return as_json(record, LONGEST_TEXT)


def page_size(value: Any) -> int:
    """Bytes in the page, where each character that HTML could misread takes six."""
    text = json.dumps(value)
    return len(text) + 5 * sum(map(text.count, "<>&'"))


def cited(value: Any, *keys: str, under: str = "") -> Iterator[str]:
    """Every text in some JSON that stands under one of those keys, alone or in a list.

    >>> list(cited([{"hand": "after/3"}, {"sources": ["pool/1"], "text": "Hit."}], "hand", "sources"))
    ['after/3', 'pool/1']
    """
    if isinstance(value, dict):
        for name, part in value.items():
            yield from cited(part, *keys, under=name)
    elif isinstance(value, list):
        for part in value:
            yield from cited(part, *keys, under=under)
    elif isinstance(value, str) and under in keys:
        yield value


def interleaved(lists: Sequence[Sequence[str]]) -> list[str]:
    """Items from each list in turn, so that all are served alike when room runs out.

    >>> interleaved([["a", "b", "c"], ["x", "a"]])
    ['a', 'x', 'b', 'c']
    """
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists)))))
