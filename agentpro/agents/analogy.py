"""Few-shot example selection, the paper's analogy: the model reads the hand most like its own."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from pydantic import Field

from agentpro.agents.conversation import Conversation, chat
from agentpro.agents.parser import read_numbers
from agentpro.agents.prompts import Prompts
from agentpro.agents.records import hand_record
from agentpro.core.agent import Agent
from agentpro.core.errors import InputError
from agentpro.core.files import read_json
from agentpro.core.game import Game
from agentpro.core.model import Model
from agentpro.core.policy import Name, Plain, normalize_name
from agentpro.core.records import Hand, Observation
from agentpro.core.text import clip, newest, numbered
from agentpro.games.sampling import sample_hands

_EXAMPLES = 8


class Example(Plain):
    """A finished hand. The model chooses by `summary`, and is then shown `record`."""

    summary: str = Field(min_length=1)
    record: str = Field(min_length=1)


class Bank(Plain):
    """A file of example hands for one game."""

    game: Name
    examples: tuple[Example, ...] = Field(min_length=1)


def load_bank(path: str | Path, game: Game) -> tuple[Example, ...]:
    bank = read_json(path, "analogy bank", Bank)
    if bank.game != normalize_name(game.family):
        raise InputError(f"The analogy bank {path} is for {bank.game}, not {game.name}.")
    return bank.examples


async def pick_example(
    examples: Sequence[Example], observation: Observation, conversation: Conversation, model: Model
) -> str:
    """The chosen example's record; nothing if there are no examples or the choice cannot be read."""
    if not examples:
        return ""
    prompts = conversation.prompts
    summaries = newest([example.summary for example in examples], 2 * conversation.max_part_chars)
    offered = examples[-len(summaries) :]
    if len(offered) < len(examples):
        conversation.note_left_out(f"examples: {len(offered)} of {len(examples)} fitted")

    field = prompts.field("example", [str(number) for number in range(1, len(offered) + 1)])
    system = conversation.system("analogy.system", field, examples=numbered(summaries))
    question = prompts.text("analogy.question", situation=observation.text)
    reply = await conversation.ask(model, chat(system, question), (field,), "analogy")

    numbers = [] if reply.problem else read_numbers(reply.text, field, len(offered))
    if not numbers:
        conversation.notes["Analogy"] = "none: the choice could not be read"
        return ""
    chosen = offered[numbers[0] - 1]
    conversation.notes["Analogy"] = chosen.summary
    return chosen.record


def make_bank(game: Game, bot: Agent, prompts: Prompts) -> Bank:
    """Examples that take turns among the kinds of ending, by last action and result."""
    kinds: dict[tuple[str, bool], list[Hand]] = {}
    for hand in sample_hands(game, bot, 5 * _EXAMPLES):
        if hand.own_decisions:
            kinds.setdefault((hand.own_decisions[-1].action, hand.result == "won"), []).append(hand)
    in_turns = filter(None, chain.from_iterable(zip_longest(*kinds.values())))
    examples = []
    for hand in islice(in_turns, _EXAMPLES):
        summary = " ".join(hand.own_decisions[-1].situation.splitlines()[-3:])
        examples.append(Example(summary=clip(summary, 240), record=hand_record(hand, game.unit, prompts)))
    return Bank(game=game.family, examples=tuple(examples))
