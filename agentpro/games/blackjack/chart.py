"""Blackjack strategy charts: what an agent does at each total and up card, and what that costs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from agentpro.core.records import Hand
from agentpro.games.blackjack import solver
from agentpro.games.blackjack.rules import POINTS, Rules, count
from agentpro.games.blackjack.view import BlackjackView
from agentpro.games.cards import FROM_CODE

UP_CARDS = range(2, 12)
# With one deck, a 12 or 13 that holds a ten is played unlike the others.
_HARD_HANDS = {12: [9, 3], 13: [9, 4]}


class Chart:
    """How often an agent hit, and what that cost, at each total and up card.

    Only the game that is solved can be `graded` against an optimal chart.
    """

    def __init__(self, rules: Rules, *, graded: bool = True) -> None:
        self._rules = rules
        self._graded = graded
        self._cells: dict[tuple[int, bool, int], Counter[str]] = defaultdict(Counter)

    def questions(self) -> list[BlackjackView]:
        """A typical hand for each place in the chart."""
        limit = self._rules.limit
        hands = [_HARD_HANDS.get(total) or _cards_worth(total) for total in range(4, limit + 1)]
        if limit < 22:  # Only then do two aces make a soft 12.
            hands.append([11, 11])
        hands += [[11, rest] if rest <= 10 else [11, *_cards_worth(rest)] for rest in range(2, limit - 10)]
        cards = [tuple(POINTS.index(value) + suit % 4 for suit, value in enumerate(hand)) for hand in hands]
        up_cards = [POINTS.index(points) + 3 for points in UP_CARDS]
        return [BlackjackView(0, (hand,), up, rules=self._rules) for hand in cards for up in up_cards]

    def answer(self, view: BlackjackView, action: str) -> None:
        self._add(view, action, solver.costs(view.hand, view.up_card, self._rules)[action])

    def describe(self) -> dict[str, Any]:
        """The agent's chart and the optimal one."""
        if not self._graded:
            return {"chart": list(self.rows())}
        optimal, bot = Chart(self._rules), solver.OptimalBot(self._rules)
        for view in self.questions():
            optimal.answer(view, next(iter(bot.strategy(view))))
        return {"chart": list(self.rows()), "optimal": list(optimal.rows())}

    def _add(self, view: BlackjackView, action: str, cost: float) -> None:
        """The cost of hits is kept apart, since the right move in a cell can depend on the cards held."""
        cell, hit = self._cells[(*count(view.hand, self._rules.limit), POINTS[view.up_card])], action == "hit"
        cell.update({"asked": 1, "hit": hit, "cost": cost, "hit_cost": cost * hit})

    def add_hand(self, hand: Hand) -> None:
        cards = tuple(FROM_CODE[code] for code in hand.cards["hands"][hand.seat])
        for held, decision in enumerate(hand.own_decisions, 2):
            view = BlackjackView(0, (cards[:held],), FROM_CODE[hand.cards["dealer"][1]])
            self._add(view, decision.action, decision.cost or 0.0)

    def rows(self) -> Iterator[dict[str, object]]:
        for (total, soft, up_card), cell in sorted(self._cells.items()):
            means = {name: cell[name] / cell["asked"] for name in ("hit", "cost", "hit_cost")}
            yield {"total": total, "soft": soft, "up_card": up_card, "asked": cell["asked"], **means}


def _cards_worth(total: int) -> list[int]:
    """The points of two or more cards, none an ace, that make the total."""
    if total > 20:
        return [10, *_cards_worth(total - 10)]
    return [min(10, total - 2), max(2, total - 10)]
