"""The controls: a gain means little until it beats the model alone, the evidence alone and the raw hands."""

import math
from collections.abc import AsyncIterator
from typing import ClassVar

from agentpro.core.policy import Memory, Policy
from agentpro.core.text import newest
from agentpro.learners.guidelines import GuidelineWriter
from agentpro.learners.lab import Evidence, Lab
from agentpro.learners.learner import Method, Workload

_HISTORY_BATCH = 8
_TALLY_ROUNDS = 5


class Placebo(Method):
    """The model with no evidence: it writes one guideline from the rules alone, as Agent-Pro writes them."""

    name: ClassVar[str] = "placebo"
    title: ClassVar[str] = "Placebo"
    style: ClassVar[str] = "belief"
    shown: ClassVar[tuple[Evidence, ...]] = ("nothing",)

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        rewrite = await GuidelineWriter(lab.reflector).rewrite(policy, loss=None, occasion=0)
        if rewrite.policy:
            yield rewrite.policy

    def expected_calls(self, work: Workload) -> float:
        return 2


class TallyAlone(Method):
    """The evidence with no model: the tally's own rules, played and improved in rounds. It makes no call."""

    name: ClassVar[str] = "tally"
    title: ClassVar[str] = "Tally alone"
    style: ClassVar[str] = "playbook"
    shown: ClassVar[tuple[Evidence, ...]] = ("tally", "redeals")
    keeps_a_tally: ClassVar[bool] = True

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        from agentpro.learners.tally.rounds import Tallier  # It loads NumPy, which --help has no need of.

        tallier = Tallier(lab)
        for rounds_left in range(_TALLY_ROUNDS, 0, -1):
            deals = lab.train_deals if lab.hands_left == math.inf else math.ceil(lab.hands_left / rounds_left)
            if deals:
                yield policy.changed(lessons=(await tallier.play_round(deals)).rules)

    def expected_calls(self, work: Workload) -> float:
        return 0 if work.among_bots else _TALLY_ROUNDS * work.train_deals * work.calls_per_hand


class History(Method):
    """The hands with no reflection: as many of the latest as fit go into the prompt, with their results."""

    name: ClassVar[str] = "history"
    title: ClassVar[str] = "History"

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        if lab.reflector.tally:
            policy = policy.changed(instructions=lab.reflector.tally)
        for deals in lab.batches(_HISTORY_BATCH):
            lab.report_progress(f"History: {deals.start} deals played")
            hands = await lab.play(policy, deals, phase="history")
            records = [Memory(text=" ".join(lab.record(hand).split()), sources=(hand.id,)) for hand in hands]
            memories = (*policy.summaries, *records)
            room = lab.max_part_chars // (2 if lab.reflector.tally else 1)
            fitting = len(newest([memory.text for memory in memories], room))
            policy = policy.changed(summaries=memories[-fitting:])
            yield policy

    def expected_calls(self, work: Workload) -> float:
        return work.train_deals * work.calls_per_hand
