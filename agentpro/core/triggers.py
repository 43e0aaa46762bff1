"""Triggers: conditions on a game's named features, joined by "and". They are parsed, never executed."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from agentpro.core.errors import InputError
from agentpro.core.records import TRUTHS, Feature, Features

LONGEST = 1000
TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}

_SPELLINGS = {"==": "=", "is": "=", "is not": "!=", "≤": "<=", "≥": ">=", "≠": "!="}
_CONDITION = re.compile(
    r"(?P<name>[^\W\d]\w*+) ?(?P<test>[<>=!]=|[=<>≤≥≠]|is not(?= )|is(?= )) ?"
    r"['\"]?(?:(?P<number>-?[0-9]{1,15}(?:\.[0-9]{1,15})?)|(?P<word>\w[\w -]*+))['\"]?"
)


class Condition(NamedTuple):
    name: str
    test: str
    value: Feature

    def __str__(self) -> str:
        return f"{self.name} {self.test} {_written(self.value)}"


def _written(value: Feature) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):  # Never with an exponent, which a trigger cannot hold.
        return re.sub(r"(?<=\d)0+$", "", f"{value:.6f}")
    return str(value)


Trigger = tuple[Condition, ...]


@lru_cache(maxsize=1024)
def parse(text: str) -> Trigger:
    """
    >>> write(parse("Total>=17  AND soft is No."))
    'total >= 17 and soft = no'
    """
    if len(text) > LONGEST:
        raise InputError(f"a trigger may have at most {LONGEST} characters")
    clean = " ".join(text.lower().split()).strip("`*. ")
    return () if clean == "always" else tuple(_condition(part) for part in clean.split(" and "))


def _condition(text: str) -> Condition:
    if not (match := _CONDITION.fullmatch(text)) or " or " in text:
        raise InputError(f"cannot read {text[:60]!r} as a condition such as 'total >= 17'")
    test = _SPELLINGS.get(match["test"], match["test"])
    if number := match["number"]:
        return Condition(match["name"], test, float(number) if "." in number else int(number))
    if test not in ("=", "!="):
        raise InputError(f"{text[:60]!r} compares by size, so it needs a number")
    word = match["word"].strip().replace(" ", "_")
    return Condition(match["name"], test, TRUTHS.get(word, word))


def write(trigger: Iterable[Condition]) -> str:
    return " and ".join(map(str, trigger)) or "always"


def tightened(trigger: Trigger) -> Trigger:
    """The same trigger, less the conditions that others imply, with each feature's together."""
    kept: list[Condition] = []
    for name in dict.fromkeys(condition.name for condition in trigger):
        own = list(dict.fromkeys(condition for condition in trigger if condition.name == name))
        lows: list[Any] = [condition for condition in own if condition.test in (">", ">=")]
        highs: list[Any] = [condition for condition in own if condition.test in ("<", "<=")]
        bounds = sorted(lows, key=lambda c: (c.value, c.test == ">"))[-1:]
        bounds += sorted(highs, key=lambda c: (c.value, c.test == "<="))[:1]
        if [c.test for c in bounds] == [">=", "<="] and bounds[0].value == bounds[1].value:
            bounds = [bounds[0]._replace(test="=")]
        kept += [c for c in own if c.test == "="] or bounds + [c for c in own if c.test == "!="]
    return tuple(kept)


def check(trigger: Trigger, sample: Features, words: Mapping[str, Sequence[str]] | None = None) -> None:
    """Refuse a feature that the game lacks, a value of the wrong kind, or a word not among its `words`."""
    for condition in trigger:
        if condition.name not in sample:
            features = ", ".join(sample) or "none"
            raise InputError(f"{condition.name!r} is not a feature; the game has: {features}")
        if (kind := _kind(sample[condition.name])) != _kind(condition.value):
            raise InputError(f"in '{condition}', {condition.name} needs {kind}")
        if (known := (words or {}).get(condition.name)) and condition.value not in known:
            raise InputError(f"in '{condition}', {condition.name} is one of: {', '.join(known)}")


def _kind(value: Feature) -> str:
    return "yes or no" if isinstance(value, bool) else "a word" if isinstance(value, str) else "a number"


def matches(trigger: Trigger, features: Features) -> bool:
    for name, test, value in trigger:  # noqa: SIM110 (rollouts run this millions of times)
        if not TESTS[test](features[name], value):
            return False
    return True
