"""Read replies. A move comes only from an explicit answer, never from prose.

Every pattern here is bounded or anchored, so that time stays linear in a reply's length.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from agentpro.core.model import Field

_MARKER = re.compile(
    r"\b(?:action[\"'”’*_` ]{0,6}(?P<label>[:：=])|my (?:\w{1,12} )?action (?:is|will be|remains)\b)", re.I
)
# A label is the answer's only at the start of a line, sentence or object: not in "the dealer's action:".
_OPENING = re.compile(
    r"(?:^|[\n.!?{,;>)]|\b(?:my|final|revised|chosen|best|next|so))[\s\"'“‘*_`#>•-]*$", re.I
)
_TOKEN = re.compile(r"[^\W_]+(?:\.[0-9]+)?|[.,;!?/|(\n]")
_FILLERS = (
    "to",
    "i",
    "will",
    "ll",
    "would",
    "choose",
    "still",
    "take a risk and",
    "take a calculated risk and",
    "take the risk and",
)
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
_ALWAYS_MOVES = ("hit", "stand", "call", "raise", "fold", "check")
_HEDGES = ("if", "unless", "?", "would", "could", "might", "is", "seems")
_JOINS = (",", "/", "|", "and", "or", ", or", "(or")
_ANSWER_LENGTH = 200

Phrases = dict[tuple[str, ...], str]


def visible(text: str) -> str:
    """The reply without its <think> reasoning, whether or not that was closed."""
    return text.rpartition("</think>")[2].partition("<think>")[0]


def read_action(text: str, legal: Sequence[str]) -> str | None:
    """The legal action given as the reply's last explicit answer, or as the whole reply.

    >>> read_action("Twelve is weak.\\n**Action:** Hit", ["hit", "stand"])
    'hit'
    >>> read_action("I could hit, but then again...", ["hit", "stand"]) is None
    True
    """
    text, phrases = visible(text), _phrases(tuple(legal))
    last: dict[bool, int] = {}  # Where the last labelled answer starts, and any sentence after it.
    for marker in _MARKER.finditer(text):
        if not marker["label"]:
            last[False] = marker.end()
        elif _OPENING.search(text[max(0, marker.start() - 40) : marker.start()]):
            last = {True: marker.end()}
    if last:
        answers = {_answer(_tokens(text[at : at + _ANSWER_LENGTH].lstrip()), phrases) for at in last.values()}
        answers.discard(None)
        return answers.pop() if len(answers) == 1 else None
    bare = text.strip()
    return phrases.get(_tokens(bare.rstrip(".!"))) if len(bare) <= _ANSWER_LENGTH else None


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.casefold()))


@lru_cache(maxsize=256)
def _phrases(legal: tuple[str, ...]) -> Phrases:
    synonyms = {_tokens(phrase): action for action in legal for phrase in _SYNONYMS.get(action, ())}
    spaced = {
        tuple(action.casefold()): action for action in legal if action.isalnum() and action == action.upper()
    }
    return synonyms | spaced | {_tokens(action): action for action in legal}


def _answer(tokens: tuple[str, ...], phrases: Phrases) -> str | None:
    while not (found := _leading(tokens, phrases)):
        if not (filler := _leading(tokens, [("\n",), ("(",), *map(_tokens, _FILLERS)])):
            return None
        tokens = tokens[len(filler) :]
    rest = tokens[len(found) :]
    if rest and rest[0] in _HEDGES:
        return None
    join = _leading(rest, map(_tokens, _JOINS))
    other = _leading(rest[len(join) :], [*phrases, *map(_tokens, _ALWAYS_MOVES)])
    # "Take a card, or hit" names one move twice; "hit, or stand" names two.
    return None if (other or "or" in join) and phrases.get(other) != phrases[found] else phrases[found]


def _leading(tokens: tuple[str, ...], phrases: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """The longest of the phrases that the tokens start with."""
    return max((phrase for phrase in phrases if tokens[: len(phrase)] == phrase), key=len, default=())


def read_fields(text: str, form: Sequence[Field]) -> dict[str, str]:
    """The text after each of the form's labels, up to the next label. Missing and empty ones are left out.

    >>> read_fields("**Why:** bad luck\\nnext time: fold\\nsooner", [Field("Why"), Field("Next time")])
    {'Why': 'bad luck', 'Next time': 'fold sooner'}
    """
    names = "|".join(f"({re.sub('[ -]', '[ _-]?', field.label)})" for field in form)
    pattern = rf"(?:^[ \t*_#>\"'{{0-9.-]{{0,12}}|(?<=[.!?] )\*{{0,2}})(?:{names})[*_\"' ]{{0,4}}[:：]"
    text = visible(text)
    labels = list(re.finditer(pattern, text, re.I | re.M))
    fields = {}
    for label, end in zip(labels, [*(label.start() for label in labels[1:]), len(text)], strict=False):
        if value := " ".join(text[label.end() : end].split()).strip("*_` "):
            fields[form[(label.lastindex or 1) - 1].label] = value
    return fields


def read_numbers(text: str, field: Field, most: int) -> list[int]:
    """The distinct numbers from 1 to `most` in a field, or in a reply of nothing but numbers."""
    bare = "" if re.search(r"[^\W\d]", visible(text)) else visible(text)
    numbers = re.findall(r"\b[0-9]{1,9}\b", read_fields(text, [field]).get(field.label, bare))
    return list(dict.fromkeys(number for number in map(int, numbers) if 1 <= number <= most))
