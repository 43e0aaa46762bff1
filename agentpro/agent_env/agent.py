"""Our agents as RLCard agents, in the user's env: `LimitTexasHoldemAgent` and `rlcard_agent`."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlcard.envs import Env

from agentpro.agent_env.paper import helper_specs, model_spec
from agentpro.agents.prompts import Prompts
from agentpro.api.learners import find_learner, name_of_learner
from agentpro.api.models import Models
from agentpro.api.resolve import make_job
from agentpro.api.run_folders import OWN_LOOP
from agentpro.core.agent import Agent, decide
from agentpro.core.errors import InputError, unknown
from agentpro.core.policy import Policy
from agentpro.core.records import Decision, Observation
from agentpro.core.seeds import derive
from agentpro.core.sync import wait
from agentpro.experiments.spec import RunSpec
from agentpro.learners.online import OnlineMethod
from agentpro.runtime.monitor import Monitor

_FLAGS = ("is_self_model", "is_believe", "is_analogy", "is_summarize")


class LimitTexasHoldemAgent:
    """A language-model player for an `AgentEnv` or a plain RLCard env, of any game despite its name.

    Its seat is its place in the list of agents.

    Args:
        index_player: Names the player, and so the file that keeps its policy.
        LLM_model: A model's spec, one of the paper's names, or a model.
        key: The API key, if it is not in the environment.
        config: The switches `is_self_model`, `is_believe`, `is_analogy` and `is_summarize`.
        method: How `AgentEnv.summarize` teaches it after each game: "reflexion", "erl" or "ace", or such
            a learner with its options, as in `ERL(k=5)`.
        options: The agent and model options of `evaluate`.

    Attributes:
        policy: What it plays by, which is None until it is given a policy or learns one.
    """

    use_raw = False

    def __init__(
        self,
        index_player: int | None = None,
        LLM_model: Any = None,
        key: str = "",
        config: Mapping[str, bool] | None = None,
        *,
        method: str | OnlineMethod | None = None,
        **options: Any,
    ) -> None:
        flags = dict.fromkeys(_FLAGS, False) | dict(config or {})
        for name, value in flags.items():
            if name not in _FLAGS:
                raise unknown("config key", str(name), _FLAGS)
            if value not in (True, False):
                raise InputError(f"The config key {name} must be True or False, not {value!r}.")
        if index_player is not None and not str(index_player).isdecimal():
            raise InputError(f"index_player must be a whole number from 0 up, not {index_player!r}.")
        self.index_player = index_player
        self._key, self._uses_self_model = key or "", flags["is_self_model"]
        chosen = {
            "model": model_spec(LLM_model, options.get("base_url")),
            "belief": flags["is_believe"],
            "analogy": flags["is_analogy"],
            "summarize": flags["is_summarize"],
        }
        self._spec = RunSpec(None, chosen | helper_specs(options))
        learner = None if method is None else find_learner(method)
        if learner is not None and not isinstance(learner, OnlineMethod):
            raise InputError(
                f"{name_of_learner(learner)} deals its own hands, so pass it to AgentEnv.learn. "
                "One game at a time, an agent learns by reflexion, erl or ace, or with reflect=True."
            )
        self._method = learner
        given = self._spec.agent.policy or None
        self._given = given if given is None or isinstance(given, Policy) else Policy.load(given)
        self.policy = self._given
        self._embedded: tuple[object, Embedded] | None = None
        if self._spec.models.model:  # So that a missing key shows now, not in mid-hand.
            Models(self._spec.models, Monitor().tell, self._key).get()
        self.init_self_model(self._spec.agent.self_model or "")

    def init_self_model(self, text: str) -> None:
        """Say how the agent plays. The text is used when `is_self_model` is set."""
        if self._uses_self_model:
            text = text.strip() or Prompts.load().text("play.default_self_model")
            self._spec = self._spec.changed(self_model=text)

    def eval_step(self, state: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        if (env := calling_env()) is None:
            raise InputError("This agent plays inside env.run. To step an env yourself, use rlcard_agent.")
        as_it_is = env, self._spec.options, self.policy
        if not self._embedded or self._embedded[0] != as_it_is:
            self._embedded = as_it_is, Embedded(self._spec_at(env, self.policy), self._key)
        return self._embedded[1].eval_step(state)

    def step(self, state: dict[str, Any]) -> int:
        return self.eval_step(state)[0]

    @property
    def _learns_as_it_plays(self) -> bool:
        return self._method is not None or bool(self._spec.agent.review)

    @property
    def _method_label(self) -> str:
        """What tells apart the runs of agents that differ only in how they learn."""
        return "" if self._method is None else f" {self._method.name} {self._method.given}"

    def _spec_at(self, env: Any, policy: Policy | None) -> RunSpec:
        return RunSpec(env, self._spec.options | {"policy": policy})


@dataclass(frozen=True)
class PolicyFile:
    """policy-N.json, with any policy that the user gave the agent kept beside it in policy-N.given.json.

    The parts in which the two differ are what was learned, so the user may still edit the rest.
    """

    path: Path

    def load(self, given: Policy | None) -> Policy:
        """The saved policy; or the `given` one, with the parts that were learned in place of its own."""
        saved = Policy.load(self.path)
        if not given:
            return saved
        start = Policy.load(self._start) if self._start.exists() else Policy(game=saved.game)
        return given.changed(**{name: part for name, part in saved if part != getattr(start, name)})

    def save(self, policy: Policy, given: Policy | None) -> None:
        if given:
            given.save(self._start)
        policy.save(self.path)

    @property
    def _start(self) -> Path:
        return self.path.with_suffix(".given.json")


def calling_env() -> Env | None:
    """The env whose `run` is asking for a move. RLCard passes an agent neither the env nor the seat."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Env):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None


class HandInPlay:
    """The decisions of the hand that an RLCard env is playing; they start afresh when it is reset."""

    def __init__(self, seed: int) -> None:
        self.seed, self.hands, self.deal = seed, 0, 0
        self.decisions: list[Decision] = []
        self._record: list[Any] | None = None

    def follow(self, env: Env) -> None:
        if env.action_recorder is not self._record:  # `reset` makes a new list.
            self._record, self.decisions = env.action_recorder, []
            self.hands += 1
            # Hands that a seeded env deals alike are one deal, unless the game never drew from its generator.
            _, key, position, *_ = env.np_random.get_state()
            has_drawn = position < len(key)
            self.deal = derive(key.tobytes().hex(), position) if has_drawn else derive(self.seed, self.hands)

    async def take(self, agent: Agent, view: Observation) -> Decision:
        seed = derive(self.seed, self.hands, view.seat, len(self.decisions))
        return await decide(agent, view, self.decisions, seed, describe=True)


class Embedded:
    """One of our agents, with the methods that RLCard calls."""

    use_raw = False

    def __init__(self, spec: RunSpec, key: str = "") -> None:
        if spec.limits.max_calls is not None or spec.limits.max_cost is not None:
            raise InputError("Limits on calls and cost need a stored run. Use evaluate or AgentEnv.")
        notices: list[str] = []
        self.job = make_job(spec, notices.append, key=key, source=OWN_LOOP)
        self._turns = HandInPlay(spec.play.seed)
        Monitor().tell(*notices)

    def eval_step(self, state: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        env = calling_env() or self.job.spec.game
        view: Any = self.job.game.observe_env(env, state)
        self._turns.follow(env)
        decision = wait(self._turns.take(self.job.agent, view))
        return view.action_ids[decision.action], {"decision": decision}

    def step(self, state: dict[str, Any]) -> int:
        return self.eval_step(state)[0]


def rlcard_agent(env: Env, **options: Any) -> Any:
    """An agent for `env.set_agents`, made from the agent and model options of `evaluate`.

    Nothing is stored. `eval_step` returns the action id and `{"decision": Decision}`.
    """
    for name in "summarize", "reflect", "out", "match", "notes", "forecast", "show_forecast_errors":
        if options.get(name):
            raise InputError(f"{name} needs a stored run. Use evaluate or AgentEnv.")
    return Embedded(RunSpec(env, options))
