"""Learning in passing: a summary or a new guideline after each hand, with no test of whether it helps."""

from dataclasses import dataclass

from agentpro.core.policy import Memory, Policy
from agentpro.core.records import Hand
from agentpro.learners.agent_pro import reflect_and_rewrite
from agentpro.learners.reflector import Reflector

KEPT_SUMMARIES = 8


@dataclass(frozen=True)
class Review:
    """What an agent does after each hand: sum it up, rewrite its guideline if it lost, or both."""

    summarize: bool = False
    reflect: bool = False

    def __bool__(self) -> bool:
        return self.summarize or self.reflect

    async def after(self, hand: Hand, policy: Policy, reflector: Reflector) -> Policy:
        """The policy to go on with after that hand."""
        if not hand.own_decisions:
            return policy
        if self.summarize and (summary := await _summarize(hand, reflector)):
            policy = policy.changed(summaries=(*policy.summaries, summary)[-KEPT_SUMMARIES:])
        if self.reflect and hand.payoff < 0:
            _, guideline = await reflect_and_rewrite(reflector, policy, hand, occasion=(hand.id,))
            policy = policy.changed(guideline=guideline or policy.guideline)
        return policy


async def _summarize(hand: Hand, reflector: Reflector) -> Memory | None:
    prompts = reflector.prompts
    task, form = prompts.text("reflect.summarize"), prompts.form("why", "next_time")
    reflection = await reflector.reflect(task, [reflector.record(hand)], form, hand.id)
    text = " ".join(f"{label}: {part}" for label, part in reflection.fields.items())
    return Memory(text=text, sources=(hand.id,)) if text else None
