"""The model calls that go into one decision."""

from dataclasses import dataclass, field

from agentpro.agents.prompts import Prompts
from agentpro.core.model import Field, Model, Reply, Request
from agentpro.core.seeds import derive

LEFT_OUT = "Left out"
"""The label of a decision's note on what did not fit in its prompts."""

UNREAD = "Unread"
"""The label of a decision's note that lists the fields, such as beliefs, which its reply lacked."""

Messages = tuple[dict[str, str], ...]


def max_part_chars(context_tokens: int) -> int:
    """The length allowed to each part of a prompt that can grow: a fifth of the context, at 3 per token."""
    return context_tokens * 3 // 5


def chat(system: str, user: str) -> Messages:
    return {"role": "system", "content": system}, {"role": "user", "content": user}


def follow_up(prompts: Prompts, reply: str, user: str) -> Messages:
    """A model's reply and our answer to it, to add to a chat."""
    return (
        {"role": "assistant", "content": reply.strip() or prompts.text("reply.empty")},
        {"role": "user", "content": user},
    )


@dataclass
class Conversation:
    """The calls behind one decision. It gives each call its own seed, and gathers the decision's notes."""

    seed: int
    rules: str
    prompts: Prompts
    max_part_chars: int
    calls: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)

    async def ask(
        self, model: Model, messages: Messages, form: tuple[Field, ...], purpose: str, *, varied: bool = False
    ) -> Reply:
        seed = derive(self.seed, len(self.calls))
        reply = await model.generate(Request(messages, form, seed, purpose, varied, self.prompts.free))
        self.calls.append(reply.key)
        return reply

    def system(self, name: str, answer: Field, **values: str) -> str:
        """A system prompt that has a place for the rules, and one for the format of its answer."""
        return self.prompts.text(name, rules=self.rules, format=self.prompts.reply_format([answer]), **values)

    def note_left_out(self, what: str) -> None:
        """Record that something did not fit in the context, so that the run can warn of it."""
        self.notes[LEFT_OUT] = "; ".join(filter(None, [self.notes.get(LEFT_OUT), what]))
