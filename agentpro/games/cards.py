"""Playing cards as numbers 0 to 51 (rank * 4 + suit), as codes such as "Ah", and in words."""

from collections.abc import Iterable
from typing import Any

RANKS = "23456789TJQKA"
SUITS = "cdhs"
RANK_WORDS = (
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "jack",
    "queen",
    "king",
    "ace",
)
SUIT_WORDS = ("clubs", "diamonds", "hearts", "spades")
DECK = range(52)

CODES = tuple(rank + suit for rank in RANKS for suit in SUITS)
RLCARD_CODES = tuple(code[::-1].upper() for code in CODES)
WORDS = tuple(f"{rank} of {suit}" for rank in RANK_WORDS for suit in SUIT_WORDS)
FROM_CODE = {code: card for card, code in enumerate(CODES)}
FROM_RLCARD = {code: card for card, code in enumerate(RLCARD_CODES)}


def spoken(cards: Iterable[int]) -> str:
    """
    >>> spoken([FROM_RLCARD["HT"], FROM_CODE["As"]])
    'ten of hearts, ace of spades'
    """
    return ", ".join(WORDS[card] for card in cards)


def codes(cards: Iterable[int]) -> list[str]:
    return [CODES[card] for card in cards]


def from_rlcard(cards: Iterable[Any]) -> tuple[int, ...]:
    """The numbers of RLCard's card objects."""
    return tuple(FROM_RLCARD[card.get_index()] for card in cards)


def rlcard_codes(cards: Iterable[int]) -> list[str]:
    return [RLCARD_CODES[card] for card in cards]


def rlcard_faces(cards: Iterable[Any]) -> tuple[str, ...]:
    """The codes, such as "Ah", of RLCard's card objects."""
    return tuple(card.rank + card.suit.lower() for card in cards)
