"""Blackjack's forecasts: busting on a hit, and the dealer busting. Their truth is exact."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import Any

from agentpro.core.records import Strategy, Truth
from agentpro.forecasts.questions import Question, Quiz
from agentpro.games.blackjack.solver import Counts, counts_of, hit_and_stand, total
from agentpro.games.blackjack.view import BlackjackView

BUST = Question("bust", "one more card would take you over 21")
DEALER_BUST = Question("dealer_bust", "the dealer goes over 21 if you stand now")


class BlackjackQuiz(Quiz):
    """Actions have values only where the game is `solved`."""

    def __init__(self, *, solved: bool) -> None:
        super().__init__([BUST, DEALER_BUST])
        self._solved = solved

    def truths(
        self, state: Any, strategies: Sequence[Strategy | None], random: Random
    ) -> Mapping[str, Truth]:
        view = state.observe()
        return {BUST.name: Truth(view.bust_chance), DEALER_BUST.name: Truth(self._dealer_bust(view))}

    def action_values(self, view: BlackjackView, chances: Mapping[str, float]) -> Mapping[str, float] | None:
        """Each chance changes the value of the action that it is about. All else keeps its true value."""
        if not self._solved:
            return None
        hit, stand = hit_and_stand(view.hand, view.up_card, view.rules)
        true_bust, true_dealer_bust = view.bust_chance, self._dealer_bust(view)
        # Where every card busts the hand, one that did not would leave it no worse than it is.
        if_safe = (hit + true_bust) / (1 - true_bust) if true_bust < 1 else stand
        if_dealer_safe = (stand - true_dealer_bust) / (1 - true_dealer_bust)
        bust, dealer_bust = chances[BUST.name], chances[DEALER_BUST.name]
        believed_stand = (1 - dealer_bust) * if_dealer_safe + dealer_bust
        return {"hit": (1 - bust) * if_safe - bust, "stand": believed_stand}

    def _dealer_bust(self, view: BlackjackView) -> float:
        return _dealer_busts(counts_of([view.up_card]), counts_of(view.unseen), view.rules.dealer_stands)


@lru_cache(maxsize=100_000)
def _dealer_busts(hand: Counts, deck: Counts, stands: int) -> float:
    """The chance that a dealer who holds `hand`, and draws from `deck`, goes over 21."""
    points, _ = total(hand)
    if points >= stands:
        return float(points > 21)
    busts = sum(
        copies * _dealer_busts(_added(hand, value, 1), _added(deck, value, -1), stands)
        for value, copies in enumerate(deck)
        if copies
    )
    return busts / sum(deck)


def _added(counts: Counts, value: int, copies: int) -> Counts:
    return (*counts[:value], counts[value] + copies, *counts[value + 1 :])
