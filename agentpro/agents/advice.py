"""The part of a prompt that holds the policy, cut to fit the context window."""

from collections.abc import Sequence
from typing import NamedTuple

from agentpro.agents.conversation import Conversation
from agentpro.agents.records import BACKGROUND, guideline_text, heuristic_text
from agentpro.core.policy import Heuristic, Policy
from agentpro.core.text import newest, paragraphs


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
