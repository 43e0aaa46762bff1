"""All that we say to a model, apart from each game's rules and observations.

Nothing here advises how to play a game: advice comes only from a policy or from the user.
"""

from collections.abc import Iterable, Sequence

from agentpro.core.model import Field
from agentpro.core.policy import Guideline, Heuristic, Lesson, Policy
from agentpro.core.records import Decision, Hand

# --- Room ---


def no_rules(game: str) -> str:
    return f"The game is {game}. Its rules are not given, so judge by what you see. Win as much as you can."


def room(context_tokens: int) -> int:
    """Characters allowed to each part of a prompt that can grow: a fifth of the context, at 3 a token."""
    return context_tokens * 3 // 5


def clip(text: str, limit: int) -> str:
    """The text, less its middle if it is too long."""
    half = max(1, limit // 2 - 3)
    return text if len(text) <= limit else f"{text[:half]} ... {text[-half:]}"


def newest(items: Sequence[str], limit: int) -> list[str]:
    """As many items from the end as fit. The last is always kept, clipped if need be."""
    kept: list[str] = []
    for item in reversed(items):
        if kept and len(item) > limit:
            break
        kept.append(clip(item, limit))
        limit -= len(item) + 8
    return kept[::-1]


# --- Building blocks ---


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def titled(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(filter(None, lines))
    return f"{title}\n{body}" if body else ""


def numbered(items: Iterable[str]) -> list[str]:
    return [f"{number}. {item}" for number, item in enumerate(items, 1)]


def reply_format(form: Sequence[Field]) -> str:
    # In prose, since a small model copies a template back word for word.
    lines = ", then ".join(f'a line that starts "{field.label}:" and gives {field.hint}' for field in form)
    return f"Reply with {lines}. Write nothing else."


def chat(system: str, user: str) -> tuple[dict[str, str], ...]:
    return {"role": "system", "content": system}, {"role": "user", "content": user}


def follow_up(reply: str, user: str) -> tuple[dict[str, str], ...]:
    return {"role": "assistant", "content": reply or "(nothing)"}, {"role": "user", "content": user}


# --- Playing ---

PLAYER = "You are playing a card game."
RADICAL = "You love risk. When a choice is close, you take the bolder one."
DEFAULT_SELF_MODEL = "You are a patient, observant player who thinks about the long run."

THOUGHT = Field("Thought", "your reasoning, briefly", max_tokens=32)
CHECK = Field("Check", "your check of that answer, briefly", max_tokens=24)
BELIEFS = (
    Field("Self-belief", "your cards, your plan and its risks", max_tokens=24),
    Field(
        "World-belief",
        "what the dealer or opponents hold and intend, and what they think of you",
        max_tokens=24,
    ),
)


def action(legal: Sequence[str]) -> Field:
    return Field("Action", "one of the legal actions", tuple(legal))


def player(rules: str, self_model: str, form: Sequence[Field], advice: str) -> str:
    return paragraphs(f"{PLAYER}\n{rules}", titled("About you:", [self_model]), reply_format(form), advice)


def advice(policy: Policy, heuristics: Sequence[Heuristic], limit: int) -> str:
    """What the policy has to say for the whole hand. The parts it has share `limit` equally."""
    parts = {
        "Play by this guideline:": [guideline(policy.guideline)] if policy.guideline else [],
        "From your earlier attempts:": [entry.text for entry in policy.memory],
        "Your summaries of earlier hands:": [entry.text for entry in policy.summaries],
        # Reversed, since the best come first and `newest` keeps the end.
        "Heuristics from your experience:": [heuristic.headline for heuristic in reversed(heuristics)],
    }
    filled = {title: items for title, items in parts.items() if items}
    return paragraphs(
        *(titled(title, newest(items, limit // len(filled))) for title, items in filled.items())
    )


def guideline(learned: Guideline) -> str:
    return "\n".join(f"{name.capitalize()}: {text}" for name, text in learned if text and name != "sources")


def turn(
    situation: str, legal: Sequence[str], *, steady: bool, example: str, beliefs: str, lesson: str
) -> str:
    """Where the legal actions are `steady`, they go first and so join the prefix that prompts share."""
    moves = f"Legal actions: {', '.join(legal)}."
    return paragraphs(
        titled("A finished hand like this one:", [example]),
        titled("Your beliefs at your last turn:", [beliefs]),
        f"{moves}\n{situation}" if steady else f"{situation}\n{moves}",
        lesson,
    )


def lesson(learned: Lesson, limit: int) -> str:
    # A small model follows a lesson only if it ends in the very line that the model is to write.
    reason = clip(learned.reason or learned.trigger, limit)
    return f"Your lesson for this situation: {reason}\nAction: {learned.action}"


def said(decision: Decision, form: Sequence[Field]) -> str:
    """The lines of `form` that a decision's reply had."""
    lines = decision.notes | {"Action": decision.action}
    return "\n".join(f"{field.label}: {lines[field.label]}" for field in form if field.label in lines)


def ask_again(problem: str, legal: Sequence[str]) -> str:
    return f"That reply cannot be used: {problem}. End with 'Action:' and exactly one of: {', '.join(legal)}."


def self_check(form: Sequence[Field]) -> str:
    return f"Look for a mistake in your answer, then keep or change it.\n{reply_format(form)}"


def analogy(rules: str, summaries: Sequence[str], situation: str) -> tuple[tuple[dict[str, str], ...], Field]:
    field = Field("Example", "its number", tuple(str(number + 1) for number in range(len(summaries))))
    system = paragraphs(rules, titled("Finished hands:", numbered(summaries)), reply_format([field]))
    return chat(system, f"{situation}\nWhich finished hand is most like this one?"), field


def ranking(
    rules: str, headlines: Sequence[str], k: int, opening: str
) -> tuple[tuple[dict[str, str], ...], Field]:
    field = Field("Selected", f"{k} numbers with commas between them, best first", max_tokens=4 * k + 4)
    system = paragraphs(rules, titled("Heuristics:", numbered(headlines)), reply_format([field]))
    return chat(
        system, f"{opening}\nWhich {k} heuristics will help most in this hand? Give their numbers."
    ), field


RANK_AGAIN = "That reply named no heuristic. Write 'Selected:' and then numbers from the list."

# --- Reflecting ---


def record(hand: Hand, unit: str, *, reveal: bool = False, reward: bool = True) -> str:
    """A finished hand as its player saw it. `reveal` adds the cards it never saw."""
    turns = [
        f"{decision.situation}\n{said(decision, (THOUGHT, *BELIEFS, CHECK, action(())))}"
        for decision in hand.own_decisions
    ]
    if not reward:
        return paragraphs(*turns)
    shown = titled("With every card shown:", [hand.revealed]) if reveal else ""
    return paragraphs(*turns, f"{hand.outcome}\n{result(hand.payoff, unit)}", shown)


def result(payoff: float, unit: str) -> str:
    return (
        f"Result: you {'won' if payoff > 0 else 'lost' if payoff < 0 else 'broke even'} ({payoff:+g} {unit})."
    )


def reflector(rules: str, task: str, form: Sequence[Field]) -> str:
    return paragraphs(f"You are reviewing your own play at a card game.\n{rules}", task, reply_format(form))


SUMMARY_TASK = "Sum up the hand below for your later self."
SUMMARY = (Field("Why", "why it was won or lost"), Field("Next time", "what to do in a hand like it"))

AGENT_PRO_TASK = (
    "You lost the hand below. Put your beliefs through four checks, then write a better guideline and "
    "world model. They replace your current ones, so keep what still holds, and make them serve any hand."
)
CHECKS = (
    Field("Correctness", "how well your beliefs matched the result", max_tokens=24),
    Field("Consistency", "how well your beliefs and actions agreed", max_tokens=24),
    Field("Rationality", "how well you read what the others intended", max_tokens=24),
    Field("Reasons", "what caused the loss", max_tokens=24),
)
GUIDELINE = (
    Field("Goal", "what to aim for", max_tokens=24),
    Field("Strategy", "how to decide"),
    Field("Demonstration", "one example situation and the right action"),
    Field("Rules", "what matters in the rules", max_tokens=24),
    Field("Opponents", "how the dealer or opponents behave", max_tokens=24),
)


def guideline_review(
    current: Guideline | None, hand: str, failed: Guideline | None, evidence: str
) -> list[str]:
    return [
        titled("Your current guideline:", [guideline(current) if current else ""]),
        hand,
        titled("Measured by dealing the unseen cards again:", [evidence]),
        titled(
            "This revision did no better in the hand, so write another:",
            [guideline(failed) if failed else ""],
        ),
    ]


REFLEXION_TASK = "You failed to win the hand below. Say what went wrong, and plan how to avoid it."
REFLEXION = (Field("Reflection", "what went wrong, and your plan", max_tokens=56),)


def reflexion_review(earlier: Sequence[str], hand: str) -> list[str]:
    return [titled("Your earlier reflections:", earlier), hand]


def last_attempt(hand: str) -> str:
    return f"An attempt that failed:\n{hand}"


ERL_TASK = "Draw one heuristic from the hand below that would help in other hands."
ERL = (
    Field("Analysis", "what decided the hand"),
    Field("Trigger", "when the heuristic applies", max_tokens=24),
    Field("Action", "what to do then", max_tokens=24),
)


def grounded_task(features: Iterable[str]) -> str:
    return (
        "Dealing the unseen cards again has measured a mistake of yours. Write a lesson that covers it and "
        f"situations like it. Its trigger is conditions on {', '.join(features)}, joined by 'and'. Each "
        "condition is a feature, one of = != < <= > >=, and a value."
    )


def grounded(legal: Sequence[str]) -> tuple[Field, ...]:
    return (
        Field("Trigger", "the conditions", max_tokens=56),
        Field("Action", "the action to take", tuple(legal)),
        Field("Reason", "why, in one sentence", max_tokens=24),
    )


def measured(chosen: str, values: Iterable[tuple[str, float, float]]) -> str:
    worth = "; ".join(f"{name} {mean:+.2f} ± {margin:.2f}" for name, mean, margin in values)
    return f"You chose {chosen}. Average payoff of each action: {worth}."


def mistake(situation: str, measurement: str, conditions: str) -> str:
    return f"{situation}\n{measurement}\nThe narrowest trigger for it would be:\nTrigger: {conditions}"


def mined_reason(gain: float) -> str:
    return f"This earned {gain:.2f} more in replays."
