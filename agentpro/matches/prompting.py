"""A match's memory in words, and the notes that a model keeps on its opponents."""

from collections import Counter

from agentpro.agents.conversation import Conversation, chat
from agentpro.agents.parser import read_fields, visible
from agentpro.agents.prompts import Prompts
from agentpro.core.model import Model
from agentpro.core.text import clip, newest, paragraphs
from agentpro.matches.table import MatchMemory

RECENT_HANDS = 5
_MOST_ACTIONS = 8


def memory_text(
    memory: MatchMemory, unit: str, prompts: Prompts, limit: int, hands: int = RECENT_HANDS
) -> str:
    """The score, the counts, the notes and the latest hands, in about `limit` characters at most."""
    if not memory.hands:
        return ""
    first = max(0, len(memory.hands) - hands)
    latest = []
    for number, hand in enumerate(memory.hands[first:], first + 1):
        outcome = " ".join(hand.outcome.split())
        latest.append(prompts.text("match.hand", number=number, outcome=outcome, payoff=f"{hand.payoff:+g}"))
    score = {"played": len(memory.hands), "length": memory.length, "winnings": f"{memory.winnings:+g}"}
    return paragraphs(
        prompts.text("match.score", unit=unit, **score),
        prompts.section("match.counts", clip(_counts(memory, prompts), limit // 4)),
        prompts.section("match.notes", clip(memory.notes, limit // 4)),
        prompts.section("match.hands", "\n".join(newest(latest, limit // 2))),
    )


def _counts(memory: MatchMemory, prompts: Prompts) -> str:
    lines = []
    for seat, counts in sorted(memory.opponents.items()):
        line = prompts.text("match.opponent", seat=seat, counts=_listed(counts.moves))
        after_a_bet = prompts.section("match.after_a_bet", _listed(counts.after_a_bet))
        lines.append(f"{line} {after_a_bet}".strip())
    return "\n".join(lines)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{action} {times}" for action, times in counts.most_common(_MOST_ACTIONS))


async def rewrite_notes(memory: MatchMemory, unit: str, conversation: Conversation, model: Model) -> str:
    """New notes, written from as many hands as fit. If the reply has none, the old ones stay."""
    prompts, limit = conversation.prompts, conversation.max_part_chars
    form = prompts.form("notes")
    rules = prompts.text("reflect.system", rules=conversation.rules)
    system = paragraphs(rules, prompts.text("match.notes_task"), prompts.reply_format(form))
    material = memory_text(memory, unit, prompts, 2 * limit, hands=len(memory.hands))
    reply = await conversation.ask(model, chat(system, material), form, "notes")
    notes = read_fields(reply.text, form).get(form[0].label) or visible(reply.text).strip()
    return clip(notes, limit // 4) if notes and not reply.problem else memory.notes
