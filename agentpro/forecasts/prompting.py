"""Forecasts in words: asking a model for them, reading them, and showing a reflector their errors."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from agentpro.agents.prompts import Prompts
from agentpro.core.model import Field
from agentpro.core.records import Hand
from agentpro.forecasts.questions import Question

# A local model picks one of these. A served model is shown only the hint, and may answer as it likes.
_PERCENTAGES = tuple(f"{percent}%" for percent in range(101))

_LONGEST = 2000
_AGREEMENT = 0.015  # "16/49, or 33%" says one thing twice.
_NUMBER = r"(?:[0-9]{1,9}(?:[.,][0-9]{1,20})?|\.[0-9]{1,20})"
_PERCENT = r"(?:%|per ?cent\b)"
_CHANCE = re.compile(
    rf"(?<![\w.,/-])(?:(?:(?P<low>{_NUMBER}) ?{_PERCENT}? ?(?:-|to|and) ?)?(?P<percent>{_NUMBER}) ?{_PERCENT}"
    rf"|(?P<some>{_NUMBER}) ?(?:/|out of|of|in) ?(?P<all>{_NUMBER})"
    rf"|(?P<decimal>0?\.[0-9]{{1,20}}|0,[0-9]{{1,20}}|1\.0{{1,20}})(?![0-9]))"
)
_BARE = re.compile(rf"({_NUMBER})(?: ?[.!]?$|[.,;] | \(| - )")
_HEDGE = re.compile(
    r"^(?:[ ~<>*_`\"'(\[]|(?:about|around|roughly|approximately|approx\.?|nearly|maybe) ){1,20}"
)
_FRACTION = re.compile(r"\\d?frac\{([0-9]{1,9})\}\{([0-9]{1,9})\}")
_SPELLINGS = str.maketrans(
    {"\u2044": "/", "\u2212": "-", "\u2013": "-", "\u2014": "-", "≈": "=", "\\": "", "$": ""}
)


def forecast_fields(questions: Sequence[Question], prompts: Prompts) -> list[Field]:
    return [
        Field(question.label, prompts.text("forecast.hint", event=question.text), _PERCENTAGES)
        for question in questions
    ]


def read_forecasts(questions: Sequence[Question], fields: Mapping[str, str]) -> dict[str, float]:
    """The chance that a reply's fields give for each question. Those that cannot be read are left out."""
    chances = {question.name: read_chance(fields.get(question.label, "")) for question in questions}
    return {name: chance for name, chance in chances.items() if chance is not None}


def forecast_errors(hand: Hand, questions: Sequence[Question], prompts: Prompts) -> str:
    """Each of the agent's graded forecasts in a hand, beside the truth."""
    lines = []
    for turn, decision in enumerate(hand.own_decisions, 1):
        for question in questions:
            stated, truth = decision.forecasts.get(question.name), decision.truths.get(question.name)
            if stated is not None and truth:
                chances = {"stated": f"{stated:.0%}", "truth": f"{truth.chance:.0%}"}
                lines.append(prompts.text("forecast.error", turn=turn, event=question.text, **chances))
    return prompts.section("forecast.errors", "\n".join(lines))


def read_chance(text: str) -> float | None:
    """The chance, from 0 to 1, that a field states. None if it states none, or several that differ.

    A bare number above 1 is a percentage, a range stands for its middle, and a sum for its result.

    Examples:
        >>> [read_chance(text) for text in ("About 25%", "1 in 4", "0.25", "25", "20-30%", "1 - 0.75 = 0.25")]
        [0.25, 0.25, 0.25, 0.25, 0.25, 0.25]
        >>> read_chance("high"), read_chance("either 10% or 90%")
        (None, None)
    """
    text = _FRACTION.sub(r"\1/\2", text[:_LONGEST])
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SPELLINGS).lower().split())
    text = _HEDGE.sub("", text.rpartition("=")[2]).rstrip("*_`\"')] ")
    stated = list(_CHANCE.finditer(text))
    chances = list(map(_value, stated))
    if stated and (stated[0].start() == 0 or max(chances) - min(chances) <= _AGREEMENT):
        chance = chances[0]
    elif not stated and (bare := _BARE.match(text)):
        number = _number(bare[1])
        chance = number / 100 if number > 1 else number
    else:
        return None
    return chance if chance <= 1 else None


def _value(stated: re.Match[str]) -> float:
    if stated["percent"]:
        high = _number(stated["percent"])
        return (_number(stated["low"]) + high) / 200 if stated["low"] else high / 100
    if stated["some"]:
        whole = _number(stated["all"])
        return _number(stated["some"]) / whole if whole else float("inf")
    return _number(stated["decimal"])


def _number(text: str) -> float:
    """A comma is a decimal point, except in a number such as 1,326."""
    is_thousands = re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text)
    return float(text.replace(",", "" if is_thousands else "."))
