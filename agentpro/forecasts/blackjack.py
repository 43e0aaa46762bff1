"""Blackjack's forecasts: busting on a hit, and the dealer busting. Their truth is exact."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import Any

from agentpro.core.observation import Strategy
from agentpro.core.records import Truth
from agentpro.forecasts.questions import Question, Quiz
from agentpro.games.blackjack.rules import Rules, count
from agentpro.games.blackjack.solver import Counts, hit_and_stand, total, value_index
from agentpro.games.blackjack.view import BlackjackView
from agentpro.games.cards import DECK

BUST = Question("bust", "one more card would take you over 21")
DEALER_BUST = Question("dealer_bust", "the dealer goes over 21 if you stand now")


class BlackjackQuiz(Quiz):
    """Actions have values only where the game is `solved`."""

    def __init__(self, dealer_stands: int, *, solved: bool) -> None:
        super().__init__([BUST, DEALER_BUST])
        self._stands, self._solved = dealer_stands, solved

    def truths(
        self, state: Any, strategies: Sequence[Strategy | None], random: Random
    ) -> Mapping[str, Truth]:
        bust, dealer_bust = self._chances(state.observe())
        return {BUST.name: Truth(bust), DEALER_BUST.name: Truth(dealer_bust)}

    def action_values(self, view: BlackjackView, chances: Mapping[str, float]) -> Mapping[str, float] | None:
        """Each chance changes the value of the action that it is about. All else keeps its true value."""
        if not self._solved:
            return None
        hit, stand = hit_and_stand(view.hand, view.up_card, Rules(dealer_stands=self._stands))
        true_bust, true_dealer_bust = self._chances(view)
        # Where every card busts the hand, one that did not would leave it no worse than it is.
        if_safe = (hit + true_bust) / (1 - true_bust) if true_bust < 1 else stand
        if_dealer_safe = (stand - true_dealer_bust) / (1 - true_dealer_bust)
        bust, dealer_bust = chances[BUST.name], chances[DEALER_BUST.name]
        return {
            "hit": (1 - bust) * if_safe - bust,
            "stand": (1 - dealer_bust) * if_dealer_safe + dealer_bust,
        }

    def _chances(self, view: BlackjackView) -> tuple[float, float]:
        seen = {view.up_card, *(card for hand in view.hands for card in hand)}
        unseen = [card for card in DECK if card not in seen]
        bust = sum(count([*view.hand, card])[0] > 21 for card in unseen) / len(unseen)
        return bust, _dealer_busts(_counts([view.up_card]), _counts(unseen), self._stands)


def _counts(cards: Sequence[int]) -> Counts:
    values = list(map(value_index, cards))
    return tuple(values.count(value) for value in range(10))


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
