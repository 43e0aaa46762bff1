"""Take the luck out of a Hold'em payoff, in the manner of AIVAT (Burch et al., 2018).

Whenever cards are dealt, or an opponent with a known strategy draws an action, we note the surprise: some
quantities after the event, less their expectation before it. A surprise has mean zero, and so has a
surprise times any weight that was fixed before the event. So subtracting the weighted surprises never
biases a result, however poor the weights. Ours come from a small network, trained once on bots' games to
leave the least variance (train_examples/train_luck.py).
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from agentpro.files import DATA
from agentpro.games import strength
from agentpro.games.base import Strategy
from agentpro.games.cards import DECK
from agentpro.games.holdem import HoldemState
from agentpro.games.holdem_view import ACTIONS, BOARD_SIZES
from agentpro.records import Hand
from agentpro.seeds import derive

_OWN_CARDS, _OTHERS_CARDS, _BOARD, _ACTION = range(4)
_KINDS = ("random", "dqn", "dmc", "rule")
_SAMPLED_BOARDS = 400
_POWERS = np.array([1, 2, 4, 8, 16])
_OUTLOOK = 5
_SURPRISES = {
    _OWN_CARDS: slice(0, 5),
    _OTHERS_CARDS: slice(0, 5),
    _BOARD: slice(5, 10),
    _ACTION: slice(10, 14),
}
WIDTH = 14


@cache
def _draws(cards: int) -> np.ndarray:
    """Fixed places in a deck of that size. In a shuffled deck, each row is a fair sample."""
    return np.random.RandomState(cards).random_sample((_SAMPLED_BOARDS, cards)).argsort(1)


@cache
def _run_outs(cards: int, to_come: int) -> np.ndarray:
    return np.array(list(combinations(range(cards), to_come)), dtype=int)


@cache
def _usual_start() -> np.ndarray:
    strengths = np.array([strength.strength(hole, ()) for hole in combinations(DECK, 2)])
    return (strengths[:, None] ** _POWERS).mean(0)


class _Showdowns:
    """Each seat's score on each way the board could end."""

    def __init__(self, scores: np.ndarray, seat: int) -> None:
        self._scores, self._seat = scores, seat
        self._known: dict[tuple[int, ...], list[float]] = {}

    def outlook(self, live: tuple[int, ...]) -> list[float]:
        """Five expectations at a showdown: winning, each side's score, and each score when winning."""
        if live not in self._known:
            others = [seat for seat in live if seat != self._seat]
            own = self._scores[self._seat]
            best = self._scores[others].max(0) if others else 0 * own
            parts = np.empty((_OUTLOOK, len(own)), np.float32)
            parts[0] = np.sign(own - best) / 2 + 0.5
            parts[1], parts[2] = own, best
            parts[1:3] /= strength.BEST
            parts[3:] = parts[1:3] * parts[0]
            self._known[live] = (parts.sum(1) / len(own)).tolist()
        return self._known[live]


class _Walk:
    """Goes through a hand and notes, for each chance event, what was known before it and its surprise."""

    def __init__(self, hand: Hand, strategies: Sequence[Strategy | None], standard: bool) -> None:
        self.known: list[list[float]] = []
        self.surprises: list[np.ndarray] = []
        self._seat, self._strategies = hand.seat, strategies
        self._kinds = [getattr(getattr(strategy, "__self__", None), "name", "") for strategy in strategies]
        self._state = state = HoldemState.from_cards(hand.cards, standard=standard)
        self._random = np.random.default_rng(derive(hand.seed, "luck", hand.rotation))
        self._holes = tuple(part[:, None] for part in strength.pack(state.holes))
        self._deal()
        for decision in hand.decisions:
            if decision.seat == self._seat and decision.action == "fold":
                break  # The payoff is settled.
            self._move(decision.seat, decision.action)

    def _deal(self) -> None:
        state, seat = self._state, self._seat
        own = strength.strength(state.holes[seat], ())
        self._note(_OWN_CARDS, own**_POWERS - _usual_start(), None)
        self._now = self._sample(others_known=True)
        before = self._sample(others_known=False).outlook(state.live)
        self._note(_OTHERS_CARDS, np.subtract(self._now.outlook(state.live), before), None)
        # The weights may not see the sampling error that the surprises contain, so they get their own.
        self._seen = self._sample(others_known=True)

    def _move(self, actor: int, action: str) -> None:
        state, street = self._state, self._state.street
        if (strategy := self._strategies[actor]) and len(chances := strategy(state.observe())) > 1:
            surprise = [(name == action) - chances.get(name, 0) for name in ACTIONS]
            without = self._seen.outlook(tuple(seat for seat in state.live if seat != actor))
            self._note(_ACTION, surprise, street, actor, without[0])
        state.apply(action)
        if state.actor is not None and state.street > street:
            after = self._enumerate()
            self._note(_BOARD, np.subtract(after.outlook(state.live), self._now.outlook(state.live)), street)
            self._now = self._seen = after

    def _sample(self, *, others_known: bool) -> _Showdowns:
        holes = self._state.holes
        deck = self._random.permutation(self._without(holes if others_known else [holes[self._seat]]))
        cards = deck[_draws(len(deck))[:, : 5 if others_known else 5 + 2 * len(holes)]]
        packed: Any = self._holes
        if not others_known:
            drawn = cards[:, 5:].reshape(-1, len(holes), 2).transpose(1, 0, 2)
            drawn[self._seat] = holes[self._seat]
            packed = strength.pack(drawn)
        return _Showdowns(strength.scores(packed, strength.pack(cards[:, :5])), self._seat)

    def _enumerate(self) -> _Showdowns:
        board = self._state.shown_board
        deck = self._without([*self._state.holes, board])
        shown, to_come = strength.pack(board), strength.pack(deck[_run_outs(len(deck), 5 - len(board))])
        holes: Any = self._holes
        return _Showdowns(strength.scores(holes, (shown[0] + to_come[0], shown[1] + to_come[1])), self._seat)

    @staticmethod
    def _without(groups: Sequence[Sequence[int]]) -> np.ndarray:
        return np.array(sorted(set(DECK).difference(*groups)))

    def _note(
        self, event: int, surprise: Any, street: int | None, actor: int | None = None, alone: float = 0
    ) -> None:
        """`street` is the last whose cards are known before the event, or None during the deal."""
        state, seat = self._state, self._seat
        chips, others = state.chips, [other for other in state.live if other != seat]
        board = state.board[: BOARD_SIZES[street or 0]]
        own = 0.5 if event == _OWN_CARDS else strength.strength(state.holes[seat], board)
        cards = [0.0] * (_OUTLOOK + 3)
        if street is not None:
            theirs = [strength.strength(state.holes[other], board) for other in others]
            draw = strength.has_draw(state.holes[seat], board)
            cards = [*self._seen.outlook(state.live), max(theirs), sum(theirs) / len(theirs), draw]
        raisers = [
            (move.seat == seat, move.street == street) for move in state.moves if move.action == "raise"
        ]
        kinds = [self._kinds[other] for other in others]
        self.known.append([
            1 + sum(chips) / 16,  # First, since it also scales the weights.
            *(event == kind for kind in range(4)),
            *(street == number for number in range(4)),
            own, *cards, alone, len(others) / 3, len(chips) / 4,
            chips[seat] / 20, (max(chips) - chips[seat]) / 8,
            0 if actor is None else (max(chips) - chips[actor]) / 8,
            *(raisers.count((mine, now)) / 3 for mine in (True, False) for now in (True, False)),
            *((seat - state.small_blind) % len(chips) == place for place in (0, 1)),
            *(kinds.count(kind) / 2 for kind in _KINDS),
        ])  # fmt: skip
        self.surprises.append(np.zeros(WIDTH, np.float32))
        self.surprises[-1][_SURPRISES[event]] = surprise


def chance_events(
    hand: Hand, strategies: Sequence[Strategy | None], standard: bool
) -> tuple[np.ndarray, np.ndarray]:
    """One row for each chance event of a hand: what was known before it, and its surprise."""
    walk = _Walk(hand, strategies, standard)
    return np.array(walk.known, np.float32), np.array(walk.surprises)


@cache
def _network() -> list[tuple[np.ndarray, np.ndarray]]:
    tensors = load_file(DATA / "luck.safetensors")
    return [(tensors[f"{layer}.weight"].T.copy(), tensors[f"{layer}.bias"]) for layer in (0, 2, 4)]


class LuckRemover:
    """A `Judge` that gives a hand its adjusted payoff."""

    def __init__(self, standard: bool) -> None:
        self._standard = standard

    def __call__(self, hand: Hand, strategies: Sequence[Strategy | None]) -> None:
        known, surprises = chance_events(hand, strategies, self._standard)
        *hidden, (weights, bias) = _network()
        signal = known
        for layer, shift in hidden:
            signal = np.maximum(signal @ layer + shift, 0)
        hand.adjusted_payoff = hand.payoff - float(
            ((signal @ weights + bias) * known[:, :1] * surprises).sum()
        )
