"""Sum up hands as they stream past, keeping only a few numbers from each."""

from array import array
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from agentpro.agents.retrieval import RANKER_FAILED, SELECTION
from agentpro.core import stats
from agentpro.core.records import Hand

MANY_FALLBACKS = 0.05
_MISTAKES_SHOWN = 5
_MISTAKES_KEPT = 5000


class Tally:
    def __init__(self) -> None:
        self.seeds = array("q")
        self._scores = {name: array("d") for name in ("payoff", "adjusted_payoff", "regret")}
        self._opponents: list[array[float]] = []
        self._actions: Counter[str] = Counter()
        self._selections: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._mistakes: dict[tuple[str, str], dict[str, Any]] = {}

    def extend(self, hands: Iterable[Hand]) -> Self:
        for hand in hands:
            self.add(hand)
        return self

    def add(self, hand: Hand) -> None:
        self.seeds.append(hand.seed)
        for name, scores in self._scores.items():
            if (score := getattr(hand, name)) is not None:
                scores.append(score)
        others = hand.payoffs[hand.seat + 1 :] + hand.payoffs[: hand.seat]
        self._opponents = self._opponents or [array("d") for _ in others]
        for payoffs, payoff in zip(self._opponents, others, strict=True):
            payoffs.append(payoff)
        for decision in hand.decisions:
            if decision.forced:
                continue
            if decision.seat != hand.seat:
                self._counts["opponents' moves"] += 1
                self._counts["opponent_fallbacks"] += decision.fallback
                continue
            self._actions[decision.action] += 1
            self._counts["fallbacks"] += decision.fallback
            if decision.advised:
                self._counts["lessons_shown"] += 1
                self._counts["lessons_followed"] += (
                    decision.advised == decision.action and not decision.fallback
                )
            if SELECTION in decision.notes:
                self._selections[decision.notes[SELECTION]] += 1
            if decision.cost and len(self._mistakes) < _MISTAKES_KEPT:
                first = {"situation": decision.situation, "action": decision.action, "cost": decision.cost}
                entry = self._mistakes.setdefault(
                    (decision.situation, decision.action), first | {"hand": hand.id}
                )
                entry["times"] = entry.get("times", 0) + 1

    def scores(self, name: str) -> np.ndarray | None:
        """One score for each hand, or None unless all the hands have it."""
        return np.array(self._scores[name]) if len(self._scores[name]) == len(self.seeds) > 0 else None

    def summary(self) -> dict[str, Any]:
        deals, payoffs = np.array(self.seeds), self.scores("payoff")
        result: dict[str, Any] = {
            "hands": len(deals),
            "deals": len(np.unique(deals)),
            "payoff": None,
            "win_rate": None,
        }
        if payoffs is not None:
            result["payoff"] = stats.estimate(payoffs, deals).model_dump()
            result["win_rate"] = stats.rate(payoffs > 0, deals).model_dump()
        if (adjusted := self.scores("adjusted_payoff")) is not None:
            result["adjusted_payoff"] = stats.estimate(adjusted, deals).model_dump()
        if (regrets := self.scores("regret")) is not None:
            result["regret"] = stats.cost(regrets, deals).model_dump()
            worst = sorted(self._mistakes.values(), key=lambda mistake: -mistake["cost"] * mistake["times"])
            result["mistakes"] = worst[:_MISTAKES_SHOWN]
        result["opponent_payoffs"] = [
            stats.estimate(payoffs, deals).model_dump() for payoffs in self._opponents
        ]
        result["actions"] = dict(self._actions.most_common())
        for name in "fallbacks", "opponent_fallbacks", "lessons_shown", "lessons_followed":
            result[name] = self._counts[name]
        result["selections"] = dict(self._selections)
        return result | {"warnings": self._warnings(result["deals"])}

    def _warnings(self, deals: int) -> list[str]:
        warnings = []
        for whose, fallbacks, moves in (
            ("the agent's", self._counts["fallbacks"], self._actions.total()),
            ("the opponents'", self._counts["opponent_fallbacks"], self._counts["opponents' moves"]),
        ):
            if fallbacks > MANY_FALLBACKS * moves:
                warnings.append(
                    f"FALLBACKS: {fallbacks / moves:.0%} of {whose} moves were fallbacks, not choices."
                )
        if failed := self._selections[RANKER_FAILED]:
            warnings.append(
                f"The ranker could not be read in {failed} hands, which used the first k heuristics."
            )
        if deals < stats.FEWEST_DEALS:
            warnings.append(f"Too few deals for an interval: {deals}, where {stats.FEWEST_DEALS} are needed.")
        return warnings
