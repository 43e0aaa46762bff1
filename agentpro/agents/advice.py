"""The policy in a prompt: ERL's retrieval of heuristics for a hand, and all of its advice, cut to fit."""

import asyncio
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from agentpro.agents.conversation import Conversation, chat, follow_up
from agentpro.agents.parser import read_numbers
from agentpro.agents.records import BACKGROUND, guideline_text, heuristic_text
from agentpro.core.model import Field, Model
from agentpro.core.policy import Heuristic, Policy, Retrieval
from agentpro.core.records import Decision, Observation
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


async def advice_for(
    policy: Policy, view: Observation, earlier: Sequence[Decision], conversation: Conversation, ranker: Model
) -> Advice:
    """The policy in words. A hand's first decision picks its heuristics, and notes them for the others."""
    places: Sequence[int] = []
    if policy.heuristics and earlier and _NUMBERS in earlier[0].notes:
        places = [int(number) - 1 for number in earlier[0].notes[_NUMBERS].split(",")]
    elif policy.heuristics:
        conversation.notes[SELECTION], places = await _select(policy, view, conversation, ranker)
    advice = _write(policy, [policy.heuristics[place] for place in places], conversation)
    if SELECTION in conversation.notes:
        conversation.notes[_NUMBERS] = ", ".join(str(place + 1) for place in places[: len(advice.heuristics)])
    return advice


def _write(policy: Policy, heuristics: Sequence[Heuristic], conversation: Conversation) -> Advice:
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
    shown, sections = {}, {}
    for name, items in filled.items():
        kept = shown[name] = newest(items, conversation.max_part_chars // len(filled))
        sections[name] = conversation.prompts.section(f"policy.{name}", "\n".join(filter(None, kept)))
        if len(kept) < len(items):
            conversation.note_left_out(f"{name}: {len(kept)} of {len(items)} fitted")
        elif kept != items:
            conversation.note_left_out(f"{name}: shortened")
    background = sections.pop("background", "")
    return Advice(background, paragraphs(*sections.values()), heuristics[: len(shown.get("heuristics", ()))])


async def _select(
    policy: Policy, opening: Observation, conversation: Conversation, ranker: Model
) -> tuple[str, Sequence[int]]:
    """How the heuristics were picked, and their places in the pool, best first."""
    headlines = [heuristic_text(heuristic, conversation.prompts) for heuristic in policy.heuristics]
    retrieval = policy.retrieval or Retrieval()
    k, pool = retrieval.k, range(len(headlines))
    if len(pool) <= k:
        return "whole pool", pool
    if retrieval.selection == "random":
        return "random", Random(conversation.seed).sample(pool, k)
    if retrieval.selection == "embedding":
        from agentpro.models.local.weights import nearest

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
    system = conversation.system("erl.rank_system", field, heuristics=numbered(offered))
    messages = chat(system, prompts.text("erl.rank_question", situation=opening.text, k=k))
    for _ in range(_RANKER_TRIES):
        reply = await conversation.ask(ranker, messages, (field,), "rank")
        if not reply.problem and (numbers := read_numbers(reply.text, field, len(offered))):
            return [skipped + number - 1 for number in numbers[:k]]
        messages += follow_up(prompts, clip(reply.text, 200), prompts.text("erl.rank_again"))
    return []
