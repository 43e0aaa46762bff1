"""The truth of Limit Hold'em's forecasts: exact against one opponent, and simulated against more."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import lru_cache
from itertools import combinations
from random import Random
from typing import Any

import numpy as np

from agentpro.core.observation import Strategy
from agentpro.core.records import Truth
from agentpro.forecasts.poker import BEST_HAND, OPPONENT_FOLD, POKER_QUESTIONS, pot_odds_values
from agentpro.forecasts.questions import Quiz
from agentpro.games.cards import DECK
from agentpro.games.holdem import strength
from agentpro.games.holdem.state import BIG_BLIND, HoldemState
from agentpro.games.holdem.view import ACTIONS, HoldemView

_HOLES = list(combinations(DECK, 2))
_BITS = np.array([(1 << first) | (1 << second) for first, second in _HOLES])
_SAMPLED_DEALS = 4000
_MOST_ROUNDS = 100

Ranges = dict[int, np.ndarray]
"""By seat, a weight for each pair of hole cards."""


class HoldemQuiz(Quiz):
    def __init__(self) -> None:
        super().__init__(POKER_QUESTIONS)

    def truths(
        self, state: HoldemState, strategies: Sequence[Strategy | None], random: Random
    ) -> Mapping[str, Truth]:
        view = state.observe()
        unseen = _without(view.hole + view.board).astype(float)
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
        return pot_odds_values(
            view.legal,
            chances,
            pot=view.pot / BIG_BLIND,
            to_call=view.to_call / BIG_BLIND,
            raise_size=1 if view.street < 2 else 2,
        )


def _chances(
    state: HoldemState, ranges: Ranges, strategies: Sequence[Strategy | None], generator: np.random.Generator
) -> dict[str, float]:
    """The chance of each event, if the opponents' cards come from those ranges."""
    view = state.observe()
    holes, weights = _deals(ranges, generator)
    ranks = _ranks(view.board)
    best_rival = np.max([ranks[held] for held in holes.values()], axis=0)
    own = ranks[_HOLES.index((min(view.hole), max(view.hole)))]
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
        return {seat: np.arange(len(_HOLES))}, weights
    rounds: list[np.ndarray] = []
    while len(rounds) < _MOST_ROUNDS and sum(drawn.shape[1] for drawn in rounds) < _SAMPLED_DEALS:
        drawn = np.array(
            [generator.choice(len(_HOLES), _SAMPLED_DEALS, p=one / one.sum()) for one in ranges.values()]
        )
        no_card_twice = np.bitwise_or.reduce(_BITS[drawn]) == _BITS[drawn].sum(0)
        rounds.append(drawn[:, no_card_twice])
    return dict(zip(ranges, np.hstack(rounds), strict=True)), None


def _weighed_by_moves(state: HoldemState, even: Ranges, strategies: Sequence[Strategy | None]) -> Ranges:
    """Bayes' rule: each holding of a bot, weighed by the chance that it would have made the bot's moves."""
    ranges, replay = dict(even), state.restarted()
    for _, seat, action in state.moves:
        if seat in ranges and (strategy := strategies[seat]):
            ranges[seat] = ranges[seat] * _chance_by_hole(strategy, replay.observe(), action)
        replay.apply(action)
    return ranges


def _chance_by_hole(strategy: Strategy, view: HoldemView, action: str) -> np.ndarray:
    """The chance that the strategy takes the action at that turn, with each pair of hole cards."""
    return _strategy_table(strategy, astuple(replace(view, hole=())))[ACTIONS.index(action)]


@lru_cache(maxsize=512)
def _strategy_table(strategy: Strategy, public: tuple[Any, ...]) -> np.ndarray:
    """By action and by hole cards. Every later turn of the hand asks for it again."""
    view = HoldemView(*public)
    table = np.zeros((len(ACTIONS), len(_HOLES)))
    for place in _without(view.board).nonzero()[0]:
        view.hole = _HOLES[place]
        for action, chance in strategy(view).items():
            table[ACTIONS.index(action), place] = chance
    return table


def _ranks(board: tuple[int, ...]) -> np.ndarray:
    """How good each pair of hole cards is now. Before the flop, pairs come first and then high cards."""
    holes = np.array(_HOLES)
    if not board:
        low, high = (holes // 4).T
        return 169 * (low == high) + 13 * high + low
    possible, ranks = _without(board), np.zeros(len(holes), int)
    ranks[possible] = strength.scores(strength.pack(holes[possible]), strength.pack(board), len(board) + 2)
    return ranks


def _without(cards: Sequence[int]) -> np.ndarray:
    """Whether each pair of hole cards holds none of those."""
    return (_BITS & sum(1 << card for card in cards)) == 0
