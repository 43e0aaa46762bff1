"""Playbooks in words: how a model is told to write rules, and the reading of those that it wrote."""

import re
from collections.abc import Mapping, Sequence

from agentpro.agents.parser import read_action
from agentpro.agents.prompts import Prompts
from agentpro.core import triggers
from agentpro.core.errors import InputError
from agentpro.core.policy import Lesson
from agentpro.core.records import Feature

Vocabulary = Mapping[str, Sequence[Feature]]
"""By name, values that each of a game's features takes."""

_LONGEST_RULE = 1200
_MOST_WORDS = 20
_MARKUP = re.compile(r"[*`\"“”]")
_RULE_START = re.compile(r"\n|(?<=[.;]) +(?=(?:when|if|always|otherwise)\b)", re.IGNORECASE)
_LEAD_IN = re.compile(r"^[\s#>•–-]*(?:(?:playbook|strategy|rule ?\d*) ?[:.]|\d+[.)])?[\s-]*", re.IGNORECASE)
_OPENER = re.compile(r"(?:when|if) ", re.IGNORECASE)
_ARROW = re.compile(r" ?(?::|-+>|=>|→|,? then\b|, do\b|,(?! and\b)) ?(?:(?:then|do) )?", re.IGNORECASE)
_COLON_FOR_EQUALS = re.compile(r"(?:^|(?<= and )|(?<=, ))(\w+): (?:= ?)?(?=[\w-])")
_REASON = re.compile(r",? (?:because|as|since) |\. | \(| [–—-] ")
_CATCH_ALL = ("otherwise", "else", "default")


def rule_grammar(
    features: Vocabulary, meanings: Mapping[str, str], actions: Sequence[str], prompts: Prompts
) -> str:
    """What a model must know to write rules that can be played."""
    lines = [
        prompts.text("playbook.feature", name=name, values=meanings.get(name) or _values_in_words(values))
        for name, values in features.items()
    ]
    shown = {name: features[name][0] for name in (min(features), max(features))}
    example = triggers.write(
        triggers.Condition(name, "=" if isinstance(value, bool | str) else ">=", value)
        for name, value in shown.items()
    )
    listed = {"features": "\n".join(lines), "actions": ", ".join(actions)}
    return prompts.text("playbook.grammar", example=example, **listed)


def _values_in_words(values: Sequence[Feature]) -> str:
    if isinstance(values[0], bool):
        return "yes or no"
    if isinstance(values[0], str):
        return ", ".join(map(str, values[:_MOST_WORDS]))
    return "a number"


def rule_text(lesson: Lesson, prompts: Prompts) -> str:
    """A rule as a model is asked to write it."""
    return prompts.text("playbook.rule", trigger=lesson.trigger, action=lesson.action)


def read_playbook(text: str, features: Vocabulary, actions: Sequence[str]) -> tuple[list[Lesson], list[str]]:
    """The rules in a reply, in order, and each that could not be read with why. Other lines are passed over.

    >>> reply = "Playbook:\\n1. **When total <= 16: hit**, as it is safe.\\n2. Otherwise: stand"
    >>> [rule.headline for rule in read_playbook(reply, {"total": [4]}, ["hit", "stand"])[0]]
    ['total <= 16: hit', 'always: stand']
    """
    lessons: dict[str, Lesson] = {}
    problems = []
    for piece in _RULE_START.split(_MARKUP.sub("", text)):
        line = _LEAD_IN.sub("", piece.strip()[:_LONGEST_RULE])
        opener = _OPENER.match(line)
        try:
            lesson = _read_rule(line[opener.end() :] if opener else line, features, actions)
        except InputError as error:
            if opener:
                problems.append(f"{line[:200]} ({error})")
        else:
            lessons.setdefault(lesson.headline, lesson)
    return list(lessons.values()), problems


def _read_rule(line: str, features: Vocabulary, actions: Sequence[str]) -> Lesson:
    # As in "card: king", which a small model writes for "card = king".
    line = _COLON_FOR_EQUALS.sub(
        lambda found: f"{found[1]} = " if found[1].lower() in features else found[0], line
    )
    for arrow in _ARROW.finditer(line):
        conditions, rest = line[: arrow.start()], line[arrow.end() :]
        verdict, _, reason = _REASON.sub("\n", rest, count=1).partition("\n")
        if action := read_action(f"Action: {verdict}", actions):
            trigger = triggers.write(_read_trigger(conditions, features))
            return Lesson(trigger=trigger, action=action, reason=reason.strip(" ()"), author="model")
    raise InputError("it does not end in one action")


def _read_trigger(text: str, features: Vocabulary) -> triggers.Trigger:
    """The trigger, whose conditions may also be joined by commas, or be a bare "pair" or "not pair"."""
    if text.lower() in _CATCH_ALL:
        return ()
    conditions = []
    for condition in re.split(r",? and |, ", text.lower()):
        name = re.sub(r"^(?:not?|!) ?", "", condition) if condition not in features else condition
        conditions.append(f"{name} = {name == condition}" if name in features else condition)
    trigger = triggers.parse(" and ".join(conditions))
    words = {name: [word for word in values if isinstance(word, str)] for name, values in features.items()}
    triggers.check(trigger, {name: values[0] for name, values in features.items()}, words)
    return trigger
