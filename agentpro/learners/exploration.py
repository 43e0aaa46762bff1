"""Exploration in training: an agent that never tries a move has no evidence about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from agentpro.agents.records import EXPLORED
from agentpro.core.agent import Agent
from agentpro.core.observation import Observation
from agentpro.core.records import Decision
from agentpro.core.seeds import derive


@dataclass(frozen=True)
class Explorer:
    """Plays as `agent` does, but draws a `share` of its moves at random. Those cost no model call."""

    agent: Agent
    share: float

    @property
    def name(self) -> str:
        return self.agent.name

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        random = Random(derive(seed, "explore"))
        if random.random() < self.share:
            return Decision(random.choice(observation.legal), notes={EXPLORED: "drawn at random"})
        return await self.agent.act(observation, earlier, seed)
