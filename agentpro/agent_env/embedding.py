"""One of our agents as an RLCard agent, for `env.run` and `tournament`."""

import inspect
from typing import Any

from rlcard.envs import Env

from agentpro.api.resolve import make_job
from agentpro.api.run_folders import OWN_LOOP
from agentpro.core.agent import Agent, decide
from agentpro.core.errors import InputError
from agentpro.core.observation import Observation
from agentpro.core.records import Decision
from agentpro.core.seeds import derive
from agentpro.core.sync import wait
from agentpro.experiments.spec import RunSpec
from agentpro.runtime.monitor import Monitor


def calling_env() -> Env | None:
    """The env whose `run` is asking for a move. RLCard passes an agent neither the env nor the seat."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Env):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None


def _deal_seed(env: Env) -> int | None:
    """Equal for hands that a seeded env deals alike; None if the game has not drawn from its generator."""
    _, key, position, *_ = env.np_random.get_state()
    return derive(key.tobytes().hex(), position) if position < len(key) else None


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
            self.deal = _deal_seed(env) or derive(self.seed, self.hands)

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
        self._env = spec.game
        self._turns = HandInPlay(spec.play.seed)
        Monitor().tell(*notices)

    def eval_step(self, state: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        env = calling_env() or self._env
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
    spec = RunSpec.of(env, options)
    for name in "summarize", "reflect", "out", "match", "notes", "forecast", "show_forecast_errors":
        if options.get(name):
            raise InputError(f"{name} needs a stored run. Use evaluate or AgentEnv.")
    return Embedded(spec)
