"""Trace a policy's entries: to the decision that a lesson speaks of, and the call that wrote a text."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from agentpro.core.policy import Lesson
from agentpro.report.page.packing import HandLink
from agentpro.report.page.records import Records

_ENOUGH_TO_KNOW_A_TEXT = 80  # In letters and digits.


class Sources:
    """Finds the sources of one run's entries."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def link(self, hand_id: str, lesson: Lesson) -> HandLink:
        """A link to a decision of the hand to which the lesson applies."""
        hand = self._records.hand(hand_id)
        for turn, decision in self._records.choices(hand).items() if hand else ():
            with suppress(KeyError, TypeError):  # A model's trigger may fit no feature.
                if lesson.applies(decision.features, decision.legal):
                    return HandLink(hand_id, turn)
        return HandLink(hand_id)

    def call_that_wrote(self, text: str, given: str = "") -> str | None:
        """The key of a reflection whose reply held the text, and whose prompt held `given`."""
        wrote, read = (_letters(part)[:_ENOUGH_TO_KNOW_A_TEXT] for part in (text, given))
        matches = (key for key, prompt, reply in self._reflections if wrote in reply and read in prompt)
        return next(matches, None) if wrote else None

    def material(self, key: str) -> str:
        """What a call was given to reflect on: its prompt, less the system message."""
        return _material(self._records.store.calls.get(key) or {"messages": []})

    @cached_property
    def _reflections(self) -> list[tuple[str, str, str]]:
        calls = self._records.store.calls
        return [
            (call["key"], _letters(_material(call)), _letters(call["reply"]))
            for call in map(calls.get, sorted(calls.keys()))
            if call and call["purpose"] == "reflect"
        ]


def _material(call: dict[str, Any]) -> str:
    return next((said["content"] for said in call["messages"] if said["role"] == "user"), "")


def _letters(text: str) -> str:
    """A text without what the reading of a reply may change: case, spaces and Markdown."""
    return re.sub(r"[\W_]+", "", text.lower())
