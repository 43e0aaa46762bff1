"""Poker's forecasts. Their truth is exact against one opponent, and simulated against more."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import lru_cache
from random import Random
from typing import Any

import numpy as np

from agentpro.core.records import Strategy, Truth
from agentpro.forecasts.questions import Question, Quiz
from agentpro.games.holdem.state import BIG_BLIND, HoldemState
from agentpro.games.holdem.strength import HOLE_INDEX, HOLES, PACKED_HOLES, hole_scores, possible_holes
from agentpro.games.holdem.view import ACTIONS, HoldemView

_SAMPLED_DEALS = 4000
_MOST_ROUNDS = 100

Ranges = dict[int, np.ndarray]
"""By seat, a weight for each pair of hole cards."""


BEST_HAND = Question("best_hand", "you hold the best hand now, with a tie counted as half")
OPPONENT_FOLD = Question(
    "opponent_fold", "the next player folds if you raise now", when=lambda view: "raise" in view.legal
)


def pot_odds_values(
    legal: Sequence[str], chances: Mapping[str, float], *, pot: float, to_call: float, raise_size: float
) -> dict[str, float]:
    """What each action wins against one opponent, if no more is bet after it and the best hand holds.

    >>> chances = {"best_hand": 0.25, "opponent_fold": 0.5}
    >>> pot_odds_values(["fold", "call", "raise"], chances, pot=6, to_call=2, raise_size=2)
    {'fold': 0.0, 'call': 0.0, 'raise': 2.5}
    """
    best_hand, fold = chances[BEST_HAND.name], chances.get(OPPONENT_FOLD.name, 0.0)

    def showdown(raised: float) -> float:
        return best_hand * (pot + to_call + 2 * raised) - to_call - raised

    values = {"fold": 0.0, "raise": fold * pot + (1 - fold) * showdown(raise_size)}
    return {action: values.get(action, showdown(0)) for action in legal}


class PokerQuiz(Quiz):
    def __init__(self) -> None:
        super().__init__([BEST_HAND, OPPONENT_FOLD])


class HoldemQuiz(PokerQuiz):
    def truths(
        self, state: HoldemState, strategies: Sequence[Strategy | None], random: Random
    ) -> Mapping[str, Truth]:
        view = state.observe()
        unseen = possible_holes(view.hole + view.board).astype(float)
        even = {seat: unseen for seat in view.live if seat != view.seat}
        generator = np.random.default_rng(random.getrandbits(64))
        cards_only = _chances(state, even, strategies, generator)
        informed = {}
        if any(strategies[seat] for seat in even):
            informed = _chances(state, _weighed_by_moves(state, even, strategies), strategies, generator)
        return {name: Truth(chance, informed.get(name)) for name, chance in cards_only.items()}

    def action_values(self, view: HoldemView, chances: Mapping[str, float]) -> Mapping[str, float] | None:
        if len(view.live) > 2:
            return None
        pot, to_call, size = view.pot / BIG_BLIND, view.to_call / BIG_BLIND, 1 if view.street < 2 else 2
        return pot_odds_values(view.legal, chances, pot=pot, to_call=to_call, raise_size=size)


def _chances(
    state: HoldemState, ranges: Ranges, strategies: Sequence[Strategy | None], generator: np.random.Generator
) -> dict[str, float]:
    """The chance of each event, if the opponents' cards come from those ranges."""
    view = state.observe()
    holes, weights = _deals(ranges, generator)
    low, high = (HOLES // 4).T  # Before the flop, pairs rank first, and then high cards.
    ranks = hole_scores(view.board).astype(int) if view.board else 169 * (low == high) + 13 * high + low
    best_rival = np.max([ranks[held] for held in holes.values()], axis=0)
    own = ranks[HOLE_INDEX[view.hole]]
    ahead = (1 + np.sign(own - best_rival)) / 2
    chances = {BEST_HAND.name: float(np.average(ahead, weights=weights))}
    if "raise" in view.legal:
        facing_it = state.copy().play(["raise"]).observe()
        if strategy := strategies[facing_it.seat]:
            folds = _chance_by_hole(strategy, facing_it, "fold")[holes[facing_it.seat]]
            chances[OPPONENT_FOLD.name] = float(np.average(folds, weights=weights))
    return chances


def _deals(ranges: Ranges, generator: np.random.Generator) -> tuple[dict[int, np.ndarray], np.ndarray | None]:
    """What each opponent holds in many deals, and the weights of those deals unless they are equal."""
    if len(ranges) == 1:
        [(seat, weights)] = ranges.items()
        return {seat: np.arange(len(HOLES))}, weights
    rounds: list[np.ndarray] = []
    while len(rounds) < _MOST_ROUNDS and sum(drawn.shape[1] for drawn in rounds) < _SAMPLED_DEALS:
        draws = [generator.choice(len(HOLES), _SAMPLED_DEALS, p=one / one.sum()) for one in ranges.values()]
        drawn = np.array(draws)
        card_bits = PACKED_HOLES[1][drawn]
        no_card_twice = np.bitwise_or.reduce(card_bits) == card_bits.sum(0)
        rounds.append(drawn[:, no_card_twice])
    return dict(zip(ranges, np.hstack(rounds), strict=True)), None


def _weighed_by_moves(state: HoldemState, even: Ranges, strategies: Sequence[Strategy | None]) -> Ranges:
    """Bayes' rule: each holding of a bot, weighed by the chance that it would have made the bot's moves."""
    ranges = dict(even)
    for seat, turns in state.opponents_turns().items():
        if strategy := strategies[seat]:
            for view, action in turns:
                ranges[seat] = ranges[seat] * _chance_by_hole(strategy, view, action)
    return ranges


def _chance_by_hole(strategy: Strategy, view: HoldemView, action: str) -> np.ndarray:
    """The chance that the strategy takes the action at that turn, with each pair of hole cards."""
    return _strategy_table(strategy, astuple(replace(view, hole=())))[ACTIONS.index(action)]


@lru_cache(maxsize=512)
def _strategy_table(strategy: Strategy, public: tuple[Any, ...]) -> np.ndarray:
    """By action and by hole cards. Every later turn of the hand asks for it again."""
    view = HoldemView(*public)
    table = np.zeros((len(ACTIONS), len(HOLES)))
    for place in possible_holes(view.board).nonzero()[0]:
        view.hole = tuple(HOLES[place].tolist())
        for action, chance in strategy(view).items():
            table[ACTIONS.index(action), place] = chance
    return table
