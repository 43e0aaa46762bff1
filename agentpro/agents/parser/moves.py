"""Check that an answer names exactly one legal move."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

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
_ALL_IN = ["all in", "allin", "shove", "jam", *(f"{verb} all in" for verb in ("go", "move", "push", "shove"))]
_RAISES = [
    *("raises", "bets", "re-raise", "reraise", "re-raises", "cbet", "3bet", "4bet", "open raise"),
    *(f"{kind} bet" for kind in ("3", "4", "5", "three", "four", "c", "continuation", "value")),
]
_TABLE_TALK = {
    "raise": _RAISES,
    "bet": [*_RAISES, "raise"],
    "call": ["calls", "limp", "flat call", "check/call"],
    "check": ["checks", "check back"],
    "fold": ["folds", "muck"],
    "check call": ["checks", "calls", "limp", "check/call"],
    "all in": _ALL_IN,
    "raise pot": ["bet pot", "bet the pot", "raise the pot", "pot bet", "pot sized bet", "pot sized raise"],
    "raise half pot": [
        f"{verb} {size} pot" for verb in ("bet", "raise") for size in ("half", "half the", "1/2")
    ],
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
_SIZE = re.compile(r" (?:to |by |for )?\$?[0-9]+(?:\.[0-9]+)? ?(?:chips?|bbs?|big blinds?)?$", re.IGNORECASE)
_ALTERNATIVES = {"or", "else", "otherwise"}
_AROUND_A_CHANCE = {
    *("(", ",", ";", ".", "/", "|", "\n", "and", "with", "at", "about", "of", "the", "time"),
    *("percent", "p", "probability", "chance", "frequency", *_ALTERNATIVES),
}
_CARD_SET = re.compile(r"3*4*5*6*7*8*9*t*j*q*k*a*2*b?r?")  # As Dou Dizhu names its moves.
_BETWEEN_CARDS = (",", "and", "with", "plus")


class Moves:
    """The legal moves of one turn, and the phrases that name each."""

    def __init__(self, legal: tuple[str, ...]) -> None:
        self._legal = legal
        cards = {_words(name): move for move in legal for name in _card_names(move)}
        synonyms = {_words(phrase): move for move in legal for phrase in _SYNONYMS.get(move, ())}
        talk = {_words(phrase): move for move in legal for phrase in _TABLE_TALK.get(move, ())}
        if set(legal) == {"fold", "check call"}:  # To call takes all of the player's chips.
            talk |= dict.fromkeys(_phrases(*_ALL_IN), "check call")
        spaced = {tuple(move.casefold()): move for move in legal if move.isalnum() and move == move.upper()}
        named: dict[Words, str | None] = {}
        for move in legal:  # Moves that differ only in case or signs, as +1 and -1, must be spelled exactly.
            named[_words(move)] = move if named.get(_words(move), move) == move else None
        self._names: dict[Words, str | None] = {**cards, **synonyms, **spaced, **named}
        self._phrases = {**talk, **self._names}
        sets = [move for move in legal if move != "pass"]
        plays_sets = all(move == move.upper() and _CARD_SET.fullmatch(move.lower()) for move in sets)
        self._card_sets = {"".join(sorted(move.lower())): move for move in sets if plays_sets}
        has_suits = any(word in "♠♥♦♣" for phrase in self._phrases for word in phrase)
        self._ignored = "" if has_suits else "♠♥♦♣"

    def whole(self, text: str) -> str | None:
        """The move, if the text is nothing but its name, or that of a bet with its size."""
        text = text.strip()
        if len(text) > LONGEST_ANSWER:
            return None
        bare = text.rstrip(".!")
        words = self._words(bare)
        if move := self._exact(text) or self._phrases.get(words or ("",)):
            return move
        cards, rest = _leading_cards(words)
        if cards and not rest:
            return self._card_sets.get(cards)
        bet = self._phrases.get(self._words(_SIZE.sub("", bare)))
        return bet if bet in _TABLE_TALK else None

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
        while not (found := self._split(words)):
            if not (filler := _longest_start(words, _FILLERS)):
                return None
            words = words[len(filler) :]
        move, rest = found
        if (rest and rest[0] in _HEDGES) or self._is_mixed(move, rest):
            return None
        join = _longest_start(rest, _JOINS)
        # With no join, table talk is the move's object, as in "call 3-bet".
        other = _longest_start(rest[len(join) :], [*(self._phrases if join else self._names), *_ALWAYS_MOVES])
        # "Take a card, or hit" names one move twice; "hit, or stand" names two.
        if (other or "or" in join) and self._phrases.get(other) != move:
            return None
        return move

    def _split(self, words: Words) -> tuple[str | None, Words] | None:
        """The move that the words start with, and the words after it. Cards that make no move give None."""
        cards, rest = _leading_cards(words)
        if cards and self._card_sets:
            return self._card_sets.get(cards), rest
        found = _longest_start(words, self._phrases)
        return (self._phrases[found], words[len(found) :]) if found else None

    def _is_mixed(self, move: str | None, rest: Words) -> bool:
        """Whether the words after a move make it a mixed strategy, as in "fold 10%, call 90%"."""
        between = tuple(takewhile(_may_be_in_a_chance, rest))
        other = _longest_start(rest[len(between) :], [*self._phrases, *_ALWAYS_MOVES])
        if not other or self._phrases.get(other) == move or not any(map(_is_a_number, between)):
            return False
        after = takewhile(_may_be_in_a_chance, rest[len(between) + len(other) :])
        return sum(map(_is_a_number, [*between, *after])) > 1 or not _ALTERNATIVES.isdisjoint(between)


def _is_a_number(word: str) -> bool:
    return word.replace(".", "").isdecimal()


def _may_be_in_a_chance(word: str) -> bool:
    return word in _AROUND_A_CHANCE or _is_a_number(word)


def _leading_cards(words: Words) -> tuple[str, Words]:
    """The sorted ranks of the list of cards that the words start with, and the words after it.

    >>> _leading_cards(("10", ",", "10", "with", "4", ",", "a", "safe", "lead"))
    ('4tt', (',', 'a', 'safe', 'lead'))
    """
    cards, end = "", 0
    for place, word in enumerate(words):
        if cards and word in _BETWEEN_CARDS:
            continue
        following = words[place + 1] if place + 1 < len(words) else ""
        is_an_article = word == "a" and following.isalpha() and following not in _BETWEEN_CARDS
        if not _ranks(word) or (is_an_article and not _ranks(following)):
            break
        cards, end = cards + _ranks(word), place + 1
    return "".join(sorted(cards)), words[end:]


def _ranks(word: str) -> str:
    """The cards that a word spells, if any. Letters alone must be in order, or "at" would be two cards."""
    ranks = word.replace("10", "t")
    in_any_order = not ranks.isalpha() and re.fullmatch("[2-9tjqkabr]+", ranks)
    return ranks if in_any_order or _CARD_SET.fullmatch(ranks) else ""


def _longest_start(words: Words, phrases: Iterable[Words]) -> Words:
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
