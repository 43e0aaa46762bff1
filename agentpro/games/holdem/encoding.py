"""A Hold'em observation as a network's input, at any number of seats.

RLCard's own 72 numbers mix the hole cards with the board, and show neither position nor who raised.
"""

import math
from functools import lru_cache

import numpy as np

from agentpro.core.records import Encoding
from agentpro.games.holdem import strength
from agentpro.games.holdem.view import ACTIONS, HoldemView

_MOST_COUNTED = 4  # Of one kind of move by one player in one street.


def encode(view: HoldemView) -> np.ndarray:
    return np.array([*_cards(view.hole, view.board), *_table(view), *_betting(view)], np.float32)


@lru_cache(maxsize=4096)
def _cards(hole: tuple[int, ...], board: tuple[int, ...]) -> tuple[float, ...]:
    """The ranks in the hole and on the board, apart, and what they make together."""
    hole_ranks, board_ranks, board_suits = [0] * 13, [0] * 13, [0] * 4
    for card in hole:
        hole_ranks[card // 4] += 1
    for card in board:
        board_ranks[card // 4] += 1
        board_suits[card % 4] += 1
    high, low, suited = strength.starting_class(hole)
    ahead_of = strength.strength(hole, board)
    longest_suit = max(board_suits[card % 4] + 1 + suited for card in hole)
    cards_to_come = 0 < len(board) < 5
    return (
        *hole_ranks,
        *board_ranks,
        *(high / 6, low / 6, high == low, suited, 0 < high - low < 3),
        *(4 * ahead_of**power for power in (1, 2, 4, 12)),
        strength.has_draw(hole, board),
        cards_to_come and longest_suit == 4,
        max(board_ranks) > 1,
        max(board_suits) >= 3,
    )


def _table(view: HoldemView) -> tuple[float, ...]:
    """The street, the position, and the price of going on."""
    seats, rivals = len(view.chips), len(view.live) - 1
    place = (view.seat - view.small_blind) % seats
    acted = {move.seat for move in view.moves if move.street == view.street}
    yet_to_act = len(set(view.live) - acted - {view.seat})
    return (
        *(view.street == street for street in range(4)),
        *(place == 0, place == 1, place == seats - 1),
        *(rivals == 1, min(rivals, 3), min(yet_to_act, 3)),
        *(view.to_call > 0, 5 * view.pot_odds, math.log(view.pot)),
        math.log1p(view.chips[view.seat]),
        view.chips[view.seat] / 20,
        view.raise_counts[view.street] == 4,
        4 * view.strength**rivals,
    )


def _betting(view: HoldemView) -> list[float]:
    """By street, the raises and the calls or checks of: this seat, the last rival to raise, and the rest."""
    raisers = [move.seat for move in view.moves if move.action == "raise" and move.seat != view.seat]
    aggressor = raisers[-1] if raisers else None
    counts = [0.0] * 24
    for street, seat, action in view.moves:
        if action != "fold" and seat in view.live:
            who = 0 if seat == view.seat else 1 if seat == aggressor else 2
            place = 6 * street + 2 * who + (action == "raise")
            counts[place] += counts[place] < _MOST_COUNTED
    this_street = counts[6 * view.street : 6 * view.street + 6]
    return counts + this_street


ENCODING = Encoding(inputs=86, actions=len(ACTIONS), encode=encode)
