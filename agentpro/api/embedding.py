"""One of our agents as an RLCard agent, for `env.run` and `tournament`."""

from typing import Any

from rlcard.envs import Env

from agentpro.agents.adapters import Turns, calling_env
from agentpro.api.identity import OWN_LOOP
from agentpro.api.resolve import make_job
from agentpro.api.spec import RunSpec
from agentpro.core.errors import InputError
from agentpro.core.sync import wait
from agentpro.runtime.monitor import Monitor


class Embedded:
    """One of our agents, with the methods that RLCard calls."""

    use_raw = False

    def __init__(self, spec: RunSpec, key: str = "") -> None:
        if spec.limits.max_calls is not None or spec.limits.max_cost is not None:
            raise InputError("Limits on calls and cost need a stored run. Use evaluate or AgentEnv.")
        notices: list[str] = []
        self.job = make_job(spec, notices.append, key=key, source=OWN_LOOP)
        self._env = spec.game
        self._turns = Turns(spec.play.seed)
        for notice in dict.fromkeys(notices):
            Monitor().tell(notice)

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
