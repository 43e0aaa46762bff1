"""The model calls that go into one decision."""

from dataclasses import dataclass, field

from agentpro.core.model import Field, Model, Reply, Request
from agentpro.core.seeds import derive


@dataclass
class Conversation:
    """Gives each call its own seed, and gathers what the decision should record."""

    seed: int
    rules: str
    room: int
    calls: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)

    async def ask(
        self,
        model: Model,
        messages: tuple[dict[str, str], ...],
        form: tuple[Field, ...],
        purpose: str,
        *,
        varied: bool = False,
    ) -> Reply:
        reply = await model.generate(
            Request(messages, form, derive(self.seed, len(self.calls)), purpose, varied)
        )
        self.calls.append(reply.key)
        return reply
