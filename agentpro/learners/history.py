"""History: no reflection. The latest hands, with their results, go into the prompt as they are."""

from collections.abc import AsyncIterator
from typing import ClassVar

from agentpro.core.options import OptionGroup
from agentpro.core.policy import Memory, Policy
from agentpro.core.text import newest
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Workload

_BATCH = 8


class History(OptionGroup):
    """Plays the training deals in small batches, each with as many earlier hands in view as fit."""

    name: ClassVar[str] = "history"
    title: ClassVar[str] = "History"
    style: ClassVar[str] = "vanilla"

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        for first in range(0, lab.train_deals, _BATCH):
            lab.report_progress(f"History: {first} deals played")
            deals = range(first, min(first + _BATCH, lab.train_deals))
            hands = await lab.play(policy, deals, phase="history")
            records = [Memory(text=" ".join(lab.record(hand).split()), sources=(hand.id,)) for hand in hands]
            memories = (*policy.summaries, *records)
            fitting = len(newest([memory.text for memory in memories], lab.max_part_chars))
            policy = policy.changed(summaries=memories[-fitting:])
            yield policy

    def expected_calls(self, work: Workload) -> float:
        return work.train_deals * work.calls_per_hand
