"""ERL (Allard et al., 2026): one heuristic from each training hand. `agents.advice` picks among them."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, ClassVar, Literal

from agentpro.core.options import Normalized, option
from agentpro.core.policy import Heuristic, Policy, Retrieval
from agentpro.core.records import Hand
from agentpro.core.text import clip
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Method, Workload
from agentpro.learners.reflector import Reflector

_BATCH = 16  # Deals between checkpoints, so that a spent budget loses little.
_LONGEST_TASK = 300


class ERL(Method):
    """The ERL learner, with its options."""

    name: ClassVar[str] = "erl"
    title: ClassVar[str] = "ERL"
    style: ClassVar[str] = "react"

    k: int = option(20, "Heuristics picked for each hand.", ge=1)
    selection: Annotated[Literal["ranker", "embedding", "random"], Normalized] = option(
        "ranker", "Pick by ranker, embedding or random."
    )
    pool: Annotated[Literal["all", "failures", "successes"], Normalized] = option(
        "all", "Learn from all hands, failures or successes."
    )
    iterative: bool = option(False, "Training hands use the pool so far.")
    reward: bool = option(True, "Tell the reflector how the hand ended.")

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Play each training deal once, draw a heuristic from it, and yield the pool as it grows."""
        policy = policy.changed(retrieval=self.retrieval_for(policy))
        memory_free = policy.changed(heuristics=())
        for deals in lab.batches(1 if self.iterative else _BATCH):
            lab.report_progress(f"ERL: {len(policy.heuristics)} heuristics from {deals.start} deals")
            hands = await lab.play(policy if self.iterative else memory_free, deals, phase="pool")
            drawing = (self.draw_heuristic(lab.reflector, hand) for hand in hands if self.wants(hand))
            # Heuristics that were paid for are kept, even if the budget ends within the batch.
            drawn = await asyncio.gather(*drawing, return_exceptions=True)
            heuristics = [result for result in drawn if isinstance(result, Heuristic)]
            policy = policy.changed(heuristics=(*policy.heuristics, *heuristics))
            yield policy
            if errors := [result for result in drawn if isinstance(result, BaseException)]:
                raise errors[0]

    def expected_calls(self, work: Workload) -> float:
        rankings = work.test_hands if work.train_deals > self.k and self.selection == "ranker" else 0
        return work.train_deals * (work.calls_per_hand + 1) + rankings

    def retrieval_for(self, policy: Policy) -> Retrieval:
        """The policy's own way of picking heuristics, apart from what the user has set."""
        given = self.model_dump(include={"k", "selection"}, exclude_unset=True)
        return (policy.retrieval or Retrieval()).model_copy(update=given)

    def wants(self, hand: Hand) -> bool:
        """Whether the pool takes a heuristic from this hand."""
        kind = "failures" if hand.result == "lost" else "successes"
        return bool(hand.own_decisions) and self.pool in ("all", kind)

    async def draw_heuristic(self, reflector: Reflector, hand: Hand) -> Heuristic | None:
        """The heuristic from a hand in which the agent had a choice. None if the reply was unusable."""
        by_result = "erl.failure_task" if hand.result == "lost" else "erl.success_task"
        task = reflector.prompts.text(by_result if self.reward else "erl.task")
        form = reflector.prompts.form("analysis", "heuristic_trigger", "heuristic_action")
        written = await reflector.reflect(task, [reflector.record(hand, reward=self.reward)], form, hand.id)
        if not written.fields:
            return None
        opening = " ".join(hand.own_decisions[0].situation.split()) if self.reward else ""
        parts = {label.lower(): text for label, text in written.fields.items()}
        won = hand.result != "lost"
        return Heuristic(**parts, task=clip(opening, _LONGEST_TASK), success=won, sources=(hand.id,))
