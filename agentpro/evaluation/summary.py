"""Sum up hands as they stream past, keeping only a few numbers from each."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from agentpro.agents.conversation import LEFT_OUT, UNREAD
from agentpro.agents.retrieval import RANKER_FAILED, SELECTION
from agentpro.core import stats
from agentpro.core.policy import Estimate
from agentpro.core.records import Decision, Hand
from agentpro.core.results import PAYOFFS, Mistake, Results, as_interval, set_score
from agentpro.evaluation.calibration import ForecastTally
from agentpro.evaluation.winnings import WinningsTally

MANY_FALLBACKS = 0.05
COSTS = ("regret", "forecast_error", "belief_loss", "action_loss")
_MISTAKES_SHOWN = 5
_MISTAKES_KEPT = 5000


class Tally:
    """The running totals of a series of hands.

    Args:
        stake: The game's own; see `Game`.
        lower_is_better: The names of the scores of which less is better.
    """

    def __init__(self, stake: float, lower_is_better: Collection[str] = ()) -> None:
        self.seeds = array("q")
        self._wins = array("b")
        self._stake = stake
        self._match_length = 1
        self._lower_is_better = lower_is_better
        self._scores: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._scored_seeds: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._opponents: list[array[float]] = []
        self._actions: Counter[str] = Counter()
        self._selections: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._mistakes: dict[tuple[str, str], Mistake] = {}
        self._left_out = ""
        self._own_unread: Counter[str] = Counter()
        self._opponents_unread: Counter[str] = Counter()
        self._forecasts = ForecastTally()
        self._winnings = WinningsTally(stake)

    def __len__(self) -> int:
        return len(self.seeds)

    def extend(self, hands: Iterable[Hand]) -> Self:
        for hand in hands:
            self.add(hand)
        return self

    def add(self, hand: Hand) -> None:
        self.seeds.append(hand.sample)
        self._match_length = max(self._match_length, hand.place)
        self._wins.append(hand.result == "won")
        self._forecasts.add(hand)
        self._winnings.add(hand)
        for name, score in hand.all_scores.items():
            self._scores[name].append(score)
            self._scored_seeds[name].append(hand.sample)
        others = hand.payoffs[hand.seat + 1 :] + hand.payoffs[: hand.seat]
        self._opponents = self._opponents or [array("d") for _ in others]
        for payoffs, payoff in zip(self._opponents, others, strict=True):
            payoffs.append(payoff)
        for decision in hand.decisions:
            if decision.forced:
                continue
            if UNREAD in decision.notes:
                unread = self._own_unread if decision.seat == hand.seat else self._opponents_unread
                unread[decision.notes[UNREAD]] += 1
            if decision.seat == hand.seat:
                self._add_own(decision, hand)
            else:
                self._counts["opponents' moves"] += 1
                self._counts["opponent_fallbacks"] += decision.fallback

    def _add_own(self, decision: Decision, hand: Hand) -> None:
        self._actions[decision.action] += 1
        self._counts["fallbacks"] += decision.fallback
        if decision.advised:
            self._counts["lessons_shown"] += 1
            self._counts["lessons_followed"] += decision.advised == decision.action and not decision.fallback
        if SELECTION in decision.notes:
            self._selections[decision.notes[SELECTION]] += 1
        if LEFT_OUT in decision.notes:
            self._counts["left out"] += 1
            self._left_out = self._left_out or decision.notes[LEFT_OUT]
        if decision.cost and len(self._mistakes) < _MISTAKES_KEPT:
            first = Mistake(
                situation=decision.situation,
                action=decision.action,
                cost=decision.cost,
                hand=hand.id,
                times=0,
            )
            self._mistakes.setdefault((decision.situation, decision.action), first)["times"] += 1

    def summary(self) -> Results:
        """The estimates and counts of the hands so far."""
        deals = np.array(self.seeds)
        results = Results(
            hands=len(deals),
            deals=len(np.unique(deals)),
            payoff=None,
            win_rate=None,
            opponent_payoffs=[as_interval(self._estimate("payoff", row, deals)) for row in self._opponents],
            actions=dict(self._actions.most_common()),
            fallbacks=self._counts["fallbacks"],
            opponent_fallbacks=self._counts["opponent_fallbacks"],
            missing_fields=self._own_unread.total(),
            lessons_shown=self._counts["lessons_shown"],
            lessons_followed=self._counts["lessons_followed"],
            selections=dict(self._selections),
            warnings=[],
        )
        for name, scores in self._scores.items():
            set_score(results, name, as_interval(self._estimate(name, scores, self._scored_seeds[name])))
        if len(deals):
            results["win_rate"] = as_interval(stats.rate(np.array(self._wins, dtype=bool), deals))
        if "regret" in results:
            worst = sorted(self._mistakes.values(), key=lambda mistake: -mistake["cost"] * mistake["times"])
            results["mistakes"] = [mistake.copy() for mistake in worst[:_MISTAKES_SHOWN]]
        if lower := [name for name in results.get("scores", {}) if name in self._lower_is_better]:
            results["lower_is_better"] = lower
        if self._stake:
            results["stake"] = self._stake_per_sample
        if self._forecasts:
            results["forecasts"] = self._forecasts.summary()
        if self._winnings:
            results["winnings"] = self._winnings.summary()
        results["warnings"] = self._warnings(results["deals"]) + self._forecasts.warnings()
        return results

    @property
    def _stake_per_sample(self) -> float:
        """How far one rare hand moves the mean of its deal, or of its match."""
        return self._stake / self._match_length

    def _estimate(self, name: str, scores: ArrayLike, deals: ArrayLike) -> Estimate:
        if name in COSTS:
            # A regret is mostly zero and never negative, which a plain t interval covers badly.
            return stats.cost(scores, deals)
        stake = self._stake_per_sample if name in PAYOFFS else 0
        return stats.with_rare_hands(stats.estimate(scores, deals), stake, len(np.unique(deals)))

    def _warnings(self, deals: int) -> list[str]:
        warnings = []
        for whose, fallbacks, unread, moves in (
            ("the agent's", self._counts["fallbacks"], self._own_unread, self._actions.total()),
            (
                "the opponents'",
                self._counts["opponent_fallbacks"],
                self._opponents_unread,
                self._counts["opponents' moves"],
            ),
        ):
            if fallbacks > MANY_FALLBACKS * moves:
                warnings.append(
                    f"FALLBACKS: {fallbacks / moves:.0%} of {whose} moves were fallbacks, not choices."
                )
            if unread.total() > MANY_FALLBACKS * moves:
                [(labels, _)] = unread.most_common(1)
                warnings.append(
                    f"MISSING FIELDS: {unread.total() / moves:.0%} of {whose} moves came without a field "
                    f"that was asked for, most often {labels}."
                )
        if failed := self._selections[RANKER_FAILED]:
            warnings.append(
                f"The ranker could not be read in {failed} hands, which used the first k heuristics."
            )
        if cut := self._counts["left out"]:
            warnings.append(
                f"In {cut:,} decisions not everything fitted in the context ({self._left_out}). "
                "Raise --context-tokens."
            )
        if deals < stats.FEWEST_DEALS:
            units = "matches" if self._winnings else "deals"
            warnings.append(
                f"Too few {units} for an interval: {deals}, where {stats.FEWEST_DEALS} are needed."
            )
        return warnings
