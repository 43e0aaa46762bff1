"""Sum up hands as they stream past, keeping only a few numbers from each."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from agentpro.agents.advice import RANKER_FAILED, SELECTION
from agentpro.agents.conversation import LEFT_OUT, UNREAD
from agentpro.core import stats
from agentpro.core.records import Decision, Hand
from agentpro.core.results import Mistake, Results, SeatResults, set_score
from agentpro.evaluation.estimates import estimate
from agentpro.evaluation.scores import Scores, Series
from agentpro.forecasts.grading import ForecastTotals
from agentpro.matches.winnings import WinningsTotals

MANY_FALLBACKS = 0.05
_MISTAKES_SHOWN = 5
_MISTAKES_KEPT = 5000

_Columns = dict[str, "array[float]"]
"""The scores of one seed's hands: for each name, the deal and the score of each hand in turn."""


def _read(columns: _Columns, score: str, seat: int | None) -> Sequence[float]:
    return columns.get(score, ())


@dataclass
class _Replies:
    """One side's moves, and those whose reply could not be read, wholly or in some field."""

    whose: str
    moves: int = 0
    fallbacks: int = 0
    unread: Counter[str] = field(default_factory=Counter)

    def add(self, decision: Decision) -> None:
        self.moves += 1
        self.fallbacks += decision.fallback
        if UNREAD in decision.notes:
            self.unread[decision.notes[UNREAD]] += 1

    def warnings(self) -> Iterator[str]:
        if self.fallbacks > MANY_FALLBACKS * self.moves:
            share = f"{self.fallbacks / self.moves:.0%} of {self.whose} moves"
            yield f"FALLBACKS: {share} were fallbacks, not choices."
        if self.unread.total() > MANY_FALLBACKS * self.moves:
            share = f"{self.unread.total() / self.moves:.0%} of {self.whose} moves"
            [(labels, _)] = self.unread.most_common(1)
            yield f"MISSING FIELDS: {share} came without a field that was asked for, most often {labels}."


class Totals:
    """The running totals of a series of hands, or of one series for each learning seed.

    Args:
        stake: The game's own; see `Game`. With none, a rare hand is taken to move a score by one unit.
        lower_is_better: The names of the scores of which less is better.

    Attributes:
        exact_regrets: For each seed, its policy's regret from the game's tree, if that is known.
    """

    def __init__(self, stake: float, lower_is_better: Collection[str] = ()) -> None:
        self.exact_regrets: list[float | None] = []
        self._stake = stake
        self._largest_payoff = 0.0
        self._match_length = 1
        self._lower_is_better = lower_is_better
        self._seeds: list[dict[int, _Columns]] = []  # By seat: the agent's is 0, and its opponents follow.
        self._actions: Counter[str] = Counter()
        self._selections: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._mistakes: dict[tuple[str, str], Mistake] = {}
        self._left_out: Counter[str] = Counter()
        self._own, self._opponents = _Replies("the agent's"), _Replies("the opponents'")
        self._forecasts = ForecastTotals()
        self._winnings = WinningsTotals()
        self.next_seed()

    def __len__(self) -> int:
        return self._counts["hands"]

    def next_seed(self) -> None:
        """The hands that follow are those of another learning seed."""
        self._seeds.append(defaultdict(lambda: defaultdict(lambda: array("d"))))
        self.exact_regrets.append(None)

    def extend(self, hands: Iterable[Hand]) -> Self:
        for hand in hands:
            self.add(hand)
        return self

    def add(self, hand: Hand) -> None:
        """Count a finished hand towards the current seed."""
        self._counts["hands"] += 1
        self._match_length = max(self._match_length, hand.place)
        self._largest_payoff = max(self._largest_payoff, abs(hand.payoff))
        self._forecasts.add(hand)
        self._winnings.add(hand)
        seats = self._seeds[-1]
        for name, score in hand.all_scores.items():
            seats[0][name].extend([hand.sample, score])
        for seat, payoff in enumerate(hand.payoffs[hand.seat + 1 :] + hand.payoffs[: hand.seat], 1):
            seats[seat]["payoff"].extend([hand.sample, payoff])
        for decision in hand.decisions:
            if decision.forced:
                continue
            if decision.seat == hand.seat:
                self._add_own(decision, hand)
            else:
                self._opponents.add(decision)

    def _add_own(self, decision: Decision, hand: Hand) -> None:
        self._actions[decision.action] += 1
        self._own.add(decision)
        if decision.advised:
            self._counts["lessons_shown"] += 1
            self._counts["lessons_followed"] += decision.advised == decision.action and not decision.fallback
        if SELECTION in decision.notes:
            self._selections[decision.notes[SELECTION]] += 1
        if LEFT_OUT in decision.notes:
            self._left_out[decision.notes[LEFT_OUT]] += 1
        if decision.cost and len(self._mistakes) < _MISTAKES_KEPT:
            situation, action = decision.situation, decision.action
            first = Mistake(situation=situation, action=action, cost=decision.cost, hand=hand.id, times=0)
            self._mistakes.setdefault((situation, action), first)["times"] += 1

    def summary(self) -> Results:
        """The estimates and counts of the hands so far."""
        stake = self._stake or min(1.0, self._largest_payoff) or 1.0
        results = Results(
            hands=len(self),
            deals=0,
            payoff=None,
            win_rate=None,
            stake=stake / self._match_length,
            opponent_payoffs=[],
            actions=dict(self._actions.most_common()),
            fallbacks=self._own.fallbacks,
            opponent_fallbacks=self._opponents.fallbacks,
            missing_fields=self._own.unread.total(),
            lessons_shown=self._counts["lessons_shown"],
            lessons_followed=self._counts["lessons_followed"],
            selections=dict(self._selections),
            warnings=[],
        )
        self._add_estimates(results)
        if "regret" in results:
            worst = sorted(self._mistakes.values(), key=lambda mistake: -mistake["cost"] * mistake["times"])
            results["mistakes"] = [mistake.copy() for mistake in worst[:_MISTAKES_SHOWN]]
        if lower := [name for name in results.get("scores", {}) if name in self._lower_is_better]:
            results["lower_is_better"] = lower
        if len(self._seeds) == 1 and (forecasts := self._forecasts.summary()):
            results["forecasts"] = forecasts
        if self._winnings and len(self._seeds) == 1:
            results["winnings"] = self._winnings.summary(stake)
        results["warnings"] = [*self._warnings(results["deals"]), *self._forecasts.warnings()]
        return results

    def _add_estimates(self, results: Results) -> None:
        def scores_of(seat: int) -> Scores:
            readers = (partial(_read, seats[seat]) for seats in self._seeds)
            return Scores("", results, list(map(Series, readers, self.exact_regrets)))

        own = scores_of(0)
        results["deals"] = len(own.by_deal("payoff").deals)
        for name in [*self._seeds[0][0], "win_rate"]:
            if found := estimate(own, name):
                set_score(results, name, found)
        opponents = (estimate(scores_of(seat), "payoff") for seat in range(1, len(self._seeds[0])))
        results["opponent_payoffs"] = list(filter(None, opponents))
        if len(self._seeds) == 1 and (exact := self.exact_regrets[0]) is not None:
            results["exact_regret"] = exact

    def _warnings(self, deals: int) -> Iterator[str]:
        yield from self._own.warnings()
        yield from self._opponents.warnings()
        if failed := self._selections[RANKER_FAILED]:
            yield f"The ranker could not be read in {failed} hands, which used the first k heuristics."
        if cut := self._left_out:
            problem = f"In {cut.total():,} decisions not everything fitted in the context ({next(iter(cut))})"
            yield f"{problem}. Raise --context-tokens."
        if deals < stats.FEWEST_DEALS:
            units = "matches" if self._winnings else "deals"
            yield f"Too few {units} for an interval: {deals}, where {stats.FEWEST_DEALS} are needed."


def seat_results(scores: Scores, seats: int) -> list[SeatResults]:
    """The estimates in each seat, for an agent that has played them all equally often."""
    names, results = [name for name in scores.names if name != "win_rate"], []
    for seat in range(seats):
        estimates = {name: found for name in names if (found := estimate(replace(scores, seat=seat), name))}
        results.append(SeatResults(seat=seat, hands=scores.results["hands"] // seats, scores=estimates))
    return results
