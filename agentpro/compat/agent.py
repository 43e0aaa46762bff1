"""`LimitTexasHoldemAgent`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agentpro.agents.adapters import calling_env
from agentpro.agents.prompts import Prompts
from agentpro.api.embedding import Embedded
from agentpro.api.models import Models
from agentpro.api.spec import RunSpec
from agentpro.compat.names import helper_specs, model_spec
from agentpro.core.errors import InputError, unknown
from agentpro.runtime.monitor import Monitor

_FLAGS = ("is_self_model", "is_believe", "is_analogy", "is_summarize")


class LimitTexasHoldemAgent:
    """A language-model player for an `AgentEnv` or a plain RLCard env, of any game despite its name.

    `index_player` names the player, and so the file that keeps its summaries; its seat is its place in
    the list of agents. Other keywords are the agent and model options of `evaluate`.
    """

    use_raw = False

    def __init__(
        self,
        index_player: int | None = None,
        LLM_model: Any = None,
        key: str = "",
        config: Mapping[str, bool] | None = None,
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
        self._spec = RunSpec.of(None, chosen | helper_specs(options))
        self._embedded: tuple[object, Embedded] | None = None
        if self._spec.models.model:  # So that a missing key shows now, not in mid-hand.
            Models(self._spec.models, Monitor().tell, self._key).get()
        self.init_self_model(self._spec.agent.self_model or "")

    def init_self_model(self, text: str) -> None:
        """Say how the agent plays. The text is used when `is_self_model` is set."""
        if self._uses_self_model:
            self._spec = self._spec.changed(
                self_model=text.strip() or Prompts.load().text("play.default_self_model")
            )

    def eval_step(self, state: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        if (env := calling_env()) is None:
            raise InputError(
                "This agent plays inside env.run. To step an env yourself, use rlcard_agent(env)."
            )
        if not self._embedded or self._embedded[0] != (env, self._spec):
            self._embedded = (env, self._spec), Embedded(replace(self._spec, game=env), self._key)
        return self._embedded[1].eval_step(state)

    def step(self, state: dict[str, Any]) -> int:
        return self.eval_step(state)[0]
