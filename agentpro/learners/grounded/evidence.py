"""Measured decisions as columns, so that a whole playbook can be scored in a moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentpro.core import stats
from agentpro.core.policy import Estimate
from agentpro.core.triggers import TESTS, Condition, Trigger
from agentpro.learners.simulator import Measured


@dataclass(frozen=True)
class Rule:
    """A lesson in the making."""

    trigger: Trigger
    action: str
    author: str = "mined"
    reason: str = ""
    sources: tuple[str, ...] = ()


class Evidence:
    """A set of measured decisions, against which rules are scored."""

    def __init__(self, decisions: Sequence[Measured]) -> None:
        self.decisions = decisions
        self.actions = sorted({action for decision in decisions for action in decision.values})
        self.columns = {
            name: np.array([d.features[name] for d in decisions]) for name in decisions[0].features
        }
        self.values = np.array([[d.values.get(action, np.nan) for action in self.actions] for d in decisions])
        self.advantages = self.values - np.nanmean(self.values, axis=1, keepdims=True)
        self._hands = np.unique([decision.hand for decision in decisions], return_inverse=True)[1]
        self._holds: dict[Condition, np.ndarray] = {}
        self._applies: dict[tuple[Trigger, str], np.ndarray] = {}

    def advantage(self, action: str) -> np.ndarray:
        """What the action earned over the mean of the legal ones; NaN where it was not legal."""
        known = action in self.actions
        return (
            self.advantages[:, self.actions.index(action)] if known else np.full(len(self.decisions), np.nan)
        )

    def applies(self, rule: Rule) -> np.ndarray:
        if (key := (rule.trigger, rule.action)) not in self._applies:
            where = ~np.isnan(self.advantage(rule.action))
            for condition in rule.trigger:
                if condition not in self._holds:
                    self._holds[condition] = TESTS[condition.test](
                        self.columns[condition.name], condition.value
                    )
                where &= self._holds[condition]
            self._applies[key] = where
        return self._applies[key]

    def governed(self, rules: Sequence[Rule]) -> list[np.ndarray]:
        """For each rule, the decisions where it is the first to apply; then those where none does."""
        free, shares = np.ones(len(self.decisions), dtype=bool), []
        for rule in rules:
            shares.append(free & self.applies(rule))
            free = free & ~shares[-1]
        return [*shares, free]

    def earned(self, rules: Sequence[Rule]) -> np.ndarray:
        """The playbook's advantage at each decision, taking a random move where it is silent."""
        earned = np.zeros(len(self.decisions))
        for rule in reversed(rules):
            np.copyto(earned, self.advantage(rule.action), where=self.applies(rule))
        return earned

    def gain(self, action: str, where: np.ndarray) -> Estimate | None:
        """What the action earned over the mean of the other legal ones, at those decisions."""
        if not where.any():
            return None
        choices = (~np.isnan(self.values[where])).sum(1)
        return stats.estimate(self.advantage(action)[where] * choices / (choices - 1), self._hands[where])
