"""Analogy: the model picks the finished hand most like its own, and reads it before acting."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from agentpro.agents import prompts
from agentpro.agents.conversation import Conversation
from agentpro.agents.parser import read_numbers
from agentpro.core.errors import InputError
from agentpro.core.files import read_json
from agentpro.core.game import Game
from agentpro.core.model import Model
from agentpro.core.observation import Observation
from agentpro.core.policy import Name, Plain, tidy
from agentpro.core.records import Hand


class Example(Plain):
    """The model chooses by `summary`, and is then shown `record`."""

    summary: str = Field(min_length=1)
    record: str = Field(min_length=1)


class Bank(Plain):
    game: Name
    examples: tuple[Example, ...] = Field(min_length=1)


def load_bank(path: str | Path, game: Game) -> tuple[Example, ...]:
    bank = read_json(path, "analogy bank", Bank)
    if bank.game != tidy(game.family):
        raise InputError(f"The analogy bank {path} is for {bank.game}, not {game.name}.")
    return bank.examples


def example_from(hand: Hand, unit: str) -> Example:
    """A hand as an example, summed up by its last decision."""
    last = hand.own_decisions[-1]
    summary = " ".join(last.situation.splitlines()[-3:])
    return Example(summary=prompts.clip(summary, 240), record=prompts.record(hand, unit))


async def pick_example(
    examples: Sequence[Example], observation: Observation, talk: Conversation, model: Model
) -> str:
    """The chosen example's record; nothing if there are no examples or the choice cannot be read."""
    if not examples:
        return ""
    summaries = prompts.newest([example.summary for example in examples], 2 * talk.room)
    offered = examples[-len(summaries) :]
    messages, field = prompts.analogy(talk.rules, summaries, observation.text)
    reply = await talk.ask(model, messages, (field,), "analogy")
    numbers = [] if reply.problem else read_numbers(reply.text, field, len(offered))
    chosen = offered[numbers[0] - 1] if numbers else None
    talk.notes["Analogy"] = chosen.summary if chosen else "none: the choice could not be read"
    return chosen.record if chosen else ""
