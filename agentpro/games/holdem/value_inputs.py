"""How a Hold'em seat stands, with every card in view, for many alternative cards at once."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from agentpro.core.observation import Strategy
from agentpro.games.cards import DECK
from agentpro.games.holdem import strength
from agentpro.games.holdem.state import HoldemState

_KINDS = ("random", "rule")  # Any other opponent is of one more kind.
_RUN_OUTS = 96
_RIVALS = strength.pack(np.array(list(combinations(DECK, 2)))[::5])
_ABOUT_EACH = 3


@cache
def _run_outs(left: int, to_come: int) -> np.ndarray:
    """Places in a shuffled deck: every way to end the board where those are few, else a fixed sample."""
    if to_come < 2:
        return np.arange(left)[:, None] if to_come else np.zeros((1, 0), int)
    return np.random.RandomState(left).random_sample((_RUN_OUTS, left)).argsort(1)[:, :to_come]


@cache
def _starting_strengths() -> np.ndarray:
    return np.array([[a != b and strength.strength((a, b), ()) for b in DECK] for a in DECK], np.float32)


class ValueInputs:
    """Each row of `decks` is one alternative: the holes, the board so far, and the rest shuffled."""

    def __init__(
        self, decks: np.ndarray, state: HoldemState, seat: int, strategies: Sequence[Strategy | None]
    ) -> None:
        seats, shown = len(state.holes), len(state.shown_board)
        holes = decks[:, : 2 * seats].reshape(-1, seats, 2).transpose(1, 0, 2)
        board, rest = decks[:, 2 * seats : 2 * seats + shown], decks[:, 2 * seats + shown :]
        held, common = strength.pack(holes), strength.pack(board)
        to_come = strength.pack(rest[:, _run_outs(rest.shape[1], 5 - shown)])
        ends = common[0][:, None] + to_come[0], common[1][:, None] + to_come[1]
        self._seat, self._street = seat, state.street
        self._scores = strength.scores((held[0][..., None], held[1][..., None]), ends)
        self._ending = self._scores[seat].mean(1) / strength.BEST
        self._dealt: dict[tuple[int, ...], np.ndarray] = {}

        if shown:
            rivals = strength.scores(_RIVALS, (common[0][:, None], common[1][:, None]), shown + 2)
            now = strength.scores(held, common, shown + 2)[..., None]
            possible = (_RIVALS[1] & common[1][:, None]) == 0
            self._strengths = (np.sign(now - rivals) * possible).sum(2) / possible.sum(1) / 2 + 0.5
        else:
            self._strengths = _starting_strengths()[holes[..., 0], holes[..., 1]]

        self._others = {}
        for other in set(state.live) - {seat}:
            bot = getattr(strategies[other], "__self__", None)
            about = np.zeros((len(decks), _ABOUT_EACH), np.float32)
            about[:, 0], about[:, 1], about[:, 2] = 1, self._strengths[other], self._equity([other])
            kind = _KINDS.index(bot.name) if bot and bot.name in _KINDS else len(_KINDS)
            self._others[other] = kind, about

    def rows(self, state: HoldemState) -> np.ndarray:
        """The value network's input for each alternative, with the betting as it is in `state`."""
        betting, cards = self._betting(state), self._cards(state.live, slice(None))
        self._dealt[state.live] = cards[0]
        return np.hstack([np.broadcast_to(betting, (len(cards), len(betting))), cards], dtype=np.float32)

    def dealt_row(self, state: HoldemState) -> np.ndarray:
        """The first of `rows`, which is for the cards that were really dealt."""
        if state.live not in self._dealt:
            self._dealt[state.live] = self._cards(state.live, slice(1))[0]
        return np.concatenate([self._betting(state), self._dealt[state.live]], dtype=np.float32)

    def _betting(self, state: HoldemState) -> np.ndarray:
        """The inputs that are the same whatever the cards."""
        seat, chips = self._seat, state.chips
        others = len(state.live) - (seat in state.live)
        raises = [
            (move.seat == seat, move.street == self._street) for move in state.moves if move.action == "raise"
        ]
        return np.array([
            1 + sum(chips) / 16,  # First, since it also scales the value.
            *[self._street == street for street in range(4)],
            state.street > self._street, not others, others / 3, len(chips) / 4,
            chips[seat] / 20, (max(chips) - chips[seat]) / 8, state.actor == seat,
            *[raises.count((mine, now)) / 3 for mine in (True, False) for now in (True, False)],
            *[(seat - state.small_blind) % len(chips) == place for place in (0, 1)],
        ], np.float32)  # fmt: skip

    def _cards(self, live: tuple[int, ...], which: slice) -> np.ndarray:
        """The inputs of those alternatives that change only when somebody folds."""
        others = [other for other in live if other != self._seat]
        own, equity = self._strengths[self._seat, which], self._equity(others, which)
        by_kind = np.zeros((len(own), len(_KINDS) + 1, _ABOUT_EACH), np.float32)
        for other in others:
            kind, about = self._others[other]
            by_kind[:, kind] += about[which]
        best = self._strengths[others, which].max(0, initial=0)
        cards = np.array([equity, own, own**4, own**12, equity * own**4, best, self._ending[which]])
        return np.hstack([cards.T, by_kind.reshape(len(own), -1)], dtype=np.float32)

    def _equity(self, others: list[int], which: slice = slice(None)) -> np.ndarray:
        best = self._scores[others, which].max(0, initial=0)
        return np.sign(self._scores[self._seat, which] - best).sum(1) / best.shape[1] / 2 + 0.5
