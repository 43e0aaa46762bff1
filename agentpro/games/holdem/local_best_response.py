"""Local best response (Lisý and Bowling, 2017) for heads-up Limit Hold'em.

It tracks which cards its opponent may hold by asking the opponent's strategy what it would have done with
them. It then takes the action that wins most if, from the next turn on, the hand is checked and called to
the showdown. It never sees the opponent's cards, so what it wins is a lower bound on exploitability.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from agentpro.core.agent import Bot
from agentpro.core.observation import Strategy
from agentpro.core.seeds import derive
from agentpro.games.cards import DECK
from agentpro.games.holdem import strength
from agentpro.games.holdem.abstraction import HOLES, possible_holes
from agentpro.games.holdem.state import HoldemState
from agentpro.games.holdem.view import HoldemView

_RANGE_SIZE = 60  # The opponent's range is a sample of this many holes, where that many fit its play.
_RUN_OUTS = 100
_REMEMBERED_ANSWERS = 200_000

Hole = tuple[int, ...]


class Range(NamedTuple):
    """Holes that the opponent may hold, and how likely each is."""

    holes: list[Hole]
    weights: np.ndarray


class LocalBestResponse(Bot):
    """Exploits one known strategy."""

    name = "local-best-response"

    def __init__(self, opponent: Strategy, *, standard: bool) -> None:
        self._opponent, self._standard = opponent, standard
        self._answers: dict[tuple[Any, ...], dict[Hole, Mapping[str, float]]] = {}
        self._asked = 0

    def strategy(self, view: Any) -> Mapping[str, float]:
        stay = "check" if "check" in view.legal else "call"
        state, turns = self._replay(view)
        holes, weights = self._range(view, turns)
        wins = _win_chances(view, holes)
        # Each value is the chips that the rest of the hand brings in; a fold brings in none.
        values = {stay: weights @ (wins * (view.pot + view.to_call)) - view.to_call}
        if stay == "call":
            values["fold"] = 0.0
        if "raise" in view.legal:
            state.apply("raise")
            facing_raise = state.observe()
            folds = np.array([self._ask(facing_raise, hole).get("fold", 0.0) for hole in holes])
            paid = facing_raise.pot - view.pot
            when_called = wins * (facing_raise.pot + facing_raise.to_call) - paid
            values["raise"] = weights @ (folds * view.pot + (1 - folds) * when_called)
        return {max(values, key=values.__getitem__): 1.0}

    def _replay(self, view: HoldemView) -> tuple[HoldemState, list[tuple[HoldemView, str]]]:
        """The hand up to now, and the opponent's turns in it. Our cards stand in for its own."""
        state = HoldemState([view.hole] * 2, view.board, view.small_blind, standard=self._standard)
        turns = []
        for move in view.moves:
            if move.seat != view.seat:
                turns.append((state.observe(), move.action))
            state.apply(move.action)
        return state, turns

    def _range(self, view: HoldemView, turns: Sequence[tuple[HoldemView, str]]) -> Range:
        # The same order at each turn of a hand, so that earlier answers are used again.
        order = np.random.default_rng(derive("range", *view.hole)).permutation(len(HOLES))
        candidates = order[possible_holes(view.hole + view.board)[order]]
        holes, weights = [], []
        for hole in map(tuple, HOLES[candidates].tolist()):
            weight = 1.0
            for turn, action in turns:
                weight *= self._ask(turn, hole).get(action, 0.0)
                if not weight:
                    break
            else:
                holes.append(hole)
                weights.append(weight)
                if len(holes) == _RANGE_SIZE:
                    break
        if not holes:  # Only a strategy that depends on the order of its two cards leaves none.
            return self._range(view, ())
        return Range(holes, np.array(weights) / sum(weights))

    def _ask(self, view: HoldemView, hole: Hole) -> Mapping[str, float]:
        """What the opponent would do at that turn with that hole."""
        if self._asked > _REMEMBERED_ANSWERS:
            self._answers, self._asked = {}, 0
        answers = self._answers.setdefault((view.small_blind, view.board, view.moves), {})
        if hole not in answers:
            answers[hole] = self._opponent(replace(view, hole=hole))
            self._asked += 1
        return answers[hole]


def _win_chances(view: HoldemView, holes: Sequence[Hole]) -> np.ndarray:
    """Against each hole, our chance of winning a showdown, with a tie as half."""
    unseen = [card for card in DECK if card not in view.hole + view.board]
    to_come = 5 - len(view.board)
    if to_come < 2:
        run_outs = np.array([[card] for card in unseen] if to_come else [[]], int)
    else:
        random = np.random.default_rng(derive("run-outs", *view.hole, *view.board))
        run_outs = random.permuted(np.tile(unseen, (_RUN_OUTS, 1)), axis=1)[:, :to_come]
    boards = strength.pack(np.hstack([np.tile(np.array(view.board, int), (len(run_outs), 1)), run_outs]))
    theirs = strength.pack(holes)
    hole, board = ((theirs[1][:, None] & boards[1]) == 0).nonzero()
    our_scores = strength.scores(strength.pack(view.hole), boards)[board]
    their_scores = strength.scores((theirs[0][hole], theirs[1][hole]), (boards[0][board], boards[1][board]))
    results = (1 + np.sign(our_scores - their_scores)) / 2
    return np.bincount(hole, results, len(holes)) / np.maximum(np.bincount(hole, minlength=len(holes)), 1)
