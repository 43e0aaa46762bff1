"""Transcripts for prompts: decisions, finished hands and guidelines as text."""

from collections.abc import Sequence

from agentpro.agents.prompts import Prompts
from agentpro.core.policy import Guideline, Heuristic
from agentpro.core.records import Decision, Hand
from agentpro.core.text import paragraphs

BELIEFS = ("Self-belief", "World-belief")

EXPLORED = "Explored"
"""The label of the note on a training move that was drawn at random."""

BACKGROUND = ("rules", "opponents", "goal", "demonstration")
"""The parts of a guideline, apart from its strategy."""

_REASONING = ("Points used", "Thought", *BELIEFS, "Check", "Action")


def reply_lines(decision: Decision, labels: Sequence[str]) -> str:
    """What a decision's reply gave under those labels, a line for each."""
    parts = decision.notes | {"Action": decision.action}
    return "\n".join(f"{label}: {parts[label]}" for label in labels if label in parts)


def hand_record(hand: Hand, unit: str, prompts: Prompts, *, reveal: bool = False, reward: bool = True) -> str:
    """A finished hand as its player saw it.

    `reveal` adds the cards that the player never saw. Without `reward`, the ending is left out.
    """
    turns = [_turn_record(decision, prompts) for decision in hand.own_decisions]
    if not reward:
        return paragraphs(*turns)
    result = prompts.text(f"reflect.{hand.result}", payoff=f"{hand.payoff:+g}", unit=unit)
    revealed = prompts.section("reflect.revealed", hand.revealed) if reveal else ""
    return paragraphs(*turns, f"{hand.outcome}\n{result}", revealed)


def _turn_record(decision: Decision, prompts: Prompts) -> str:
    lines = [
        decision.situation,
        prompts.text("play.legal", legal=", ".join(decision.legal)) if decision.legal else "",
        reply_lines(decision, _REASONING),
        prompts.text("reflect.explored") if EXPLORED in decision.notes else "",
    ]
    return "\n".join(filter(None, lines))


def guideline_text(guideline: Guideline | None, names: Sequence[str] = (*BACKGROUND, "strategy")) -> str:
    """A guideline, with a line for each of the named parts that it has."""
    parts = [(name, getattr(guideline, name)) for name in names] if guideline else []
    return "\n".join(f"{name.capitalize()}: {text}" for name, text in parts if text)


def heuristic_text(heuristic: Heuristic, prompts: Prompts) -> str:
    """A heuristic, with the hand that it came from and that hand's outcome, where it has those."""
    if not heuristic.task:
        return heuristic.headline
    outcome = prompts.text("policy.success" if heuristic.success else "policy.failure")
    return prompts.text("policy.heuristic", headline=heuristic.headline, outcome=outcome, task=heuristic.task)
