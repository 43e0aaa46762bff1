"""The language-model agent. A style, such as chain of thought or ReAct, is a setting of it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

from agentpro.agents.advice import advice_for
from agentpro.agents.analogy import Example, pick_example
from agentpro.agents.conversation import UNREAD, Conversation, Messages, chat, follow_up, max_part_chars
from agentpro.agents.parser import read_action, read_fields, visible
from agentpro.agents.prompts import Prompts
from agentpro.agents.records import BELIEFS, reply_lines
from agentpro.core.agent import fallback
from agentpro.core.errors import InputError, unknown
from agentpro.core.fingerprints import digest
from agentpro.core.game import Game
from agentpro.core.metering import as_metered
from agentpro.core.model import USUAL_CONTEXT, Field, Model, context_of
from agentpro.core.policy import Lesson, Policy, normalize_name
from agentpro.core.records import Decision, Observation
from agentpro.core.text import clip, paragraphs
from agentpro.forecasts.prompting import forecast_fields, read_forecasts
from agentpro.matches.prompting import memory_text, rewrite_notes
from agentpro.matches.table import MatchMemory

ATTEMPTS = 3


@dataclass(frozen=True)
class Style:
    """What a style does before it acts. `self_model` names the prompt that says how it plays."""

    thinks: bool = False
    remembers: bool = False
    checks: bool = False
    believes: bool = False
    self_model: str = ""


STYLES = {
    "vanilla": Style(),
    "radical": Style(self_model="play.radical"),
    "cot": Style(thinks=True),
    "react": Style(thinks=True, remembers=True),
    "self-check": Style(thinks=True, checks=True),
    "belief": Style(believes=True),
}


@dataclass(frozen=True)
class LLMAgent:
    """An agent that asks a language model for each move.

    Args:
        game: The game, whose rules start every prompt.
        model: The model that plays.
        style: vanilla, radical, cot, react, self-check or belief.
        prompts: The wording of all that the model is told.
        policy: What has been learned, if anything.
        self_model: A text on how the agent plays.
        belief: Whether it states a self-belief and a world-belief, whatever its style.
        hints: Whether it is shown the game's supporting context, such as pot odds.
        examples: Finished hands, of which it reads the most similar before acting.
        ranker: The model that picks a policy's heuristics for each hand; by default, `model`.
        context_tokens: The context that prompts are cut to fit, unless the model has its own.
        varied: Whether to sample even from a greedy model, so that two seeds can give two answers.
        forecast: Whether it states the chances that the game's questions ask for, before its action.
        memory: What it remembers of the match in play, which the table gives it through `with_memory`.
    """

    game: Game
    model: Model
    style: str = "vanilla"
    _: KW_ONLY
    prompts: Prompts = field(default_factory=Prompts.load)
    policy: Policy | None = None
    self_model: str = ""
    belief: bool = False
    hints: bool = False
    examples: Sequence[Example] = ()
    ranker: Model | None = None
    context_tokens: int = USUAL_CONTEXT
    varied: bool = False
    forecast: bool = False
    memory: MatchMemory | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.game, Game) or not isinstance(self.model, Model):
            raise InputError("LLMAgent needs a game and a model, such as load_game and load_model give.")
        object.__setattr__(self, "model", as_metered(self.model))
        object.__setattr__(self, "ranker", self.ranker and as_metered(self.ranker))
        if self.name not in STYLES:
            raise unknown("style", self.style, STYLES)
        if len(self.game.rules) > self._max_part_chars:
            raise InputError(
                f"The rules take {len(self.game.rules)} characters; {self._max_part_chars} fit. "
                "Raise --context-tokens."
            )

    @property
    def name(self) -> str:
        return normalize_name(self.style)

    @property
    def label(self) -> str:
        """Its style and model, and a digest of its policy and flags if it has any."""
        learned = self.policy and self.policy.model_dump(exclude_defaults=True, exclude={"game"})
        settings = {
            "policy": learned,
            "self_model": self.self_model,
            "belief": self.belief,
            "hints": self.hints,
            "examples": tuple(self.examples),
            "ranker": self.ranker and self.ranker.name,
            "varied": self.varied,
            "forecast": self.forecast,
        }
        extras = {name: value for name, value in settings.items() if value}
        return f"{self.name}@{self.model.name}" + (f" #{digest(repr(extras))}" if extras else "")

    @property
    def fingerprint(self) -> str:
        return digest(repr([self.label, self.context_tokens, self.prompts.base, self.prompts.changes]))

    def with_policy(self, policy: Policy) -> Self:
        """The same agent, playing by `policy`."""
        return replace(self, policy=policy)

    def with_memory(self, memory: MatchMemory) -> Self:
        """The same agent, for the next hand of a match."""
        return replace(self, memory=memory)

    async def write_notes(self, memory: MatchMemory, seed: int) -> str:
        conversation = Conversation(seed, self.game.rules, self.prompts, self._max_part_chars)
        return await rewrite_notes(memory, self.game.unit, conversation, self.model)

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        """Ask the model for a move. If no reply gives a legal one, play a counted fallback."""
        conversation = Conversation(seed, self.game.rules, self.prompts, self._max_part_chars)
        policy = self.policy or Policy(game=self.game.family)
        advice = await advice_for(policy, observation, earlier, conversation, self.ranker or self.model)
        example = await pick_example(self.examples, observation, conversation, self.model)
        lesson = policy.lesson_for(observation.features, observation.legal) if policy.lessons else None

        quiz = self.game.quiz() if self.forecast else None
        questions = quiz.asked(observation) if quiz else []
        reasoning = self._reasoning_form()
        action_field = self.prompts.field("action", observation.legal)
        form = (*reasoning, *forecast_fields(questions, self.prompts), action_field)
        system, user = chat(
            paragraphs(self._system_prompt(form), advice.background),
            # Beside the situation, since a model that reads advice in its system prompt keeps its habits.
            paragraphs(advice.text, self._turn_prompt(observation, earlier, example, lesson)),
        )
        messages = (system, *self._earlier_turns(earlier, form), user)
        action, reply = await self._ask(conversation, messages, form)
        if action and (unread := [part.label for part in reasoning if part.label not in conversation.notes]):
            conversation.notes[UNREAD] = ", ".join(unread)
        if action and STYLES[self.name].checks:
            action = await self._check(conversation, messages, reply, observation.legal) or action

        return Decision(
            action or fallback(observation.legal),
            notes=conversation.notes,
            lessons=tuple(shown.headline for shown in [*advice.heuristics, lesson] if shown),
            advised=lesson.action if lesson else "",
            calls=tuple(conversation.calls),
            fallback=action is None,
            forecasts=read_forecasts(questions, conversation.notes),
        )

    @property
    def _max_part_chars(self) -> int:
        models = self.model, self.ranker or self.model
        return max_part_chars(min(context_of(model, self.context_tokens) for model in models))

    def _reasoning_form(self) -> tuple[Field, ...]:
        """The beliefs, thoughts and use of a playbook that a reply must start with."""
        style, names = STYLES[self.name], []
        if self.policy and self.policy.points:
            names.append("points_used")
        if style.believes or self.belief:
            names += ["self_belief", "world_belief" if self.game.seats > 1 else "house_belief"]
        if style.thinks:
            names.append("thought")
        return self.prompts.form(*names)

    def _system_prompt(self, form: Sequence[Field]) -> str:
        prompts, own_prompt = self.prompts, STYLES[self.name].self_model
        self_model = self.self_model or (prompts.text(own_prompt) if own_prompt else "")
        return paragraphs(
            prompts.text("play.system", rules=self.game.rules),
            prompts.section("play.self_model", clip(self_model, self._max_part_chars // 2)),
            prompts.reply_format(form),
        )

    def _turn_prompt(
        self, observation: Observation, earlier: Sequence[Decision], example: str, lesson: Lesson | None
    ) -> str:
        prompts, limit = self.prompts, self._max_part_chars
        hints = getattr(observation, "hints", "") if self.hints else ""
        legal = prompts.text("play.legal", legal=", ".join(observation.legal))
        lines = [observation.text, hints]
        lines = [legal, *lines] if self.game.constant_actions else [*lines, legal]
        beliefs = reply_lines(earlier[-1], BELIEFS) if earlier else ""
        situation = "\n".join(filter(None, lines))
        remembered = memory_text(self.memory, self.game.unit, prompts, limit) if self.memory else ""
        parts = [
            remembered,
            prompts.section("play.example", clip(example, limit)),
            prompts.section("play.beliefs", clip(beliefs, limit // 4)),
            prompts.section("match.now", situation) if remembered else situation,
        ]
        if lesson:
            reason = clip(lesson.reason or lesson.trigger, limit // 4)
            parts.append(prompts.text("policy.lesson", reason=reason, action=lesson.action))
        return paragraphs(*parts)

    def _earlier_turns(self, earlier: Sequence[Decision], form: Sequence[Field]) -> Messages:
        """ReAct's trace, as a chat: the latest turns that fit."""
        turns: Messages = ()
        chars_left = self._max_part_chars * 3 // 4
        for decision in reversed(earlier if STYLES[self.name].remembers else ()):
            answer = reply_lines(decision, [part.label for part in form])
            chars_left -= len(decision.situation) + len(answer)
            if chars_left < 0:
                break
            asked = {"role": "user", "content": decision.situation}
            turns = (asked, {"role": "assistant", "content": answer}, *turns)
        return turns

    async def _check(
        self, conversation: Conversation, messages: Messages, reply: str, legal: Sequence[str]
    ) -> str | None:
        """The action that the model gives after looking for a mistake in its reply."""
        form = (self.prompts.field("check"), self.prompts.field("action", legal))
        question = self.prompts.text("play.self_check", format=self.prompts.reply_format(form))
        action, _ = await self._ask(conversation, messages + follow_up(self.prompts, reply, question), form)
        return action

    async def _ask(
        self, conversation: Conversation, messages: Messages, form: tuple[Field, ...]
    ) -> tuple[str | None, str]:
        """A legal action and the reply that gave it, asking again when a reply has none."""
        prompts, legal, asked = self.prompts, form[-1].choices, messages
        for attempt in range(ATTEMPTS):
            reply = await conversation.ask(self.model, asked, form, "act", varied=self.varied or attempt > 1)
            text = clip(visible(reply.text).strip(), self._max_part_chars // 4)
            if not reply.problem and (action := read_action(reply.text, legal)):
                notes = read_fields(reply.text, form) if len(form) > 1 else {}
                conversation.notes |= {label: note for label, note in notes.items() if label != "Action"}
                return action, text
            problem = reply.problem or prompts.text("reply.no_action")
            complaint = prompts.text("reply.ask_again", problem=problem, legal=", ".join(legal))
            asked = messages + follow_up(prompts, text, complaint)
        return None, ""
