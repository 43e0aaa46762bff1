"""Ask a model to reflect, and keep only what is usable."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from agentpro.agents.conversation import Messages, chat, follow_up
from agentpro.agents.parser import read_fields, visible
from agentpro.agents.prompts import Prompts
from agentpro.agents.records import hand_record
from agentpro.core.model import Field, Model, Reply, Request
from agentpro.core.records import Hand
from agentpro.core.seeds import derive
from agentpro.core.text import clip, paragraphs
from agentpro.learners.knowledge import KnownGame

if TYPE_CHECKING:
    from agentpro.learners.tally.table import Tally

_PARTS_IN_A_PROMPT = 3
_LONGEST_LOOP = 80  # In words.
_TURNS_OF_A_LOOP = 4


@dataclass(frozen=True)
class Reflection:
    """A reflecting model's reply.

    Attributes:
        fields: The text under each label of the form, on one line. Empty if the reply was unusable.
        call: The journal key of the call.
        text: The whole reply, with its line breaks and without its reasoning.
    """

    fields: dict[str, str]
    call: str
    text: str = ""


@dataclass
class Reflector:
    """The model that reflects, with counts of how often it was asked and how often that was in vain.

    Attributes:
        model: None for a method that asks no model.
        reveal: Whether it is shown cards that the seat never saw.
        annotate: Gives more to say of a hand than its player saw, such as the errors of its forecasts.
        tally: With `--reflect-on tally` or `redeals`, the tally that the method's reflections are shown.
    """

    model: Model | None
    game: KnownGame
    prompts: Prompts
    max_part_chars: int
    seed: int
    reveal: bool = False
    annotate: Callable[[Hand], str] | None = None
    tally: Tally | None = None
    asked: int = 0
    unusable: int = 0
    hands_shown: set[str] = dataclasses.field(default_factory=set)

    def record(self, hand: Hand, *, reward: bool = True) -> str:
        """A finished hand as text for a prompt, cut to `max_part_chars`. It is noted in `hands_shown`."""
        self.hands_shown.add(hand.id)
        text = hand_record(hand, self.game.unit, self.prompts, reveal=self.reveal, reward=reward)
        return clip(paragraphs(text, self.annotate(hand) if self.annotate else ""), self.max_part_chars)

    async def reflect(
        self,
        task: str,
        parts: Sequence[str],
        form: tuple[Field, ...],
        *occasion: int | str,
        whole: str = "",
        with_tally: bool = True,
    ) -> Reflection:
        """One reflection. If it lacks a part, and the wording allows, the model is asked to supply that."""
        prompts = self.prompts
        if self.tally and with_tally:
            parts = [*parts, self.tally]
        room = max(self.max_part_chars, _PARTS_IN_A_PROMPT * self.max_part_chars - len(whole))
        system = paragraphs(prompts.text("reflect.system", rules=self.game.rules), prompts.reply_format(form))
        messages = chat(system, paragraphs(whole, *_fitted(parts, room), task))
        reply = await self._ask(messages, form, occasion)
        fields, text = _usable_fields(reply, form), visible(reply.text).strip()

        missing = tuple(field for field in form if field.label not in fields)
        if missing and prompts.entries["reply.ask_for_missing"]:
            request = prompts.text("reply.ask_for_missing", format=prompts.reply_format(missing))
            messages += follow_up(prompts, clip(text, self.max_part_chars // 2), request)
            supplement = await self._ask(messages, missing, (*occasion, "missing"))
            fields = _usable_fields(supplement, form) | fields
            text = paragraphs(text, visible(supplement.text).strip())

        self.asked += 1
        if len(fields) < len(form):
            self.unusable += 1
            return Reflection({}, reply.key)
        return Reflection({field.label: fields[field.label] for field in form}, reply.key, text)

    async def _ask(self, messages: Messages, form: tuple[Field, ...], occasion: Sequence[int | str]) -> Reply:
        assert self.model, "A method that reflects is given a model."
        seed, free = derive(self.seed, *occasion), self.prompts.free
        return await self.model.generate(Request(messages, form, seed, "reflect", varied=True, free=free))


def _fitted(parts: Sequence[str], room: int) -> list[str]:
    """The parts in `room` characters. Short ones stay whole, and the long ones share what is left.

    >>> _fitted(["ab", "x" * 90], room=20)
    ['ab', 'xxxxxx ... xxxxxx']
    """
    lengths = sorted(map(len, parts))
    for place, length in enumerate(lengths):
        if length > (share := room // (len(lengths) - place)):
            return [clip(part, share) for part in parts]
        room -= length
    return list(parts)


def _usable_fields(reply: Reply, form: Sequence[Field]) -> dict[str, str]:
    found = {} if reply.problem else read_fields(reply.text, form)
    answered = (field for field in form if _says_something(found.get(field.label, ""), field))
    return {field.label: found[field.label] for field in answered}


def _says_something(text: str, field: Field) -> bool:
    """Not empty, not the form's own hint, and not a loop."""
    if text in field.choices:
        return True
    if not any(map(str.isalnum, text)) or text.lower().strip("<>. ") == field.hint:
        return False
    return not _is_a_loop(text.lower().split())


def _is_a_loop(words: Sequence[str]) -> bool:
    """Whether most of the text is one phrase, said over and over. Rules that differ in a word are not."""
    for period in range(1, min(_LONGEST_LOOP, len(words) // _TURNS_OF_A_LOOP) + 1):
        repeats = (word == later for word, later in zip(words, words[period:], strict=False))
        longest = period + max((len(list(run)) for same, run in groupby(repeats) if same), default=0)
        if longest >= _TURNS_OF_A_LOOP * period and 2 * longest > len(words):
            return True
    return False
