"""Find triggers in evidence with a decision tree."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from agentpro.core.triggers import Condition, Trigger
from agentpro.learners.grounded.evidence import Evidence, Rule

_FEWEST_ROWS = 16


def mine(evidence: Evidence, where: np.ndarray, most: int) -> list[Rule]:
    """Up to `most` rules that split those decisions by their best action, narrowest first."""
    from sklearn.tree import DecisionTreeClassifier

    values = evidence.values[where]
    # Each action stands once for each decision, weighted by what it earned over the worst. So a leaf's
    # heaviest class is the action that earns most there, and near ties hardly steer the splits.
    weights = np.nan_to_num(values - np.nanmin(values, axis=1, keepdims=True))
    rows, actions = weights.nonzero()
    if len(rows) < _FEWEST_ROWS:
        return []
    inputs = list(_inputs(evidence))
    table = np.column_stack([column[where] for _, _, column in inputs]).astype(np.float32)
    model = DecisionTreeClassifier(max_leaf_nodes=max(2, most), min_samples_leaf=_FEWEST_ROWS, random_state=0)
    tree = model.fit(table[rows], actions, sample_weight=weights[rows, actions]).tree_

    def leaves(node: int, path: Trigger) -> list[tuple[int, Rule]]:
        own = Rule(tightened(path), evidence.actions[model.classes_[tree.value[node].argmax()]])
        if tree.children_left[node] < 0:
            return [(tree.n_node_samples[node], own)]
        name, word, column = inputs[tree.feature[node]]
        low, high = _split(name, word, column, tree.threshold[node])
        below = leaves(tree.children_left[node], (*path, low)) + leaves(
            tree.children_right[node], (*path, high)
        )
        return (
            below
            if any(rule.action != own.action for _, rule in below)
            else [(tree.n_node_samples[node], own)]
        )

    return [rule for _, rule in sorted(leaves(0, ()), key=lambda leaf: leaf[0])]


def _inputs(evidence: Evidence) -> Iterator[tuple[str, str | None, np.ndarray]]:
    """Each feature as a number; one whose values are words, as a yes or no for each word."""
    for name, column in evidence.columns.items():
        if column.dtype.kind == "U":
            yield from ((name, word, column == word) for word in np.unique(column).tolist())
        else:
            yield name, None, column


def _split(name: str, word: str | None, column: np.ndarray, threshold: Any) -> tuple[Condition, Condition]:
    if word is not None:
        return Condition(name, "!=", word), Condition(name, "=", word)
    if column.dtype == bool:
        return Condition(name, "=", False), Condition(name, "=", True)
    if column.dtype.kind == "i":
        return Condition(name, "<=", math.floor(threshold)), Condition(name, ">=", math.floor(threshold) + 1)
    return Condition(name, "<=", round(float(threshold), 4)), Condition(name, ">", round(float(threshold), 4))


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
