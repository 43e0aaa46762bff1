"""Ask a model to reflect, and keep only what is usable."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from agentpro.agents.conversation import Messages, chat, follow_up
from agentpro.agents.forecasts import forecast_errors
from agentpro.agents.parser import read_fields, visible
from agentpro.agents.prompts import Prompts
from agentpro.agents.records import hand_ending, hand_record
from agentpro.core.game import Game
from agentpro.core.model import Field, Model, Reply, Request
from agentpro.core.records import Hand
from agentpro.core.seeds import derive
from agentpro.core.text import clip, paragraphs
from agentpro.learners.tally import tally

_FEWEST_DISTINCT_WORDS = 0.4


@dataclass(frozen=True)
class Reflection:
    """A reflecting model's reply.

    Attributes:
        fields: The text under each label of the form. Empty if the reply was unusable.
        call: The journal key of the call.
    """

    fields: dict[str, str]
    call: str


@dataclass
class Reflector:
    """The model that reflects, with counts of how often it was asked and how often that was in vain."""

    model: Model
    game: Game
    prompts: Prompts
    max_part_chars: int
    seed: int
    reveal: bool = False
    sees_forecast_errors: bool = False
    asked: int = 0
    unusable: int = 0
    hands_shown: set[str] = dataclasses.field(default_factory=set)

    def record(self, hand: Hand, *, reward: bool = True) -> str:
        """A finished hand in words, cut to fit."""
        self.hands_shown.add(hand.id)
        text = hand_record(hand, self.game.unit, self.prompts, reveal=self.reveal, reward=reward)
        if self.sees_forecast_errors and (quiz := self.game.quiz()):
            text = paragraphs(text, forecast_errors(hand, quiz.questions, self.prompts))
        return clip(text, self.max_part_chars)

    def tally(self, hands: Sequence[Hand]) -> str:
        """Which action earned the most in those hands, by situation."""
        self.hands_shown.update(hand.id for hand in hands)
        return tally(hands, self.prompts)

    def ending(self, hand: Hand) -> str:
        """How a hand ended, on one line."""
        return " ".join(hand_ending(hand, self.game.unit, self.prompts, reveal=self.reveal).split())

    async def reflect(
        self, task: str, parts: Sequence[str], form: tuple[Field, ...], *occasion: int | str
    ) -> Reflection:
        """One reflection. If it lacks a part, and the wording allows, the model is asked to supply that."""
        prompts = self.prompts
        chars_per_part = min(self.max_part_chars, 3 * self.max_part_chars // max(1, len(parts)))
        material = paragraphs(*(clip(part, chars_per_part) for part in parts))
        system = paragraphs(prompts.text("reflect.system", rules=self.game.rules), prompts.reply_format(form))
        messages = chat(system, paragraphs(material, task))
        reply = await self._ask(messages, form, occasion)
        fields = _usable_fields(reply, form)

        missing = tuple(field for field in form if field.label not in fields)
        if missing and prompts.entries["reply.ask_for_missing"]:
            request = prompts.text("reply.ask_for_missing", format=prompts.reply_format(missing))
            messages += follow_up(
                prompts, clip(visible(reply.text).strip(), self.max_part_chars // 2), request
            )
            supplement = await self._ask(messages, missing, (*occasion, "missing"))
            fields = _usable_fields(supplement, form) | fields

        usable = len(fields) == len(form)
        self.asked += 1
        self.unusable += not usable
        return Reflection({field.label: fields[field.label] for field in form} if usable else {}, reply.key)

    async def _ask(self, messages: Messages, form: tuple[Field, ...], occasion: Sequence[int | str]) -> Reply:
        seed = derive(self.seed, *occasion)
        return await self.model.generate(
            Request(messages, form, seed, "reflect", varied=True, free=self.prompts.free)
        )


def _usable_fields(reply: Reply, form: Sequence[Field]) -> dict[str, str]:
    found = {} if reply.problem else read_fields(reply.text, form)
    return {
        field.label: found[field.label]
        for field in form
        if _says_something(found.get(field.label, ""), field)
    }


def _says_something(text: str, field: Field) -> bool:
    """Not empty, not the form's own hint, and not a few words going round in a loop."""
    if text in field.choices:
        return True
    words = text.lower().split()
    if not any(map(str.isalnum, text)) or text.lower().strip("<>. ") == field.hint:
        return False
    return len(set(words)) >= min(_FEWEST_DISTINCT_WORDS * len(words), 30)
