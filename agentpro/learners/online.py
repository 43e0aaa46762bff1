"""Online learning: the policy is updated after each hand, with no test of whether that helps."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from agentpro.core.policy import Memory, Policy
from agentpro.core.records import Hand
from agentpro.learners import ace
from agentpro.learners.erl import ERL
from agentpro.learners.guidelines import GuidelineWriter
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Workload
from agentpro.learners.reflector import Reflector
from agentpro.learners.reflexion import Reflexion, reflect_on_failure

KEPT_SUMMARIES = 8

OnlineMethod = Reflexion | ERL | ace.ACE
"""The methods that can learn from hands that they did not deal."""


async def learn_from_hand(method: OnlineMethod, hand: Hand, policy: Policy, reflector: Reflector) -> Policy:
    """The policy after one step of the method. The hand cannot be dealt again, so nothing is retried."""
    if not hand.own_decisions:
        return policy
    match method:
        case Reflexion() if hand.result == "lost":
            if newest := await reflect_on_failure(reflector, hand, policy.memory[-method.window :]):
                return policy.changed(memory=(*policy.memory, newest)[-method.window :])
        case ERL() if method.wants(hand):
            if heuristic := await method.draw_heuristic(reflector, hand):
                pool = (*policy.heuristics, heuristic)
                return policy.changed(heuristics=pool, retrieval=method.retrieval_for(policy))
        case ace.ACE():
            policy, lesson = await ace.review(reflector, policy, hand)
            return await ace.curate(reflector, policy, lesson, hand.id)
    return policy


@dataclass(frozen=True)
class Review:
    """What an agent does after each hand: sum it up, rewrite its guideline if it lost, or both."""

    summarize: bool = False
    reflect: bool = False

    def __bool__(self) -> bool:
        return self.summarize or self.reflect

    @property
    def name(self) -> str:
        return "-and-".join(step for step in ("summarize", "reflect") if getattr(self, step))

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """As a learner: review each training deal in turn, so that its policy can then be tested."""
        for deals in lab.batches(1):
            [hand] = await lab.play(policy, deals, phase="reviewed")
            policy = await self.after(hand, policy, lab.reflector)
            yield policy

    def expected_calls(self, work: Workload) -> float:
        return work.train_deals * (work.calls_per_hand + self.summarize + 2 * self.reflect)

    async def after(self, hand: Hand, policy: Policy, reflector: Reflector) -> Policy:
        """The policy to go on with after that hand."""
        if not hand.own_decisions:
            return policy
        if self.summarize and (summary := await _summarize(hand, reflector)):
            policy = policy.changed(summaries=(*policy.summaries, summary)[-KEPT_SUMMARIES:])
        if self.reflect and hand.result == "lost":
            rewrite = await GuidelineWriter(reflector).rewrite(policy, hand, occasion=hand.id)
            policy = rewrite.policy or policy
        return policy


REVIEWS = {review.name: review for review in (Review(True, False), Review(False, True), Review(True, True))}


async def _summarize(hand: Hand, reflector: Reflector) -> Memory | None:
    prompts = reflector.prompts
    task, form = prompts.text("reflect.summarize"), prompts.form("why", "next_time")
    reflection = await reflector.reflect(task, [reflector.record(hand)], form, hand.id)
    text = " ".join(f"{label}: {part}" for label, part in reflection.fields.items())
    return Memory(text=text, sources=(hand.id,)) if text else None
