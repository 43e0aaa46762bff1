"""Ask a model to reflect, and keep only what is usable."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpro.agents import prompts
from agentpro.agents.parser import read_fields
from agentpro.core.game import Game
from agentpro.core.model import Field, Model, Request
from agentpro.core.records import Hand
from agentpro.core.seeds import derive

_FEWEST_DISTINCT_WORDS = 0.4


@dataclass(frozen=True)
class Reflection:
    """`fields` has every line of the form, or is empty if the reply was unusable."""

    fields: dict[str, str]
    call: str


@dataclass
class Reflector:
    model: Model
    game: Game
    room: int
    seed: int
    reveal: bool = False
    asked: int = 0
    unusable: int = 0

    def record(self, hand: Hand, *, reward: bool = True) -> str:
        return prompts.clip(
            prompts.record(hand, self.game.unit, reveal=self.reveal, reward=reward), self.room
        )

    async def reflect(
        self, task: str, parts: Sequence[str], form: tuple[Field, ...], *about: int | str
    ) -> Reflection:
        """`about` names the occasion, and so seeds it."""
        share = min(self.room, 3 * self.room // max(1, len(parts)))
        material = prompts.paragraphs(*(prompts.clip(part, share) for part in parts))
        messages = prompts.chat(prompts.reflector(self.game.rules, task, form), material)
        reply = await self.model.generate(
            Request(messages, form, derive(self.seed, *about), "reflect", varied=True)
        )
        fields = {} if reply.problem else read_fields(reply.text, form)
        usable = all(_says_something(fields.get(field.label, ""), field) for field in form)
        self.asked += 1
        self.unusable += not usable
        return Reflection(fields if usable else {}, reply.key)


def _says_something(text: str, field: Field) -> bool:
    """Not empty, not the form's own hint, and not a few words going round in a loop."""
    words = text.lower().split()
    if not any(map(str.isalpha, text)) or text.lower().strip("<>. ") == field.hint:
        return False
    return len(set(words)) >= min(_FEWEST_DISTINCT_WORDS * len(words), 30)
