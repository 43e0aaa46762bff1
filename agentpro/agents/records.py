"""Decisions, hands and guidelines as a model reads them."""

from collections.abc import Sequence

from agentpro.agents.prompts import Prompts
from agentpro.core.policy import Guideline
from agentpro.core.records import Decision, Hand
from agentpro.core.text import paragraphs

BELIEFS = ("Self-belief", "World-belief")

_REASONING = ("Thought", *BELIEFS, "Check", "Action")


def reply_lines(decision: Decision, labels: Sequence[str]) -> str:
    """What a decision's reply gave under those labels, a line for each."""
    parts = decision.notes | {"Action": decision.action}
    return "\n".join(f"{label}: {parts[label]}" for label in labels if label in parts)


def hand_record(hand: Hand, unit: str, prompts: Prompts, *, reveal: bool = False, reward: bool = True) -> str:
    """A finished hand as its player saw it.

    `reveal` adds the cards that the player never saw. Without `reward`, the ending is left out.
    """
    turns = [f"{decision.situation}\n{reply_lines(decision, _REASONING)}" for decision in hand.own_decisions]
    if not reward:
        return paragraphs(*turns)
    result = prompts.text(f"reflect.{hand.result}", payoff=f"{hand.payoff:+g}", unit=unit)
    revealed = prompts.section("reflect.revealed", hand.revealed) if reveal else ""
    return paragraphs(*turns, f"{hand.outcome}\n{result}", revealed)


def guideline_text(guideline: Guideline | None) -> str:
    """A guideline, with a line for each part that it has."""
    parts = [(name, text) for name, text in guideline or () if text and name != "sources"]
    return "\n".join(f"{name.capitalize()}: {text}" for name, text in parts)
