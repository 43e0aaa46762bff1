"""The one language-model agent. Styles and flags are its data."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpro.agents import prompts
from agentpro.agents.analogy import Example, pick_example
from agentpro.agents.conversation import Conversation
from agentpro.agents.parser import read_action, read_fields, visible
from agentpro.agents.retrieval import heuristics_for
from agentpro.core.agent import fallback
from agentpro.core.model import Field, Model
from agentpro.core.observation import Observation
from agentpro.core.policy import Policy
from agentpro.core.records import Decision

ATTEMPTS = 3

Messages = tuple[dict[str, str], ...]


@dataclass(frozen=True)
class Style:
    thinks: bool = False
    remembers: bool = False
    checks: bool = False
    believes: bool = False
    hints: bool = False
    self_model: str = ""


STYLES = {
    "vanilla": Style(),
    "radical": Style(self_model=prompts.RADICAL),
    "cot": Style(thinks=True),
    "react": Style(thinks=True, remembers=True),
    "self-check": Style(thinks=True, checks=True),
    "belief": Style(believes=True),
}


@dataclass(frozen=True)
class LLMAgent:
    """`room` is the number of characters that each growing part of a prompt may take."""

    name: str
    style: Style
    model: Model
    rules: str
    policy: Policy
    room: int
    examples: Sequence[Example] = ()
    ranker: Model | None = None
    steady: bool = False

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        style, legal = self.style, observation.legal
        talk = Conversation(seed, self.rules, self.room)
        form = (*prompts.BELIEFS * style.believes, *[prompts.THOUGHT] * style.thinks, prompts.action(legal))
        heuristics = await heuristics_for(
            self.policy, observation, earlier, talk, ranker=self.ranker or self.model
        )
        example = await pick_example(self.examples, observation, talk, self.model)
        lesson = self.policy.lesson_for(observation.features, legal) if self.policy.lessons else None

        advice = prompts.advice(self.policy, heuristics, self.room)
        hints = getattr(observation, "hints", "") if style.hints else ""
        beliefs = prompts.said(earlier[-1], prompts.BELIEFS) if earlier else ""
        turn = prompts.turn(
            "\n".join(filter(None, [observation.text, hints])),
            legal,
            steady=self.steady,
            example=prompts.clip(example, self.room),
            beliefs=prompts.clip(beliefs, self.room // 4),
            lesson=prompts.lesson(lesson, self.room // 4) if lesson else "",
        )
        system, user = prompts.chat(prompts.player(self.rules, style.self_model, form, advice), turn)
        messages = (system, *self._earlier_turns(earlier, form), user)

        action, reply = await self._ask(talk, messages, form)
        if action and style.checks:
            form = (prompts.CHECK, form[-1])
            revised, _ = await self._ask(
                talk, messages + prompts.follow_up(reply, prompts.self_check(form)), form
            )
            action = revised or action
        return Decision(
            action or fallback(legal),
            notes=talk.notes,
            lessons=tuple(used.headline for used in [*heuristics, lesson] if used),
            advised=lesson.action if lesson else "",
            calls=tuple(talk.calls),
            fallback=action is None,
        )

    def _earlier_turns(self, earlier: Sequence[Decision], form: Sequence[Field]) -> Messages:
        """ReAct's trace, as a chat: the latest turns that fit."""
        turns: Messages = ()
        left = self.room * 3 // 4
        for decision in reversed(earlier if self.style.remembers else ()):
            answer = prompts.said(decision, form)
            left -= len(decision.situation) + len(answer)
            if left < 0:
                break
            turns = (
                {"role": "user", "content": decision.situation},
                {"role": "assistant", "content": answer},
                *turns,
            )
        return turns

    async def _ask(
        self, talk: Conversation, messages: Messages, form: tuple[Field, ...]
    ) -> tuple[str | None, str]:
        """A legal action and the reply that gave it, asking again when a reply has none."""
        legal, retry = form[-1].choices, messages
        for attempt in range(ATTEMPTS):
            reply = await talk.ask(self.model, retry, form, "act", varied=attempt > 1)
            text = prompts.clip(visible(reply.text).strip(), self.room // 4)
            if not reply.problem and (action := read_action(reply.text, legal)):
                notes = read_fields(reply.text, form)
                talk.notes |= {label: note for label, note in notes.items() if label != form[-1].label}
                return action, text
            problem = reply.problem or "it gave no single legal action as its answer"
            retry = messages + prompts.follow_up(text, prompts.ask_again(problem, legal))
        return None, ""
