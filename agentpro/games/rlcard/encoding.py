"""An RLCard env's observations as a network's input."""

from functools import partial
from typing import Any

import numpy as np

from agentpro.core.errors import GameError
from agentpro.core.observation import Encoding

_LEDUC_RANKS = "JQK"
_LEDUC_ROUND = 4  # The most moves in one round: check, raise, raise, call.


def env_encoding(seats: int, longest: int, actions: int) -> Encoding:
    """The seat, then the env's own vector. Dou Dizhu's differ in length by seat, so they are padded."""
    return Encoding(seats + longest, actions, partial(_seat_and_vector, seats, longest))


def _seat_and_vector(seats: int, longest: int, view: Any) -> np.ndarray:
    vector = view.vector
    if len(vector) > longest:
        raise GameError(f"its `obs` grew from {longest} to {len(vector)} numbers; a network needs one size")
    inputs = np.zeros(seats + longest, np.float32)
    inputs[view.seat] = 1
    inputs[seats : seats + len(vector)] = vector
    return inputs


def _encode_leduc(view: Any) -> np.ndarray:
    """The private card, the public one, the position and every move. RLCard's vector has only the chips."""
    raw, moves = view.rlcard_state["raw_obs"], view.rlcard_state["action_record"]
    card = raw["hand"][1]
    board = raw["public_card"] and raw["public_card"][1]
    small_blind = moves[0][0] if moves else view.seat
    betting = np.zeros((2, _LEDUC_ROUND, 2))
    round_number = turn = 0
    for _, action in moves:
        betting[round_number, turn, int(action == "raise")] = 1
        turn += 1
        if action != "raise" and turn > 1:
            round_number, turn = round_number + 1, 0
    cards = [*(card == rank for rank in _LEDUC_RANKS), *(board == rank for rank in _LEDUC_RANKS)]
    table = [card == board, small_blind == view.seat, raw["my_chips"] / 4, "call" in view.legal]
    return np.array([*cards, *table, *betting.ravel()], np.float32)


LEDUC_ENCODING = Encoding(inputs=26, actions=4, encode=_encode_leduc)
