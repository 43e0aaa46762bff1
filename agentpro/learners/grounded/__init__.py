"""Grounded reflection: learn from what each action was measured to be worth, not from one hand's luck."""

from collections.abc import AsyncIterator
from typing import Annotated, ClassVar, Literal

from agentpro.core.options import MOST_HANDS, Normalized, OptionGroup, option
from agentpro.core.policy import Policy
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Workload


class Grounded(OptionGroup):
    """The grounded learner, with its options. Its steps are in `rounds.py`."""

    name: ClassVar[str] = "grounded"
    title: ClassVar[str] = "Grounded"
    style: ClassVar[str] = "vanilla"

    rounds: int = option(4, "Rounds of playing, measuring and revising.", ge=1)
    proposals: int = option(8, "Mistakes shown to the reflector each round.", ge=0)
    decisions: int = option(
        4000, "Simulated decisions that each round fits on; half as many test it.", ge=100, le=MOST_HANDS
    )
    redeals: int = option(16, "Re-deals that value each decision.", ge=2, le=100_000)
    max_lessons: int = option(25, "Longest playbook.", ge=1)
    lessons: Annotated[Literal["all", "mined", "model"], Normalized] = option(
        "all",
        "Keep lessons from both sources (all), only the mined ones, or only the model's, as it wrote them.",
    )

    def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Yield the playbook of each round that does no worse than the one before it."""
        from agentpro.learners.grounded.rounds import learn_lessons  # It loads NumPy.

        return learn_lessons(lab, policy, self)

    def expected_calls(self, work: Workload) -> float:
        return self.rounds * (work.train_deals * work.calls_per_hand + self.proposals)
