"""The card abstraction of heads-up Limit Hold'em: hands that play alike share a bucket.

Before the flop each of the 169 starting hands has its own bucket. After it, a bucket is a band of hand
strength, a kind of draw and a kind of board. Earlier streets' buckets are forgotten; the betting is not.
"""

from functools import cache, lru_cache
from itertools import combinations

import numpy as np

from agentpro.games.cards import DECK
from agentpro.games.holdem import strength

HOLES = np.array(list(combinations(DECK, 2)))
"""All 1,326 pairs of hole cards. Arrays "by hole" follow this order."""

HOLE_INDEX = np.zeros((52, 52), int)
HOLE_INDEX[HOLES[:, 0], HOLES[:, 1]] = HOLE_INDEX[HOLES[:, 1], HOLES[:, 0]] = np.arange(len(HOLES))
PACKED_HOLES = strength.pack(HOLES)

_DRAWS = 4  # None, one rank for a straight, two ranks for a straight, a flush.
_TEXTURES = 4  # Whether the board is paired, and whether it allows a flush.
_BANDS = 20
_RIVER_BANDS = 32
BUCKET_COUNTS = (169, _BANDS * _DRAWS * _TEXTURES, _BANDS * _DRAWS * _TEXTURES, _RIVER_BANDS * _TEXTURES)

_RANKS, _SUITS = HOLES // 4, HOLES % 4
_RANK_BITS = 1 << _RANKS[:, 0] | 1 << _RANKS[:, 1]
_SUIT_COUNTS = np.array([(suit == _SUITS).sum(1) for suit in range(4)])


def possible_holes(cards: tuple[int, ...]) -> np.ndarray:
    """By hole, whether it holds none of these cards."""
    if not cards:
        return np.ones(len(HOLES), bool)
    return (PACKED_HOLES[1] & strength.pack(cards)[1]) == 0


def hole_scores(board: tuple[int, ...]) -> np.ndarray:
    """By hole, the score of its best hand with this board; 0 where it shares a card with the board."""
    possible = possible_holes(board)
    holes = PACKED_HOLES[0][possible], PACKED_HOLES[1][possible]
    scores = np.zeros(len(HOLES), np.int16)
    scores[possible] = strength.scores(holes, strength.pack(board), len(board) + 2)
    return scores


@lru_cache(maxsize=256)
def buckets(board: tuple[int, ...]) -> np.ndarray:
    """By hole, its bucket on this board.

    >>> len(set(buckets(())))
    169
    """
    if not board:
        low, high = _RANKS.T
        suited = _SUITS[:, 0] == _SUITS[:, 1]
        return np.where(suited, 13 * high + low, 13 * low + high)
    suit_counts = np.bincount([card % 4 for card in board], minlength=4)
    paired = len({card // 4 for card in board}) < len(board)
    texture = 2 * paired + int(suit_counts.max() >= 3)
    if len(board) == 5:
        return _bands(board, _RIVER_BANDS) * _TEXTURES + texture
    return (_bands(board, _BANDS) * _DRAWS + _draws(board, suit_counts)) * _TEXTURES + texture


def _bands(board: tuple[int, ...], count: int) -> np.ndarray:
    """By hole, its band of strength. The bands narrow towards the top, where the big pots are played."""
    scores = hole_scores(board)
    field = np.sort(scores[scores > 0])
    ahead_of = (field.searchsorted(scores, "left") + field.searchsorted(scores, "right")) / (2 * len(field))
    return np.minimum((count * (1 - (1 - ahead_of) ** 0.6)).astype(int), count - 1)


def _draws(board: tuple[int, ...], suit_counts: np.ndarray) -> np.ndarray:
    board_ranks = sum({1 << card // 4 for card in board})
    outs = _straight_outs()
    straight = np.clip(outs[_RANK_BITS | board_ranks] - outs[board_ranks], 0, 2)
    flush = ((_SUIT_COUNTS + suit_counts[:, None] == 4) & (_SUIT_COUNTS > 0)).any(0)
    return np.where(flush, 3, straight)


@cache
def _straight_outs() -> np.ndarray:
    return np.array([strength.straight_outs(ranks) for ranks in range(1 << 13)])
