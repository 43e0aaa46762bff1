"""Learning in passing: a summary or a new guideline after each hand, with no test of whether it helps."""

from agentpro.agents import prompts
from agentpro.core.policy import Memory, Policy
from agentpro.core.records import Hand
from agentpro.learners.agent_pro import revise
from agentpro.learners.reflector import Reflector

KEPT_SUMMARIES = 8


async def review(
    reflector: Reflector, policy: Policy, hand: Hand, *, summarize: bool, reflect: bool
) -> Policy:
    if not hand.own_decisions:
        return policy
    if summarize:
        record = reflector.record(hand)
        if fields := (
            await reflector.reflect(prompts.SUMMARY_TASK, [record], prompts.SUMMARY, hand.id)
        ).fields:
            summary = Memory(
                text=" ".join(f"{label}: {text}" for label, text in fields.items()), sources=(hand.id,)
            )
            policy = policy.changed(summaries=(*policy.summaries, summary)[-KEPT_SUMMARIES:])
    if reflect and hand.payoff < 0:
        _, guideline = await revise(reflector, policy, hand, None, "", hand.id)
        policy = policy.changed(guideline=guideline or policy.guideline)
    return policy
