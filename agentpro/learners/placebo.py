"""The placebo: advice that the model writes without seeing a hand. A method must beat it to have learned."""

from collections.abc import AsyncIterator
from typing import ClassVar

from agentpro.core.options import OptionGroup
from agentpro.core.policy import Policy
from agentpro.learners import guidelines
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Workload


class Placebo(OptionGroup):
    """Writes one guideline from the rules alone, in the form that Agent-Pro uses."""

    name: ClassVar[str] = "placebo"
    title: ClassVar[str] = "Placebo"
    style: ClassVar[str] = "belief"

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        _, guideline = await guidelines.from_nothing(lab.reflector, occasion=[0])
        if guideline:
            yield policy.changed(guideline=guideline)

    def expected_calls(self, work: Workload) -> float:
        return 2
