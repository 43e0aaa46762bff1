"""Reads a player's spec, such as `cot@openai:NAME+policy.json`, and makes its agent and its policy."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from agentpro.agents.adapters import FromRLCard, Human
from agentpro.agents.analogy import Example, load_bank, make_bank
from agentpro.agents.llm import STYLES, LLMAgent
from agentpro.agents.prompts import Prompts
from agentpro.api.models import Models
from agentpro.core import triggers
from agentpro.core.agent import Agent, RLCardAgent
from agentpro.core.errors import InputError, explained, unknown
from agentpro.core.files import load_from_file, names_a_file
from agentpro.core.fingerprints import declares_fingerprint, models_held_by
from agentpro.core.game import Game
from agentpro.core.metering import as_metered, is_metered
from agentpro.core.model import Model
from agentpro.core.options import split_names
from agentpro.core.policy import Policy, normalize_name
from agentpro.core.records import Decision
from agentpro.experiments.job import Job
from agentpro.experiments.spec import AgentOptions
from agentpro.games.bots import RandomBot, bot_names, find_bot
from agentpro.games.rlcard.seeding import globals_seeded
from agentpro.games.sampling import sample_hands
from agentpro.playbooks.bot import PlaybookBot

_NEED_A_STYLE = ("self_model", "belief", "analogy", "analogy_bank", "hints")
_FILE_WITH_MODEL = re.compile(r"(?is)(.*?\.py\s*:[^@]*)@(.*)")

_SAMPLED_HANDS = 50


class PlayerSpec(NamedTuple):
    """A player as it is typed: NAME@DETAIL+POLICY.json. DETAIL is a model, or the file of a bot.

    >>> PlayerSpec.read(" CoT @ mine.py:Model + mine/policy.json")
    PlayerSpec(name='cot', detail='mine.py:Model', policy='mine/policy.json')
    >>> PlayerSpec.read("playbook@c++.json")
    PlayerSpec(name='playbook', detail='c++.json', policy='')
    """

    name: str
    detail: Any = ""
    policy: str = ""

    @classmethod
    def read(cls, text: str) -> Self:
        player, _, policy = (part.strip() for part in text.partition("+"))
        if not policy.lower().endswith(".json") or normalize_name(player).startswith("playbook"):
            player, policy = text, ""
        name, _, detail = player.partition("@")
        with_model = _FILE_WITH_MODEL.match(player)
        if normalize_name(name) not in STYLES and (with_model or names_a_file(player)):
            name, detail = with_model.groups() if with_model else (player, "")
        return cls(name.strip() if names_a_file(name) else normalize_name(name), detail.strip(), policy)

    @property
    def is_a_file(self) -> bool:
        return names_a_file(self.name)

    def __str__(self) -> str:
        return "+".join(filter(None, ["@".join(filter(None, [self.name, self.detail])), self.policy]))


@runtime_checkable
class _Teachable(Protocol):
    def with_policy(self, policy: Policy) -> Agent: ...


@dataclass(frozen=True)
class Player:
    """An agent, and what the run knows of how it was made.

    Attributes:
        model: The run's model that it plays with, if any.
        agent_for: Gives the same agent playing by another policy, if it can use one.
        preset: Whether it was made from one of our names, so that the options say all about it.
        prompted: Whether it uses the run's prompts.
    """

    agent: Agent
    model: Model | None = None
    agent_for: Callable[[Policy], Agent] | None = None
    preset: bool = True
    prompted: bool = False

    @property
    def is_described(self) -> bool:
        """Whether all that decides its play is known. An `LLMAgent` object may hold a game of its own."""
        return self.preset or (declares_fingerprint(self.agent) and not isinstance(self.agent, LLMAgent))

    @property
    def models(self) -> list[Model]:
        if isinstance(self.agent, LLMAgent):
            return [self.agent.model, self.agent.ranker or self.agent.model]
        return [*filter(None, [self.model]), *([] if self.preset else metered_models_of(self.agent))]


def metered_models_of(part: object) -> list[Model]:
    """The models that a user's part holds. One whose calls the run could not store or count is refused."""
    models = models_held_by(part)
    if bypass := next((model for model in models if not is_metered(model)), None):
        raise InputError(
            f"The calls to the model {bypass.name} would not be stored or counted. Hold "
            "agentpro.load_model(MODEL) in its place, or take `model` from the run."
        )
    return models


@dataclass(frozen=True)
class Players:
    """Makes the players of one run. Only the agent under study gets the agent options and the policy."""

    game: Game
    options: AgentOptions
    models: Models
    prompts: Prompts
    policy: Policy
    notify: Callable[[str], None]

    def agent(self, spec: Any) -> Player:
        """The agent under study."""
        player = self._make(spec, own=True)
        name = player.agent.name
        flag = next((flag for flag in _NEED_A_STYLE if getattr(self.options, flag)), None)
        if flag and not (player.preset and isinstance(player.agent, LLMAgent)):
            raise InputError(f"--{flag.replace('_', '-')} is for the language-model styles, not {name}.")
        if self.options.policy and not (player.agent_for or isinstance(player.agent, PlaybookBot)):
            raise InputError(f"{name} cannot use a policy. Use a language-model style, or playbook.")
        return player

    def opponents(self, specs: Any) -> tuple[Player, ...]:
        """A player for each of the other seats. The specs repeat to fill them."""
        players = [self._make(spec, own=False) for spec in split_names(specs) or ["random"]]
        return tuple(islice(cycle(players), self.game.seats - 1))

    def _make(self, spec: Any, *, own: bool) -> Player:
        if not isinstance(spec, str | PlayerSpec):
            return self._users_own(spec, None, own=own)
        name, detail, policy = PlayerSpec.read(spec) if isinstance(spec, str) else spec
        if policy and own:
            raise InputError("Only an opponent's policy follows a +. Give the agent's as --policy.")
        if names_a_file(name):
            player = self._users_own(load_from_file(name, "agent"), detail, own=own)
        elif name in STYLES:
            player = self._language_model(name, detail, own=own)
        else:
            player = Player(self._bot(name, detail, own=own))
        if not policy:
            return player
        if not player.agent_for:
            raise InputError(f"{player.agent.name} cannot use a policy. Use a language-model style.")
        return replace(player, agent=player.agent_for(fit_policy(policy, self.game, self.notify)))

    def _bot(self, name: str, file: str, *, own: bool) -> Agent:
        if name == "human":
            return Human()
        if name == "playbook":
            policy = self.policy if own and not file else fit_policy(file, self.game, self.notify)
            if not policy.lessons:
                raise InputError("playbook needs a policy with lessons: --policy FILE, or playbook@FILE.")
            return PlaybookBot(policy)
        if bot := find_bot(self.game, name, file):
            return bot
        known = [*STYLES, *bot_names(self.game), "playbook", "human"]
        raise unknown("agent", name, known, ", or FILE.py:NAME")

    def _language_model(self, style: str, model_spec: Any, *, own: bool) -> Player:
        model, options = as_metered(self.models.get(model_spec)), self.options
        context_tokens = self.models.options.context_tokens
        agent = LLMAgent(self.game, model, style, prompts=self._prompts(own), context_tokens=context_tokens)
        if own:
            ranker = self.models.options.ranker
            agent = replace(
                agent,
                policy=self.policy,
                self_model=options.self_model or "",
                belief=options.belief,
                hints=options.hints,
                forecast=options.forecast or options.show_forecast_errors,
                examples=self._examples(),
                ranker=self.models.get(ranker) if ranker else None,
            )
        return Player(agent, model, agent.with_policy, prompted=True)

    def _prompts(self, own: bool) -> Prompts:
        """Opponents keep the base wording, so that runs which try other prompts meet the same opponents."""
        return self.prompts if own else Prompts.load(self.prompts.base)

    def _examples(self) -> tuple[Example, ...]:
        if not (self.options.analogy or self.options.analogy_bank):
            return ()
        if bank := self.options.analogy_bank or self.game.example_bank:
            return load_bank(bank, self.game)
        return make_bank(self.game, RandomBot(), self.prompts).examples

    def _users_own(self, source: Any, model_spec: str | None, *, own: bool) -> Player:
        """The player for an object, or for a class or function that makes one."""
        if isinstance(getattr(source, "job", None), Job):  # Made by `rlcard_agent`.
            source = source.job.agent
        if inspect.isclass(source) or inspect.isroutine(source) or isinstance(source, partial):
            player = self._from_maker(source, model_spec, own=own)
        elif model_spec:
            raise InputError("Only a class or function that takes `model` can be given one after an @.")
        else:
            agent = _as_agent(source)
            player = Player(agent, agent.model if isinstance(agent, LLMAgent) else None, preset=False)
        if player.agent_for or not isinstance(player.agent, _Teachable):
            return player
        teach = player.agent.with_policy
        taught = teach(self.policy) if own and self.options.policy else player.agent
        return replace(player, agent=taught, agent_for=teach)

    def _from_maker(self, maker: Callable[..., Any], model_spec: str | None, *, own: bool) -> Player:
        """Call a user's class or function with those of the run's parts that it names as parameters."""
        parameters = inspect.signature(maker).parameters
        fixed = maker.keywords if isinstance(maker, partial) else {}
        wanted = [name for name in parameters if name not in fixed]
        model = as_metered(self.models.get(model_spec)) if "model" in wanted else None

        def make(policy: Policy) -> Agent:
            offered = {"game": self.game, "model": model, "prompts": self._prompts(own), "policy": policy}
            with explained(f"Cannot make the agent from {', '.join(offered)}", InputError):
                return _as_agent(maker(**{name: part for name, part in offered.items() if name in wanted}))

        agent = make(self.policy if own else Policy(game=self.game.family))
        agent_for = make if "policy" in wanted else None
        return Player(agent, model, agent_for, preset=False, prompted="prompts" in wanted)


class _Seeded(FromRLCard):
    """An RLCard agent whose draws from the global generators come from its turn's seed, and so repeat."""

    async def act(self, observation: Any, earlier: Sequence[Decision], seed: int) -> Decision:
        with globals_seeded(seed, seed):
            return await super().act(observation, earlier, seed)


def _as_agent(source: Any) -> Agent:
    if isinstance(source, Agent):
        return source
    if isinstance(source, RLCardAgent):
        return _Seeded(source)
    raise InputError(f"{source!r} is not an agent: it needs `name` and `act`, or RLCard's `eval_step`.")


def fit_policy(
    source: Policy | str | Path | None, game: Game, notify: Callable[[str], None], *, transfer: bool = False
) -> Policy:
    """The policy, checked against the game, with its lessons' actions spelled as the game spells them.

    With `transfer`, it may be of another game, and then comes without its lessons, which test that game's
    features.
    """
    if not source:
        return Policy(game=game.family)
    policy = source if isinstance(source, Policy) else Policy.load(source)
    name = "The policy" if isinstance(source, Policy) else f"The policy {source}"
    if policy.game not in (normalize_name(game.family), normalize_name(game.name)):
        if not transfer:
            raise InputError(f"{name} is for {policy.game}, not {game.name}. To try it here, add --transfer.")
        if policy.lessons:
            notify(f"{name} plays without its lessons, which are written for {policy.game}.")
        return policy.changed(game=game.family, lessons=())
    if not policy.lessons:
        return policy

    listed = game.action_names()
    hands = [] if listed else sample_hands(game, RandomBot(), _SAMPLED_HANDS)
    known = listed or sorted({decision.action for hand in hands for decision in hand.decisions})
    spellings = {normalize_name(action): action for action in known} | {action: action for action in known}
    features = game.deal(0).observe().features
    lessons = []
    for number, lesson in enumerate(policy.lessons, 1):
        place = f"{name}, lesson {number}"
        try:
            triggers.check(triggers.parse(lesson.trigger), features, game.words)
        except InputError as error:
            raise InputError(f"{place}: {error}.") from None
        action = spellings.get(lesson.action) or spellings.get(normalize_name(lesson.action))
        if not action and listed:
            raise InputError(f"{place}: {lesson.action!r} is not an action. Use one of: {', '.join(listed)}.")
        if not action:  # It may be legal and rare, so only the user can tell.
            notify(f"{place}: {lesson.action!r} never came up in random play. Check its spelling.")
        lessons.append(lesson.model_copy(update={"action": action or lesson.action}))
    return policy.changed(lessons=lessons)
