"""Poker hand strength, for one hand or thousands at once, and the card abstraction that rests on it.

Scores are phevaluator's, negated to rise. Hands that play alike share a *bucket*: before the flop one for
each of the 169 starting hands, and after it one for each band of strength, kind of draw and kind of board.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np
from phevaluator import evaluate_cards

from agentpro.games.cards import DECK

BEST = 7462
_CATEGORIES = (
    (10, "a straight flush"),
    (166, "four of a kind"),
    (322, "a full house"),
    (1599, "a flush"),
    (1609, "a straight"),
    (2467, "three of a kind"),
    (3325, "two pair"),
    (6185, "one pair"),
    (BEST, "high card"),
)

# Up to seven of these add up to a number that identifies the ranks (Kenneth Shackleton's face weights).
_WEIGHTS = (0, 1, 5, 22, 98, 453, 2031, 8698, 22854, 83661, 262349, 636345, 1479181)
# A card's key holds its weight and, higher up, a 1 in its suit's four-bit counter.
_KEYS = np.array([_WEIGHTS[card // 4] + (1 << (24 + 4 * (card % 4))) for card in range(52)])
_BITS = np.array([1 << (13 * (card % 4) + card // 4) for card in range(52)])

Packed = tuple[Any, Any]

HOLES = np.array(list(combinations(DECK, 2)))
"""All 1,326 pairs of hole cards. Arrays "by hole" follow this order."""

HOLE_INDEX = np.zeros((52, 52), int)
HOLE_INDEX[HOLES[:, 0], HOLES[:, 1]] = HOLE_INDEX[HOLES[:, 1], HOLES[:, 0]] = np.arange(len(HOLES))

_DRAWS = 4  # None, one rank for a straight, two ranks for a straight, a flush.
_TEXTURES = 4  # Whether the board is paired, and whether it allows a flush.
_BANDS = 20
_RIVER_BANDS = 32
BUCKET_COUNTS = (169, _BANDS * _DRAWS * _TEXTURES, _BANDS * _DRAWS * _TEXTURES, _RIVER_BANDS * _TEXTURES)

_RANKS, _SUITS = HOLES // 4, HOLES % 4
_RANK_BITS = 1 << _RANKS[:, 0] | 1 << _RANKS[:, 1]
_SUIT_COUNTS = np.array([(suit == _SUITS).sum(1) for suit in range(4)])


def score(cards: Sequence[int]) -> int:
    """From 1 to `BEST`, for the best five of five to seven cards."""
    return BEST + 1 - evaluate_cards(*cards)


def category(cards: Sequence[int]) -> str:
    rank = evaluate_cards(*cards)
    return next(name for worst, name in _CATEGORIES if rank <= worst)


def board_category(board: Sequence[int]) -> str:
    """The category of three to five cards. Fewer than five can only be of a kind."""
    if len(board) == 5:
        return category(board)
    repeats = sorted(Counter(card // 4 for card in board).values())
    if repeats == [2, 2]:
        return "two pair"
    return {1: "high card", 2: "one pair", 3: "three of a kind", 4: "four of a kind"}[repeats[-1]]


@cache
def _by_ranks(size: int) -> np.ndarray:
    table = np.zeros(7 * _WEIGHTS[-1], dtype=np.int16)
    for ranks in combinations_with_replacement(range(13), size):
        if all(first != fifth for first, fifth in zip(ranks, ranks[4:], strict=False)):
            mixed_suits = [4 * rank + i % 4 for i, rank in enumerate(ranks)]
            table[sum(_WEIGHTS[rank] for rank in ranks)] = score(mixed_suits)
    return table


@cache
def _by_flush() -> np.ndarray:
    table = np.zeros(1 << 13, dtype=np.int16)
    for size in 5, 6, 7:
        for ranks in combinations(range(13), size):
            table[sum(1 << rank for rank in ranks)] = score([4 * rank for rank in ranks])
    return table


def pack(cards: Any) -> Packed:
    """Sum sets of cards, which lie along the last axis, into the form that `scores` takes."""
    columns = np.asarray(cards).T
    return _KEYS[columns].sum(0).T, _BITS[columns].sum(0).T


PACKED_HOLES = pack(HOLES)


def scores(holes: Packed, boards: Packed, size: int = 7) -> np.ndarray:
    """`score` for each hole with each board, broadcast together. `size` is their number of cards."""
    keys = holes[0] + boards[0]
    result = _by_ranks(size)[keys & 0xFFFFFF]
    five_suited = (keys + (0x3333 << 24)) & (0x8888 << 24)
    if (flushes := five_suited.nonzero())[0].size:
        suit = (np.frexp(five_suited[flushes])[1] - 28) // 4
        result[flushes] = _by_flush()[((holes[1] + boards[1])[flushes] >> (13 * suit)) & 0x1FFF]
    return result


@lru_cache(maxsize=1024)
def _field(board: tuple[int, ...]) -> np.ndarray:
    """The score of every pair of cards that is not on the board."""
    possible = possible_holes(board)
    return scores((PACKED_HOLES[0][possible], PACKED_HOLES[1][possible]), pack(board), len(board) + 2)


def starting_class(hole: Sequence[int]) -> tuple[int, int, bool]:
    high, low = max(hole), min(hole)
    return high // 4, low // 4, high % 4 == low % 4


@cache
def _starting_strengths() -> dict[tuple[int, int, bool], float]:
    """Each starting hand's place among all 1,326, by its simulated wins against a random hand."""
    draws = np.random.RandomState(0).random_sample((8000, 50)).argsort(1)[:, :7]
    wins = {}
    for kind, hole in {starting_class(pair): pair for pair in HOLES.tolist()}.items():
        dealt = np.delete(np.arange(52), hole)[draws]
        boards = pack(dealt[:, 2:])
        wins[kind] = np.sign(scores(pack(hole), boards) - scores(pack(dealt[:, :2]), boards)).mean()
    everyone = np.array([wins[starting_class(pair)] for pair in HOLES.tolist()])
    return {kind: float(1 + np.sign(won - everyone).mean()) / 2 for kind, won in wins.items()}


@lru_cache(maxsize=4096)
def strength(hole: tuple[int, ...], board: tuple[int, ...]) -> float:
    """Hand strength: the share of two-card hands that this one beats, ties as half. Preflop, by equity."""
    if not board:
        return _starting_strengths()[starting_class(hole)]
    own, field = score(hole + board), _field(board)
    return int(np.count_nonzero(field < own) + np.count_nonzero(field <= own)) / (2 * len(field))


def has_draw(hole: tuple[int, ...], board: tuple[int, ...]) -> bool:
    """Whether a card to come could make a flush, or either of two ranks a straight, using the hole."""
    if len(board) not in (3, 4):
        return False
    suits = [card % 4 for card in hole + board]
    if suits.count(suits[0]) == 4 or suits.count(suits[1]) == 4:
        return True
    shared = sum({1 << card // 4 for card in board})
    return straight_outs(shared | 1 << hole[0] // 4 | 1 << hole[1] // 4) >= 2 > straight_outs(shared)


@cache
def straight_outs(ranks: int) -> int:
    """How many other ranks would each complete a straight. `ranks` has a bit for each rank held."""
    straights = [0b1000000001111, *(0b11111 << low for low in range(9))]
    missing = {straight & ~ranks for straight in straights}
    return 0 if 0 in missing else sum(gap.bit_count() == 1 for gap in missing)


def possible_holes(cards: tuple[int, ...]) -> np.ndarray:
    """By hole, whether it holds none of these cards."""
    if not cards:
        return np.ones(len(HOLES), bool)
    return (PACKED_HOLES[1] & pack(cards)[1]) == 0


def hole_scores(board: tuple[int, ...]) -> np.ndarray:
    """By hole, the score of its best hand with this board; 0 where it shares a card with the board."""
    by_hole = np.zeros(len(HOLES), np.int16)
    by_hole[possible_holes(board)] = _field(board)
    return by_hole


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
    own, field = hole_scores(board), np.sort(_field(board))
    ahead_of = (field.searchsorted(own, "left") + field.searchsorted(own, "right")) / (2 * len(field))
    return np.minimum((count * (1 - (1 - ahead_of) ** 0.6)).astype(int), count - 1)


def _draws(board: tuple[int, ...], suit_counts: np.ndarray) -> np.ndarray:
    board_ranks = sum({1 << card // 4 for card in board})
    outs = _straight_outs()
    straight = np.clip(outs[_RANK_BITS | board_ranks] - outs[board_ranks], 0, 2)
    flush = ((_SUIT_COUNTS + suit_counts[:, None] == 4) & (_SUIT_COUNTS > 0)).any(0)
    return np.where(flush, 3, straight)


@cache
def _straight_outs() -> np.ndarray:
    return np.array([straight_outs(ranks) for ranks in range(1 << 13)])
