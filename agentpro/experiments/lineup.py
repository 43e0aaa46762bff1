"""From options to a game and its players. Bad options are caught here, before anything is written."""

from collections.abc import Callable
from dataclasses import fields, replace
from hashlib import sha256
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from agentpro.agents import prompts
from agentpro.agents.adapters import FromRLCard
from agentpro.agents.analogy import Example, load_bank
from agentpro.agents.human import Human
from agentpro.agents.llm import STYLES, LLMAgent
from agentpro.core import triggers
from agentpro.core.agent import Agent
from agentpro.core.errors import InputError, unknown
from agentpro.core.files import MEGABYTE, read_text
from agentpro.core.game import Game
from agentpro.core.model import Model
from agentpro.core.policy import Policy, tidy
from agentpro.experiments.examples import behaviour, make_bank, sample_hands
from agentpro.games import load_game, source_code
from agentpro.games.bots import PlaybookBot, RandomBot, bot_names, find_bot
from agentpro.models import DEFAULT_MODEL, Backend, load_model
from agentpro.runtime.budget import Budget
from agentpro.settings import PlayOptions, split_names

BOTS = ("random", "rule", "dqn", "dmc", "optimal", "playbook", "human")
_NEED_A_MODEL = ("self_model", "belief", "analogy", "analogy_bank", "summarize", "reflect", "hints")


class Speaker(NamedTuple):
    """STYLE@SPEC, for a model that may be an object."""

    style: str
    model: Any


class Lineup:
    def __init__(self, game: Any, options: PlayOptions, tell: Callable[[str], None], key: str = "") -> None:
        self.options, self._tell = options, tell
        shared = {
            field.name: getattr(options, field.name) for field in fields(Backend) if field.name != "key"
        }
        self._backend = Backend(**shared, key=key)
        self._told = False
        self.budget = Budget.of(options)
        named = split_names(options.opponents)
        seats = options.seats or (len(named) + 1 if named else None)
        if len(named) >= (seats or 1):
            raise InputError(f"{len(named)} opponents and the agent do not fit in {seats} seats.")
        rules = options.rules and read_text(options.rules, "rules file", MEGABYTE)
        self.game = load_game(game, seats, _plain(rules) if rules else None)
        self._code = source_code(game)
        if not self.game.rules.strip():
            self.game = load_game(self.game, rules=prompts.no_rules(self.game.name))
        self.policy = fit_policy(options.policy, self.game)
        self.agent = self._seat(options.agent or "vanilla", own=True)
        opponents = [self._seat(spec, own=False) for spec in named or ["random"]]
        self.opponents = tuple(islice(cycle(opponents), self.game.seats - 1))
        if options.rotation != "none" and any(
            isinstance(player, Human) for player in (self.agent, *opponents)
        ):
            raise InputError(
                "--rotation repeats each deal, whose cards a human would remember. Leave it out."
            )
        self.reflector: Model | None = None
        if isinstance(self.agent, LLMAgent):
            self.reflector = self._model(options.reflector) if options.reflector else self.agent.model
        elif flag := next((name for name in _NEED_A_MODEL if getattr(options, name)), None):
            raise InputError(
                f"--{flag.replace('_', '-')} is for language-model agents, not {self.agent.name}."
            )
        elif options.policy and not isinstance(self.agent, PlaybookBot):
            raise InputError(
                f"{self.agent.name} cannot use a policy. Use a language-model style, or playbook."
            )

    def identity(self, *, deals: bool = True) -> dict[str, Any]:
        """The settings that make this run what it is, with files and objects replaced by their contents.

        Without `deals`, the user's env does the dealing, and is not sampled.
        """
        agent: Any = self.agent
        speaks = isinstance(agent, LLMAgent)
        sample = behaviour(self.game) if deals and not self.game.built_in else None
        return {
            "source": "agentpro",
            "split": "train" if self.options.reflect or self.options.summarize else "test",
            "game": self.game.name,
            "game_code": self._code and digest(self._code),
            "game_behaviour": sample and digest(sample),
            **self.options.fixed(),
            "agent": agent.name if speaks else label(agent),
            "model": agent.model.name if speaks else None,
            "reflector": self.reflector and self.reflector.name,
            "ranker": agent.ranker.name if speaks and agent.ranker else None,
            "analogy_bank": digest(repr(agent.examples)) if speaks and agent.examples else None,
            "opponents": [label(opponent) for opponent in self.opponents],
            "seats": self.game.seats,
            "rules": self.game.rules,
            "policy": self.policy.model_dump(exclude_defaults=True),
        }

    def _seat(self, spec: Any, *, own: bool) -> Agent:
        if isinstance(spec, Agent):
            return spec
        if isinstance(spec, Speaker):
            return self._speaker(spec.style, spec.model, own=own)
        if isinstance(getattr(spec, "lineup", None), Lineup):  # Made by `rlcard_agent`.
            return spec.lineup.agent
        if hasattr(spec, "eval_step"):
            return FromRLCard(spec)
        if not isinstance(spec, str):
            raise InputError(f"{spec!r} is not an agent: it needs `name` and `act`, or RLCard's `eval_step`.")
        name, _, detail = spec.partition("@")
        name, detail = tidy(name), detail.strip()
        if name in STYLES:
            return self._speaker(name, detail, own=own)
        if name == "human":
            return Human()
        if name == "playbook":
            policy = fit_policy(detail, self.game) if detail or not own else self.policy
            if not policy.lessons:
                raise InputError(
                    "playbook needs a policy with lessons: give --policy FILE, or playbook@FILE."
                )
            return PlaybookBot(policy)
        if bot := find_bot(self.game, name, detail):
            return bot
        raise unknown("agent", name, [*STYLES, *bot_names(self.game), "playbook", "human"])

    def _speaker(self, name: str, model: Any, *, own: bool) -> LLMAgent:
        options, game = self.options, self.game
        room = prompts.room(options.context_tokens)
        if own and game.rules == prompts.no_rules(game.name):
            self._tell(f"{game.name} has no rules text. Give its env a `rules` string, or use --rules FILE.")
        if len(game.rules) > room:
            raise InputError(
                f"The rules take {len(game.rules)} characters; {room} fit. Raise --context-tokens."
            )
        agent = LLMAgent(
            name,
            STYLES[name],
            self._model(model or options.model),
            game.rules,
            fit_policy(None, game),
            room,
            steady=game.constant_actions,
        )
        if not own:
            return agent
        style = replace(
            agent.style,
            believes=agent.style.believes or options.belief,
            hints=options.hints,
            self_model=prompts.clip(options.self_model or agent.style.self_model, room // 2),
        )
        ranker = self._model(options.ranker) if options.ranker else None
        return replace(agent, style=style, policy=self.policy, examples=self._examples(), ranker=ranker)

    def _examples(self) -> tuple[Example, ...]:
        if self.options.analogy_bank:
            return load_bank(self.options.analogy_bank, self.game)
        if not self.options.analogy:
            return ()
        if self.game.example_bank:
            return load_bank(self.game.example_bank, self.game)
        return make_bank(self.game, RandomBot()).examples

    def _model(self, spec: Any) -> Model:
        if isinstance(spec, Model):
            return spec
        if not spec and not self._told:
            self._tell(f"No model was named, so the small local {DEFAULT_MODEL} plays.")
            self._told = True
        return load_model(str(spec or DEFAULT_MODEL), self._backend)


def label(agent: Agent) -> str:
    """A name that differs between agents that play differently."""
    if isinstance(agent, LLMAgent):
        return f"{agent.name}@{agent.model.name}"
    return getattr(agent, "label", agent.name)


def fit_policy(source: Policy | str | Path | None, game: Game) -> Policy:
    """The policy, checked against the game, with its lessons' actions spelled as the game spells them."""
    if not source:
        return Policy(game=game.family)
    policy = source if isinstance(source, Policy) else Policy.load(source)
    name = "The policy" if isinstance(source, Policy) else f"The policy {source}"
    if policy.game not in (tidy(game.family), tidy(game.name)):
        raise InputError(f"{name} is for {policy.game}, not {game.name}.")
    if not policy.lessons:
        return policy
    actions, features = _vocabulary(game), game.deal(0).observe().features
    lessons = []
    for number, lesson in enumerate(policy.lessons, 1):
        try:
            triggers.check(triggers.parse(lesson.trigger), features, getattr(game, "words", None))
            if tidy(lesson.action) not in actions:
                raise InputError(
                    f"{lesson.action!r} is not an action; the game has: {', '.join(actions.values())}"
                )
        except InputError as error:
            raise InputError(f"{name}, lesson {number}: {error}.") from None
        lessons.append(lesson.model_copy(update={"action": actions[tidy(lesson.action)]}))
    return policy.changed(lessons=tuple(lessons))


def _vocabulary(game: Game) -> dict[str, str]:
    """The actions that turn up in random play, by their tidied names."""
    seen = {decision.action for hand in sample_hands(game, RandomBot(), 200) for decision in hand.decisions}
    return {tidy(action): action for action in sorted(seen)}


def _plain(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]
