"""What a policy tells the player for a whole hand, cut to fit the context."""

from collections.abc import Sequence
from typing import NamedTuple

from agentpro.agents.conversation import Conversation
from agentpro.agents.records import guideline_text
from agentpro.core.policy import Heuristic, Policy
from agentpro.core.text import newest, paragraphs


class Advice(NamedTuple):
    """The text for the system prompt, and the heuristics that fitted in it."""

    text: str
    heuristics: Sequence[Heuristic]


def write_advice(policy: Policy, heuristics: Sequence[Heuristic], conversation: Conversation) -> Advice:
    """The parts that the policy has share the space equally. `heuristics` has the best one first."""
    parts = {
        "instructions": [policy.instructions] if policy.instructions else [],
        "guideline": [guideline_text(policy.guideline)] if policy.guideline else [],
        "memory": [entry.text for entry in policy.memory],
        "summaries": [entry.text for entry in policy.summaries],
        # Reversed, since `newest` keeps the end.
        "heuristics": [heuristic.headline for heuristic in reversed(heuristics)],
    }
    filled = {name: items for name, items in parts.items() if items}
    shown = {
        name: newest(items, conversation.max_part_chars // len(filled)) for name, items in filled.items()
    }
    for name, items in filled.items():
        if len(shown[name]) < len(items):
            conversation.note_left_out(f"{name}: {len(shown[name])} of {len(items)} fitted")
        elif shown[name] != items:
            conversation.note_left_out(f"{name}: shortened")
    sections = [
        conversation.prompts.section(f"policy.{name}", "\n".join(filter(None, items)))
        for name, items in shown.items()
    ]
    return Advice(paragraphs(*sections), heuristics[: len(shown.get("heuristics", ()))])
