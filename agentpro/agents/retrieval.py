"""ERL's retrieval: pick the heuristics for a hand once, from its opening view."""

import asyncio
from collections.abc import Sequence
from random import Random

from agentpro.agents import prompts
from agentpro.agents.conversation import Conversation
from agentpro.agents.parser import read_numbers
from agentpro.core.model import Model
from agentpro.core.observation import Observation
from agentpro.core.policy import Heuristic, Policy, Retrieval
from agentpro.core.records import Decision

SELECTION = "Selection"
RANKER_FAILED = "first k, as the ranker could not be read"
_NUMBERS = "Heuristics"


async def heuristics_for(
    policy: Policy,
    observation: Observation,
    earlier: Sequence[Decision],
    talk: Conversation,
    *,
    ranker: Model,
) -> list[Heuristic]:
    """The selection is noted in the hand's first decision, where later ones find it."""
    pool = policy.heuristics
    if not pool:
        return []
    if earlier:
        return [pool[int(number) - 1] for number in earlier[0].notes[_NUMBERS].split(",")]
    retrieval = policy.retrieval or Retrieval()
    talk.notes[SELECTION], chosen = await _select(pool, retrieval, observation.text, talk, ranker)
    talk.notes[_NUMBERS] = ", ".join(str(index + 1) for index in chosen)
    return [pool[index] for index in chosen]


async def _select(
    pool: Sequence[Heuristic], retrieval: Retrieval, opening: str, talk: Conversation, ranker: Model
) -> tuple[str, Sequence[int]]:
    k, headlines = retrieval.k, [heuristic.headline for heuristic in pool]
    if len(pool) <= k:
        return "whole pool", range(len(pool))
    if retrieval.selection == "random":
        return "random", Random(talk.seed).sample(range(len(pool)), k)
    if retrieval.selection == "embedding":
        from agentpro.models.embeddings import nearest

        return "embedding", await asyncio.to_thread(nearest, opening, tuple(headlines), k)
    offered = prompts.newest(headlines, 3 * talk.room)
    messages, field = prompts.ranking(talk.rules, offered, k, opening)
    for _ in range(2):
        reply = await talk.ask(ranker, messages, (field,), "rank")
        if not reply.problem and (numbers := read_numbers(reply.text, field, len(offered))):
            return "ranker", [len(pool) - len(offered) + number - 1 for number in numbers[:k]]
        messages += prompts.follow_up(prompts.clip(reply.text, 200), prompts.RANK_AGAIN)
    return RANKER_FAILED, range(k)
