"""The use of a policy's entries: where each was shown to the agent in its test, and how those hands went."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from agentpro.core.records import Hand
from agentpro.core.results import best_metric
from agentpro.evaluation.estimates import estimate_values
from agentpro.report import words
from agentpro.report.page.packing import HandLink
from agentpro.report.page.records import Records

_EXAMPLES = 3


@dataclass
class Use:
    """The use of one lesson or heuristic in the test.

    Attributes:
        followed: The decisions that took a lesson's action. None for a heuristic, whose action is free text.
        result: The mean score of those hands.
        change: How much better they went than the same deals did before learning.
    """

    decisions: int
    hands: int
    followed: int | None
    examples: list[HandLink]
    result: str
    change: str | None


@dataclass
class _Seen:
    decisions: int = 0
    advised: int = 0
    followed: int = 0
    hands: "array[int]" = field(default_factory=lambda: array("q"))
    examples: list[HandLink] = field(default_factory=list)


class UsageCounts:
    """Notes the lessons and heuristics in the agent's prompts, as the hands of its test stream past."""

    def __init__(self) -> None:
        self._seen: dict[str, _Seen] = defaultdict(_Seen)
        self._hands = 0

    def add_hand(self, hand: Hand) -> None:
        for step, decision in enumerate(hand.decisions):
            for headline in dict.fromkeys(decision.lessons if decision.seat == hand.seat else ()):
                seen = self._seen[headline]
                seen.decisions += 1
                if decision.advised and headline == decision.lessons[-1]:  # A lesson follows any heuristics.
                    seen.advised += 1
                    seen.followed += decision.action == decision.advised and not decision.fallback
                if self._hands not in seen.hands[-1:]:
                    seen.hands.append(self._hands)
                    seen.examples += [HandLink(hand.id, step)][: _EXAMPLES - len(seen.examples)]
        self._hands += 1

    def uses(self, records: Records) -> dict[str, Use]:
        """Each use, by the headline of its lesson or heuristic."""
        if not self._seen:
            return {}
        summary = records.run.summary
        score, stake = best_metric(summary), summary.get("stake", 1.0)
        seeds, after = map(np.array, zip(*records.score(summary["phase"], score, self._hands), strict=True))
        before = np.array([value for _, value in records.score("before", score, self._hands)])
        uses = {}
        for headline, seen in self._seen.items():
            hands = np.array(seen.hands)
            result = words.figure(estimate_values(after[hands], seeds[hands], stake, score=score), score)
            paired = hands[hands < len(before)]
            gains = (after[paired] - before[paired]) * (-1 if score == "regret" else 1)
            change = words.figure(estimate_values(gains, seeds[paired], stake)) if len(paired) else None
            followed = seen.followed if seen.advised else None
            uses[headline] = Use(seen.decisions, len(hands), followed, seen.examples, result, change)
        return uses
