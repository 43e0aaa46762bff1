"""Exploration in training: an agent that never tries a move has no evidence about it.

A move whose payoff is certain, such as a fold, teaches nothing, so it is never explored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from agentpro.agents.records import EXPLORED
from agentpro.core.agent import Agent, draw
from agentpro.core.observation import Observation
from agentpro.core.policy import Policy
from agentpro.core.records import Decision
from agentpro.core.seeds import derive, uniform
from agentpro.learners.knowledge import CertainPayoffs

_RANDOM_SHARE = 0.7


@dataclass(frozen=True)
class Explorer:
    """Epsilon-greedy: plays as `agent` does, but draws a `share` of its moves at random, with no call."""

    agent: Agent
    share: float
    certain_payoffs: CertainPayoffs

    @property
    def name(self) -> str:
        return self.agent.name

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        random = Random(derive(seed, "explore"))
        if random.random() < self.share:
            action = random.choice(_uncertain(observation, self.certain_payoffs))
            return Decision(action, notes={EXPLORED: "drawn at random"})
        return await self.agent.act(observation, earlier, seed)


@dataclass(frozen=True)
class RuleExplorer:
    """Epsilon-greedy around a playbook, with each action's chance recorded. It plays on where that folds."""

    playbook: Policy
    certain_payoffs: CertainPayoffs
    name = "explorer"

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        actions = _uncertain(observation, self.certain_payoffs)
        lesson = self.playbook.lesson_for(observation.features, observation.legal)
        chances = dict.fromkeys(actions, 1 / len(actions))
        if lesson and lesson.action in actions:
            chances = dict.fromkeys(actions, _RANDOM_SHARE / len(actions))
            chances[lesson.action] += 1 - _RANDOM_SHARE
        return Decision(draw(chances, uniform(seed)), chances=chances)


def _uncertain(observation: Observation, certain_payoffs: CertainPayoffs) -> Sequence[str]:
    certain = certain_payoffs(observation.features) if observation.features else {}
    return [action for action in observation.legal if action not in certain] or observation.legal
