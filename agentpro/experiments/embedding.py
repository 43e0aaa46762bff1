"""One of our agents as an RLCard agent, for `env.run` and `tournament`."""

from typing import Any

from rlcard.envs import Env

from agentpro.agents.adapters import Turns, calling_env
from agentpro.core.errors import InputError
from agentpro.core.sync import wait
from agentpro.experiments.lineup import Lineup
from agentpro.runtime.monitor import Monitor
from agentpro.settings import PlayOptions


class Embedded:
    use_raw = False

    def __init__(self, lineup: Lineup, env: Env) -> None:
        if lineup.options.max_calls is not None or lineup.options.max_cost is not None:
            raise InputError("Limits on calls and cost need a stored run. Use evaluate or AgentEnv.")
        self.lineup, self._env, self._turns = lineup, env, Turns(lineup.options.seed)

    def eval_step(self, state: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        env = calling_env() or self._env
        view: Any = self.lineup.game.observe_env(env, state)
        self._turns.follow(env)
        decision = wait(self._turns.take(self.lineup.agent, view))
        return view.action_ids[decision.action], {"decision": decision}

    def step(self, state: dict[str, Any]) -> int:
        return self.eval_step(state)[0]


def rlcard_agent(env: Env, **options: Any) -> Any:
    """An agent for `env.set_agents`, made from the agent and model options of `evaluate`.

    Nothing is stored. `eval_step` returns the action id and `{"decision": Decision}`.
    """
    settings = PlayOptions.of(**options)
    for name in "summarize", "reflect", "out":
        if getattr(settings, name):
            raise InputError(f"{name} needs a stored run. Use evaluate or AgentEnv.")
    return Embedded(Lineup(env, settings, Monitor().tell), env)
