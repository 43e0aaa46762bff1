"""The player that follows a playbook with no model."""

from collections.abc import Mapping, Sequence

from agentpro.core.agent import Bot, fallback
from agentpro.core.fingerprints import digest
from agentpro.core.policy import Policy
from agentpro.core.records import Decision, Observation


class PlaybookBot(Bot):
    """Follows a policy's lessons to the letter. Where none applies, it plays the counted fallback."""

    name = "playbook"

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    @property
    def label(self) -> str:
        return f"playbook@{digest(repr([lesson.headline for lesson in self.policy.lessons]))}"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        lesson = self.policy.lesson_for(observation.features, observation.legal)
        return {lesson.action if lesson else fallback(observation.legal): 1.0}

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        if lesson := self.policy.lesson_for(observation.features, observation.legal):
            return Decision(lesson.action, lessons=(lesson.headline,))
        return Decision(fallback(observation.legal), fallback=True)
