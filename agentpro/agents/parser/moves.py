"""Check that an answer names exactly one legal move."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

LONGEST_ANSWER = 200

Words = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+(?:\.[0-9]+)?|[.,;!?/|(\n♠♥♦♣]")
_LIST_NUMBER = re.compile(r"^[\s*_(]{0,6}[0-9]{1,2}[.)] (?=[*_`]{0,2}[^\W\d]{3})")
_SYNONYMS = {
    "hit": [
        "take a hit",
        "ask for a hit",
        *(
            f"{verb} {which} card"
            for verb in ("take", "draw", "request", "ask for")
            for which in ("a", "another", "an additional", "one more")
        ),
    ],
    "stand": ["stay"],
    "raise": ["bet"],
    "check": ["call"],
    "check call": ["check", "call"],
}
_RANKS = {
    "2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "7": "seven", "8": "eight", "9": "nine",
    "T": "ten", "J": "jack", "Q": "queen", "K": "king", "A": "ace",
}  # fmt: skip
_SUITS = {"S": ("♠", "spades"), "H": ("♥", "hearts"), "D": ("♦", "diamonds"), "C": ("♣", "clubs")}
_CARD_CODES = {
    f"{word} of {name}": rank + suit for rank, word in _RANKS.items() for suit, (_, name) in _SUITS.items()
}
_SUIT_LETTERS = str.maketrans({symbol: letter for letter, (symbol, _) in _SUITS.items()})


def _words(text: str) -> Words:
    return tuple(_WORD.findall(text.casefold()))


def _phrases(*texts: str) -> tuple[Words, ...]:
    return tuple(map(_words, texts))


_FILLERS = _phrases(
    *("\n", "(", "to", "i", "will", "ll", "would", "choose", "still", "play", "the"),
    *("take a risk and", "take a calculated risk and", "take the risk and"),
)
_ALWAYS_MOVES = _phrases("hit", "stand", "call", "raise", "fold", "check")
_JOINS = _phrases(",", "/", "|", "and", "or", ", or", "(or")
_HEDGES = ("if", "unless", "?", "would", "could", "might", "is", "seems")


class Moves:
    """The legal moves of one turn, and the phrases that name each."""

    def __init__(self, legal: tuple[str, ...]) -> None:
        self._legal = legal
        cards = {_words(name): move for move in legal for name in _card_names(move)}
        synonyms = {_words(phrase): move for move in legal for phrase in _SYNONYMS.get(move, ())}
        spaced = {tuple(move.casefold()): move for move in legal if move.isalnum() and move == move.upper()}
        named: dict[Words, str | None] = {}
        for move in legal:  # Moves that differ only in case or signs, as +1 and -1, must be spelled exactly.
            named[_words(move)] = move if named.get(_words(move), move) == move else None
        self._phrases: dict[Words, str | None] = {**cards, **synonyms, **spaced, **named}
        has_suits = any(word in "♠♥♦♣" for phrase in self._phrases for word in phrase)
        self._ignored = "" if has_suits else "♠♥♦♣"

    def whole(self, text: str) -> str | None:
        """The move, if the text is nothing but its name."""
        text = text.strip()
        if len(text) > LONGEST_ANSWER:
            return None
        return self._exact(text) or self._phrases.get(self._words(text.rstrip(".!")) or ("",))

    def leading(self, text: str) -> str | None:
        """The move that the text starts with, unless it goes on to hedge or to name another."""
        text = text.lstrip()
        move = self._first(self._words(text)) or self._first(self._words(_LIST_NUMBER.sub("", text)))
        return move or self._exact(text)

    def _exact(self, text: str) -> str | None:
        bare = text.strip("*`\"' \r\n")
        return bare if bare in self._legal else None

    def _words(self, text: str) -> Words:
        return tuple(word for word in _words(text) if word not in self._ignored)

    def _first(self, words: Words) -> str | None:
        while not (found := _longest_start(words, self._phrases)):
            if not (filler := _longest_start(words, _FILLERS)):
                return None
            words = words[len(filler) :]
        move, rest = self._phrases[found], words[len(found) :]
        if rest and rest[0] in _HEDGES:
            return None
        join = _longest_start(rest, _JOINS)
        other = _longest_start(rest[len(join) :], [*self._phrases, *_ALWAYS_MOVES])
        # "Take a card, or hit" names one move twice; "hit, or stand" names two.
        if (other or "or" in join) and self._phrases.get(other) != move:
            return None
        return move


@lru_cache(maxsize=256)
def moves_of(legal: tuple[str, ...]) -> Moves:
    return Moves(legal)


def _longest_start(words: Words, phrases: Iterable[Words]) -> Words:
    """The longest of the phrases that the words start with."""
    return max((phrase for phrase in phrases if words[: len(phrase)] == phrase), key=len, default=())


def _card_names(move: str) -> Iterator[str]:
    """Other names for a move that ends in a card, such as "discard 4S"."""
    for words, code in _CARD_CODES.items():
        if move.endswith(words):
            move = move.removesuffix(words) + code
    verb, _, card = move.replace("_", " ").replace("-", " ").rpartition(" ")
    code = card.translate(_SUIT_LETTERS).replace("10", "T")
    for rank, suit in (code[:1], code[1:].upper()), (code[1:], code[:1]):
        if rank in _RANKS and suit in _SUITS:
            symbol, suit_name = _SUITS[suit]
            for short in {rank, rank.replace("T", "10")}:
                for name in f"{short}{suit}", f"{short}{symbol}", f"{short} of {suit_name}":
                    yield f"{verb} {name}"
            yield f"{verb} {_RANKS[rank]} of {suit_name}"
