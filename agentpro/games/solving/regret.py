"""Exact regret in a small two-player game, against an opponent whose strategy is known."""

from collections.abc import Mapping, Sequence

from agentpro.core.game import Game
from agentpro.core.observation import Strategy
from agentpro.core.records import Hand
from agentpro.core.scorer import Scorer
from agentpro.games.solving.walk import game_tree

Costs = dict[str, dict[str, float]]
"""By the text of a situation, the cost of each action."""


class RegretScorer(Scorer):
    """Gives each decision its cost against the best response to the opponent, and the hand their sum.

    The mean of that sum is what the best response wins per hand, less what the agent wins. A hand against an
    opponent that is not a bot gets no score.
    """

    lower_is_better = ("regret",)
    oracle = True

    def __init__(self, game: Game) -> None:
        self._game = game
        self._latest: dict[int, tuple[Strategy, Costs]] = {}

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        if (opponent := strategies[1 - hand.seat]) is None:
            return {}
        costs = self._costs(hand.seat, opponent)
        for decision in hand.own_decisions:
            decision.cost = costs[decision.situation][decision.action]
        return {"regret": sum(decision.cost or 0.0 for decision in hand.own_decisions)}

    def _costs(self, seat: int, opponent: Strategy) -> Costs:
        if seat not in self._latest or self._latest[seat][0] != opponent:
            self._latest[seat] = opponent, self._solve(seat, opponent)
        return self._latest[seat][1]

    def _solve(self, seat: int, opponent: Strategy) -> Costs:
        tree = game_tree(self._game)
        costs = tree.costs(seat, tree.seats[1 - seat].behaviour(opponent))
        return {
            situation.observation.text: dict(
                zip(situation.observation.legal, costs[situation.sequences].tolist(), strict=True)
            )
            for situation in tree.seats[seat].situations
        }
