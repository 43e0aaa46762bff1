"""Exact regret in a small two-player game, against an opponent whose strategy is known."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from agentpro.core.errors import AgentProError
from agentpro.core.game import Game
from agentpro.core.records import Hand, Strategy
from agentpro.core.scorer import Scorer
from agentpro.games.sampling import random_turns
from agentpro.games.solving.tree import GameTree
from agentpro.games.solving.walk import MOST_LEAVES, check_solvable, game_tree

MOST_LEAVES_FOR_PLAY = 50_000
"""A larger tree takes longer to list than a short run takes to play, so only a learning run lists it."""

_CHECKED_DEALS = 20


def regret_scorers(game: Game, *, learns: bool) -> list[Scorer]:
    """A `RegretScorer`, if a few random hands show that the game is small enough to solve."""
    with suppress(AgentProError):
        check_solvable(game, MOST_LEAVES if learns else MOST_LEAVES_FOR_PLAY)
        return [RegretScorer(game)]
    return []


class RegretScorer(Scorer):
    """Gives each decision its cost against the best response to the opponent, and the hand their sum.

    The mean of that sum is what the best response wins per hand, less what the agent wins. The tree is
    listed at the first hand against a bot. Other hands get no score, nor do any if it cannot be listed.
    """

    lower_is_better = ("regret",)
    oracle = True

    def __init__(self, game: Game) -> None:
        self._game = game
        self._latest: dict[int, tuple[Strategy, np.ndarray | None]] = {}

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        opponent = strategies[1 - hand.seat]
        if opponent is None or (tree := self._tree) is None:
            return {}
        turns = [decision for decision in hand.decisions if decision.seat == hand.seat]
        sequences = tree.seats[hand.seat].sequences_of((turn.situation, turn.action) for turn in turns)
        if sequences is None or (costs := self._costs(tree, hand.seat, opponent)) is None:
            return {}
        for decision, sequence in zip(turns, sequences, strict=True):
            if not decision.forced:
                decision.cost = float(costs[sequence])
        return {"regret": sum(decision.cost or 0.0 for decision in hand.own_decisions)}

    def __getstate__(self) -> dict[str, object]:
        """The tree goes to a worker ready-made, since the worker would list it again for each batch."""
        return vars(self) | {"_tree": self._tree}

    @cached_property
    def _tree(self) -> GameTree | None:
        """None if it cannot be listed, or lacks real deals, as when an env shuffles while it is made."""
        with suppress(AgentProError):
            tree = game_tree(self._game)
            for seed in range(_CHECKED_DEALS):
                turns = list(random_turns(self._game, seed))
                for number, seat in enumerate(tree.seats):
                    own = [(view.text, action) for view, action in turns if view.seat == number]
                    if seat.sequences_of(own) is None:
                        return None
            return tree
        return None

    def _costs(self, tree: GameTree, seat: int, opponent: Strategy) -> np.ndarray | None:
        """By sequence, the cost of its action. None if the bot has no answer in some information set."""
        if seat not in self._latest or self._latest[seat][0] != opponent:
            try:
                behaviour = tree.seats[1 - seat].behaviour(opponent)
            except Exception:  # A user's bot need only handle the turns that its own play leads to.
                self._latest[seat] = opponent, None
            else:
                self._latest[seat] = opponent, tree.costs(seat, behaviour)
        return self._latest[seat][1]
