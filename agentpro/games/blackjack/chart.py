"""Blackjack strategy charts: what an agent does at each total and up card, and what that costs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agentpro.core.records import Hand
from agentpro.games.blackjack import solver
from agentpro.games.blackjack.view import POINTS, BlackjackView, count
from agentpro.games.cards import FROM_CODE

ROWS = [(total, False) for total in range(4, 22)] + [(total, True) for total in range(12, 22)]
UP_CARDS = range(2, 12)
# With one deck, a 12 or 13 that holds a ten is played unlike the others.
_HARD_HANDS = {12: [9, 3], 13: [9, 4], 21: [10, 9, 2]}

Place = tuple[int, bool, int]


@dataclass
class Cell:
    asked: int = 0
    hits: int = 0
    cost: float = 0.0


class Chart:
    """How often an agent hit, and what that cost, at each total and up card.

    Only the game that is solved can be `graded` against an optimal chart.
    """

    def __init__(self, dealer_stands: int, *, graded: bool = True) -> None:
        self._dealer_stands = dealer_stands
        self._graded = graded
        self.cells: dict[Place, Cell] = defaultdict(Cell)

    def questions(self) -> list[BlackjackView]:
        """A typical hand for each place in the chart."""
        return list(_typical_hands())

    def answer(self, view: BlackjackView, action: str) -> None:
        """Note what the agent did with one of the questions."""
        self._add(view, action, solver.costs(view.hand, view.up_card, self._dealer_stands)[action])

    def describe(self) -> dict[str, Any]:
        """The agent's chart and the optimal one."""
        if not self._graded:
            return {"chart": self.rows()}
        optimal, bot = Chart(self._dealer_stands), solver.OptimalBot(self._dealer_stands)
        for view in self.questions():
            optimal.answer(view, next(iter(bot.strategy(view))))
        return {"chart": self.rows(), "optimal": optimal.rows()}

    def _add(self, view: BlackjackView, action: str, cost: float) -> None:
        cell = self.cells[(*count(view.hand), POINTS[view.up_card])]
        cell.asked += 1
        cell.hits += action == "hit"
        cell.cost += cost

    def add_hand(self, hand: Hand) -> None:
        """The agent's decisions in a hand."""
        cards = tuple(FROM_CODE[code] for code in hand.cards["hands"][hand.seat])
        for held, decision in enumerate(hand.own_decisions, 2):
            view = BlackjackView(0, (cards[:held],), FROM_CODE[hand.cards["dealer"][1]])
            self._add(view, decision.action, decision.cost or 0.0)

    def rows(self) -> list[dict[str, object]]:
        return [
            {
                "total": total,
                "soft": soft,
                "up_card": up,
                "asked": c.asked,
                "hit": c.hits / c.asked,
                "cost": c.cost / c.asked,
            }
            for (total, soft, up), c in sorted(self.cells.items())
        ]


def _typical_hands() -> Iterator[BlackjackView]:
    def card(points: int, suit: int) -> int:
        return POINTS.index(points) + suit

    for total, soft in ROWS:
        if soft:
            points = [11, total - 11 if total > 12 else 11]
        else:
            points = _HARD_HANDS.get(total, [min(10, total - 2), max(2, total - 10)])
        for up in UP_CARDS:
            yield BlackjackView(
                0, (tuple(card(value, suit) for suit, value in enumerate(points)),), card(up, 3)
            )
