"""The truth of forecasts in RLCard envs: simulated for a user's questions, and exact in Leduc."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from random import Random
from statistics import fmean
from typing import Any

from agentpro.core.errors import GameError
from agentpro.core.records import Strategy, Truth
from agentpro.forecasts.poker import BEST_HAND, OPPONENT_FOLD, PokerQuiz, pot_odds_values
from agentpro.forecasts.questions import REDEALS, Quiz
from agentpro.games.holdem.state import BIG_BLIND
from agentpro.games.rlcard.state import EnvState


class EnvQuiz(Quiz):
    """An env's own questions, whose events are given a copy of the env."""

    def truths(
        self, state: EnvState, strategies: Sequence[Strategy | None], random: Random
    ) -> Mapping[str, Truth]:
        if not state.can_redeal:
            raise GameError("to grade forecasts, its env needs a `redeal` method")
        view = state.observe()
        deals = list(islice(state.redeals(random, [None] * len(strategies)), REDEALS))
        weights = [deal.likelihood(strategies) for deal in deals] if any(strategies) else []
        return {
            question.name: _truth([question.happens(deal.copy().env, view.seat) for deal in deals], weights)
            for question in self.asked(view)
        }


class LeducQuiz(PokerQuiz):
    """Goes through each card that the opponent may hold."""

    def action_values(self, view: Any, chances: Mapping[str, float]) -> Mapping[str, float]:
        pot, to_call = (view.features[chips] / BIG_BLIND for chips in ("pot", "to_call"))
        raise_size = 1 if view.features["board"] == "none" else 2
        return pot_odds_values(view.legal, chances, pot=pot, to_call=to_call, raise_size=raise_size)

    def truths(
        self, state: EnvState, strategies: Sequence[Strategy | None], random: Random
    ) -> Mapping[str, Truth]:
        view, game = state.observe(), state.env.game
        rival = 1 - view.seat
        unseen = [game.players[rival].hand, *game.dealer.deck]
        deals = [state.replayed_after(partial(_deal, rival, card, game.public_card)) for card in unseen]
        strategy = strategies[rival]
        weights = [deal.likelihood(strategies) for deal in deals] if strategy else []

        own = _rank(game.players[view.seat].hand, game.public_card)
        rivals = [_rank(card, game.public_card) for card in unseen]
        truths = {BEST_HAND.name: _truth([(own > rank) + (own == rank) / 2 for rank in rivals], weights)}
        if strategy and "raise" in view.legal:
            for deal in deals:
                deal.apply("raise")
            folds = [strategy(deal.observe()).get("fold", 0.0) for deal in deals]
            truths[OPPONENT_FOLD.name] = _truth(folds, weights)
        return truths


def _deal(seat: int, card: Any, public_card: Any, env: Any) -> None:
    """Give the seat that card, and leave the public card, if it is known, as the next to be dealt."""
    env.game.players[seat].hand = card
    if public_card:
        env.game.dealer.deck.append(public_card)


def _rank(card: Any, public_card: Any) -> tuple[bool, int]:
    return bool(public_card) and card.rank == public_card.rank, "JQK".index(card.rank)


def _truth(outcomes: Sequence[float], weights: Sequence[float]) -> Truth:
    """From an event's outcome in equally likely deals, and how well each deal fits the bots' moves."""
    return Truth(fmean(outcomes), fmean(outcomes, weights) if any(weights) else None)
