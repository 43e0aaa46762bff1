"""Tiny envs, each with one habit of real RLCard games. Each docstring gives the right result."""

import random

import numpy as np
from rlcard.envs import Env


class Engine:
    """Two seats get one card each and move once. The higher card wins 1."""

    def init_game(self):
        self.cards, self.turn = self.shuffled(), 0
        return self.get_state(0), 0

    def shuffled(self):
        return [int(card) for card in self.np_random.permutation(50)[:2]]

    def get_state(self, seat):
        return {"your_card": self.cards[seat]}

    def get_player_id(self):
        return self.turn % 2

    def is_over(self):
        return self.turn == 2

    def get_num_players(self):
        return 2

    def get_num_actions(self):
        return 2

    def step(self, action):
        self.turn += 1
        return self.get_state(self.turn % 2), self.turn % 2


class Plain(Env):
    """The control: nothing is wrong."""

    name, rules, engine, names = "tiny", "The higher card wins.", Engine, ("left", "right")
    public_moves = True

    def __init__(self, config):
        self.game = self.engine()
        super().__init__(config)

    def _extract_state(self, state):
        return {"obs": np.eye(50)[state["your_card"]], "raw_obs": state, "legal_actions": {0: None, 1: None}}

    def _decode_action(self, number):
        return self.names[number]

    def get_payoffs(self):
        return np.array([1, -1] if self.game.cards[0] > self.game.cards[1] else [-1, 1])


class DictPayoffs(Plain):
    """Right: payoffs of +1 and -1, as RLCard's `tournament` reads them; or a refusal."""

    def get_payoffs(self):
        return dict(enumerate(super().get_payoffs()))


class FaceDown(Plain):
    """Right: P1 is not told `P0: bury card 17`."""

    public_moves = None

    def _decode_action(self, number):
        return f"bury card {self.game.cards[self.get_player_id()]}" if number else "keep"


class GlobalShuffle(Engine):
    def shuffled(self):
        return random.sample(range(50), 2)


class Unseeded(Plain):
    """Right: runs repeat, or they warn and `compare` does not claim shared deals."""

    engine = GlobalShuffle


class FlatState(Plain):
    """Right: `Your card: 17.`, or a warning."""

    def _extract_state(self, state):
        return state | {"obs": [], "legal_actions": {0: None, 1: None}}


class VectorOnly(Plain):
    """Right: a warning that the model is shown only numbers."""

    def _extract_state(self, state):
        full = super()._extract_state(state)
        return full | {"raw_obs": full["obs"]}


class LongRecord(Plain):
    """Right: it plays, ignoring the third part."""

    def step(self, action, raw_action=False):
        result = super().step(action, raw_action)
        self.action_recorder[-1] += ({"note": "for a display"},)
        return result


class ListOfDicts(Plain):
    """Right: each dict in brackets."""

    def _extract_state(self, state):
        return super()._extract_state(state | {"won": [{"a": 1, "b": 2}, {"a": 3, "b": 4}]})


class RankFirst(Plain):
    """Right: one spelling, or both are read."""

    names = ("4S", "9H")

    def _extract_state(self, state):
        return super()._extract_state(state | {"hand": ["S4", "H9"]})


class SuitSymbols(Plain):
    """Right: `Action: A♠` plays A♠."""

    names = ("A♠", "A♥")
