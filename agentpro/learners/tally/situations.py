"""Leaf decisions into situations, by a regression tree on the actions' advantages.

An advantage is an action's value less the mean of all the legal ones. So the tree splits where the choice
differs, and not where only the pot does. Each set of legal actions has a tree of its own.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agentpro.core.triggers import Condition, Trigger, tightened
from agentpro.learners.tally.values import Sample

_FEWEST_IN_A_SITUATION = 8
_MOST_SPLITS_IN_A_ROW = 8
_LEAST_F_RATIO = 3.0  # A split must explain this many times the variance of one sample.
_MOST_THRESHOLDS = 32
_DIGITS = 6  # Sums differ in their last digits between processors, and a replay must find the same tree.


class Leaf(NamedTuple):
    """The samples of one situation. `depth` is the number of splits that led to it."""

    legal: tuple[str, ...]
    trigger: Trigger
    depth: int
    samples: list[Sample]


class _Split(NamedTuple):
    """A condition, its opposite, and by sample, whether the first holds."""

    condition: Condition
    opposite: Condition
    holds: np.ndarray


@dataclass
class _Branch:
    """A part of the samples. `worth` is what its best single action wins, summed over them."""

    path: Trigger
    rows: np.ndarray
    worth: float
    children: tuple["_Branch", ...] = ()


def find_situations(samples: Sequence[Sample], most: int) -> list[Leaf]:
    """At most that many situations, or one for each set of legal actions. The widest choices come first."""
    if not samples:
        return []
    by_choice: dict[tuple[str, ...], list[Sample]] = defaultdict(list)
    for sample in samples:
        by_choice[tuple(sample.values)].append(sample)
    choices = sorted(by_choice, key=lambda legal: (-len(legal), -len(by_choice[legal]), legal))
    trees = {legal: _grow_tree(by_choice[legal]) for legal in choices}

    price = 10**-_DIGITS
    while sum(len(_pruned(tree, price)[0]) for tree in trees.values()) > max(most, len(trees)):
        price *= 1.2

    marks = _marks(samples)
    leaves = []
    for legal in choices:
        for end in _pruned(trees[legal], price)[0]:
            own = [by_choice[legal][row] for row in end.rows]
            leaves.append(Leaf(legal, tightened(marks[legal] + end.path), len(end.path), own))
    return leaves


def _splits(samples: Sequence[Sample]) -> Iterator[_Split]:
    """Every way to split the samples by one feature that they all have."""
    for name in samples[0].features:
        if not all(name in sample.features for sample in samples):
            continue
        column = [sample.features[name] for sample in samples]
        if all(isinstance(value, bool) for value in column):
            yield _Split(Condition(name, "=", True), Condition(name, "=", False), np.array(column))
        elif any(isinstance(value, str) for value in column):
            for word in sorted({value for value in column if isinstance(value, str)}):
                holds = np.array([value == word for value in column])
                yield _Split(Condition(name, "=", word), Condition(name, "!=", word), holds)
        elif np.isfinite(numbers := np.array(column)).all():
            yield from _numeric_splits(name, numbers)


def _numeric_splits(name: str, numbers: np.ndarray) -> Iterator[_Split]:
    thresholds = np.unique(numbers)
    if len(thresholds) > _MOST_THRESHOLDS:
        thresholds = np.unique(np.quantile(numbers, np.linspace(0, 1, 21), method="lower"))
    is_whole = numbers.dtype.kind == "i"
    for threshold in thresholds[:-1].round(_DIGITS).tolist():
        above = Condition(name, ">=", threshold + 1) if is_whole else Condition(name, ">", threshold)
        yield _Split(Condition(name, "<=", threshold), above, numbers <= threshold)


def _grow_tree(samples: Sequence[Sample]) -> _Branch:
    splits = list(_splits(samples))
    values = np.array([list(sample.values.values()) for sample in samples])
    advantages = values - values.mean(axis=1, keepdims=True)
    sides = np.array([split.holds for split in splits], dtype=float).reshape(len(splits), len(samples))
    fewest = max(_FEWEST_IN_A_SITUATION, math.sqrt(len(samples)) / 2)

    def grow(path: Trigger, rows: np.ndarray) -> _Branch:
        node = _Branch(path, rows, round(float(advantages[rows].sum(axis=0).max()), _DIGITS))
        best = _best_split(advantages[rows], sides[:, rows], fewest)
        if best is not None and len(path) < _MOST_SPLITS_IN_A_ROW:
            condition, opposite, holds = splits[best]
            inside, outside = rows[holds[rows]], rows[~holds[rows]]
            node.children = grow((*path, condition), inside), grow((*path, opposite), outside)
        return node

    return grow((), np.arange(len(samples)))


def _best_split(advantages: np.ndarray, sides: np.ndarray, fewest: float) -> int | None:
    """The split that explains the most variance and leaves `fewest` a side. `sides` has a row for each."""
    size, inside = len(advantages), sides.sum(axis=1)
    allowed = np.minimum(inside, size - inside) >= fewest
    deviations = advantages - advantages.mean(axis=0)
    variance = (deviations**2).sum() / size
    if not allowed.any() or variance < 10**-_DIGITS:
        return None
    explained = ((sides @ deviations) ** 2).sum(axis=1) * size / np.maximum(inside * (size - inside), 1)
    f_ratios = (explained * allowed / variance).round(_DIGITS)
    return int(f_ratios.argmax()) if f_ratios.max() >= _LEAST_F_RATIO else None


def _pruned(node: _Branch, price: float) -> tuple[list[_Branch], float]:
    """Cost-complexity pruning: the leaves that win the most if a split costs `price`, and their worth."""
    if node.children:
        (first, first_worth), (second, second_worth) = (_pruned(child, price) for child in node.children)
        if (worth := first_worth + second_worth - price) > node.worth + 10 ** (2 - _DIGITS):
            return first + second, worth
    return [node], node.worth


def _marks(samples: Sequence[Sample]) -> dict[tuple[str, ...], Trigger]:
    """By set of legal actions, a condition such as `to_call <= 0` that tells it from others, if one does.

    With it, a rule stays right when a model copies it without its list of legal actions.
    """
    choices = sorted({tuple(sample.values) for sample in samples})
    kinds = np.array([choices.index(tuple(sample.values)) for sample in samples])
    sizes = np.bincount(kinds)
    for condition, opposite, holds in _splits(samples):
        inside = np.bincount(kinds, weights=holds)
        if ((inside == 0) | (inside == sizes)).all() and 0 < inside.sum() < len(samples):
            return {legal: (condition if inside[kind] else opposite,) for kind, legal in enumerate(choices)}
    return dict.fromkeys(choices, ())
