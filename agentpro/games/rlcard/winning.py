"""Scorers that say who won a hand, for an env whose payoffs do not say so by their sign."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean, pstdev

from agentpro.core.game import Game
from agentpro.core.observation import Strategy
from agentpro.core.records import MARGIN, NET_WINS, Hand
from agentpro.core.scorer import Scorer

_HANDS = 100
_TURNS = 2000  # Fewer hands are played where they are long.
_LARGEST_OFFSET = 0.5  # Of the mean payoff from zero, in standard deviations.


class Margin(Scorer):
    """Scores how much more the agent was paid than the average of the other seats."""

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        others = [payoff for seat, payoff in enumerate(hand.payoffs) if seat != hand.seat]
        return {MARGIN: fmean(hand.payoff - payoff for payoff in others)}


class NetWins(Scorer):
    """Scores 1 if the env named the agent among its `winners`, 0 if it named nobody, and otherwise -1."""

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        winners = hand.cards["winners"]
        if not winners:
            return {NET_WINS: 0}
        return {NET_WINS: 1 if hand.seat in winners else -1}


def is_centred_on_zero(game: Game) -> bool:
    """Whether random play is paid about nothing on average, as at poker, and not as for points or places."""
    payoffs: list[float] = []
    random, turns = Random(0), 0
    for seed in range(_HANDS):
        state = game.deal(seed)
        for _ in range(game.most_turns):
            if state.actor is None:
                payoffs += state.payoffs()
                break
            state.apply(random.choice(state.observe().legal))
            turns += 1
        if turns >= _TURNS:
            break
    if not any(payoffs):
        return True
    has_both_signs = min(payoffs) < 0 < max(payoffs)
    return has_both_signs and abs(fmean(payoffs)) <= _LARGEST_OFFSET * pstdev(payoffs)
