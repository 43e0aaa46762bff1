"""A language-model agent's action probabilities, where its model gives them."""

import json
from dataclasses import dataclass, field, replace

from agentpro.agents.llm import STYLES, LLMAgent
from agentpro.core.agent import Agent
from agentpro.core.metering import forwarding
from agentpro.core.model import Model, Reply, Request
from agentpro.core.observation import Observation
from agentpro.core.records import Decision


def has_model_chances(agent: Agent) -> bool:
    """Whether the agent's only random step is one choice of action, by a model that gives its chances.

    An agent that first writes a thought or a belief has to be sampled, since its action depends on that text.
    """
    if not isinstance(agent, LLMAgent) or not getattr(agent.model, "gives_chances", False):
        return False
    style = STYLES[agent.name]
    writes = style.thinks or style.believes or style.checks or agent.belief or agent.forecast
    picks = agent.examples or (agent.policy and agent.policy.heuristics)
    return not (writes or picks)


async def model_chances(agent: LLMAgent, view: Observation, earlier: list[Decision]) -> dict[str, float]:
    """The chance of each action, from the very prompt that the agent would send."""
    listener = _Listener(agent.model)
    await replace(agent, model=listener).act(view, earlier, 0)
    return listener.chances


@dataclass
class _Listener:
    """Stands in for a model: it asks that model for its chances, and keeps them."""

    model: Model
    chances: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def context_tokens(self) -> int | None:
        return getattr(self.model, "context_tokens", None)

    @forwarding
    async def generate(self, request: Request) -> Reply:
        reply = await self.model.generate(replace(request, chances=True))
        self.chances = json.loads(reply.text)
        return replace(reply, text=f"{request.form[-1].label}: {next(iter(self.chances))}")
