"""The policy in a prompt: ERL's retrieval of heuristics for a hand, and all of its advice, cut to fit."""

import asyncio
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from agentpro.agents.conversation import Conversation, chat, follow_up
from agentpro.agents.parser import read_numbers
from agentpro.agents.records import BACKGROUND, guideline_text, heuristic_text
from agentpro.core.model import Field, Model
from agentpro.core.observation import Observation
from agentpro.core.policy import Heuristic, Policy, Retrieval
from agentpro.core.records import Decision
from agentpro.core.text import clip, newest, numbered, paragraphs

SELECTION = "Selection"
RANKER_FAILED = "first k, as the ranker could not be read"

_NUMBERS = "Heuristics"
_RANKER_TRIES = 2
_TOKENS_PER_PICK = 24


class Advice(NamedTuple):
    """Text for the system prompt, text to put beside the situation, and the heuristics that fitted."""

    background: str
    text: str
    heuristics: Sequence[Heuristic]


def write_advice(policy: Policy, heuristics: Sequence[Heuristic], conversation: Conversation) -> Advice:
    """The parts that the policy has share the space equally. `heuristics` has the best one first."""
    parts = {
        "instructions": [policy.instructions],
        "background": [guideline_text(policy.guideline, BACKGROUND)],
        "guideline": [guideline_text(policy.guideline, ["strategy"])],
        "memory": [entry.text for entry in policy.memory],
        "summaries": [entry.text for entry in policy.summaries],
        "points": [point.headline for point in policy.points],
        # Reversed, since `newest` keeps the end.
        "heuristics": [heuristic_text(heuristic, conversation.prompts) for heuristic in reversed(heuristics)],
    }
    filled = {name: items for name, items in parts.items() if any(items)}
    shown = {
        name: newest(items, conversation.max_part_chars // len(filled)) for name, items in filled.items()
    }
    for name, items in filled.items():
        if len(shown[name]) < len(items):
            conversation.note_left_out(f"{name}: {len(shown[name])} of {len(items)} fitted")
        elif shown[name] != items:
            conversation.note_left_out(f"{name}: shortened")
    sections = {
        name: conversation.prompts.section(f"policy.{name}", "\n".join(filter(None, items)))
        for name, items in shown.items()
    }
    background = sections.pop("background", "")
    return Advice(background, paragraphs(*sections.values()), heuristics[: len(shown.get("heuristics", ()))])


async def select_heuristics(
    policy: Policy,
    observation: Observation,
    earlier: Sequence[Decision],
    conversation: Conversation,
    ranker: Model,
) -> list[int]:
    """The places in the pool of this hand's heuristics, best first."""
    if not policy.heuristics:
        return []
    if earlier and _NUMBERS in earlier[0].notes:
        return [int(number) - 1 for number in earlier[0].notes[_NUMBERS].split(",")]
    headlines = [heuristic_text(heuristic, conversation.prompts) for heuristic in policy.heuristics]
    method, places = await _select(
        headlines, policy.retrieval or Retrieval(), observation, conversation, ranker
    )
    conversation.notes[SELECTION] = method
    return list(places)


def note_selection(places: Sequence[int], conversation: Conversation) -> None:
    """Note in a hand's first decision the heuristics that it was shown, where later ones find them."""
    if SELECTION in conversation.notes:
        conversation.notes[_NUMBERS] = ", ".join(str(place + 1) for place in places)


async def _select(
    headlines: Sequence[str],
    retrieval: Retrieval,
    opening: Observation,
    conversation: Conversation,
    ranker: Model,
) -> tuple[str, Sequence[int]]:
    k, pool = retrieval.k, range(len(headlines))
    if len(pool) <= k:
        return "whole pool", pool
    if retrieval.selection == "random":
        return "random", Random(conversation.seed).sample(pool, k)
    if retrieval.selection == "embedding":
        from agentpro.models.local.embeddings import nearest

        return "embedding", await asyncio.to_thread(nearest, opening.text, tuple(headlines), k)
    if ranked := await _rank(headlines, k, opening, conversation, ranker):
        return "ranker", ranked
    return RANKER_FAILED, range(k)


async def _rank(
    headlines: Sequence[str], k: int, opening: Observation, conversation: Conversation, ranker: Model
) -> list[int]:
    """The places that the ranker picks, or none if its replies cannot be read."""
    prompts = conversation.prompts
    offered = newest(headlines, 3 * conversation.max_part_chars)
    skipped = len(headlines) - len(offered)
    if skipped:
        conversation.note_left_out(f"the ranker saw {len(offered)} of {len(headlines)} heuristics")

    field = Field("Selected", prompts.text("erl.rank_hint", k=k), max_tokens=_TOKENS_PER_PICK * k)
    system = prompts.text(
        "erl.rank_system",
        rules=conversation.rules,
        heuristics=numbered(offered),
        format=prompts.reply_format([field]),
    )
    messages = chat(system, prompts.text("erl.rank_question", situation=opening.text, k=k))
    for _ in range(_RANKER_TRIES):
        reply = await conversation.ask(ranker, messages, (field,), "rank")
        if not reply.problem and (numbers := read_numbers(reply.text, field, len(offered))):
            return [skipped + number - 1 for number in numbers[:k]]
        messages += follow_up(prompts, clip(reply.text, 200), prompts.text("erl.rank_again"))
    return []
