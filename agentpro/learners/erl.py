"""ERL (Allard et al., 2026): one heuristic from each training hand. `agents.retrieval` picks among them."""

from collections.abc import AsyncGenerator

from agentpro.agents import prompts
from agentpro.core.policy import Heuristic, Policy, Retrieval
from agentpro.core.records import Hand
from agentpro.core.sync import together
from agentpro.learners.lab import Lab

_BATCH = 16  # Deals between checkpoints, so that a spent budget loses little.


async def erl(lab: Lab, policy: Policy) -> AsyncGenerator[Policy, None]:
    options = lab.options
    given = options.model_dump(include={"k", "selection"}, exclude_unset=True)
    retrieval = (policy.retrieval or Retrieval()).model_copy(update=given)
    policy = policy.changed(retrieval=retrieval)
    memory_free = policy.changed(heuristics=())
    step = 1 if options.iterative else _BATCH
    for first in range(0, options.train_deals, step):
        lab.tell(f"ERL: {len(policy.heuristics)} heuristics from {first} deals")
        deals = range(first, min(first + step, options.train_deals))
        hands = await lab.play(lab.seat(policy if options.iterative else memory_free), deals, "pool")
        wanted = [
            hand for hand in hands if options.pool in ("all", "successes" if hand.payoff > 0 else "failures")
        ]
        drawn = await together(_heuristic(lab, hand) for hand in wanted if hand.own_decisions)
        policy = policy.changed(heuristics=(*policy.heuristics, *filter(None, drawn)))
        yield policy


async def _heuristic(lab: Lab, hand: Hand) -> Heuristic | None:
    record = lab.reflector.record(hand, reward=lab.options.reward)
    fields = (await lab.reflector.reflect(prompts.ERL_TASK, [record], prompts.ERL, hand.id)).fields
    if not fields:
        return None
    return Heuristic(
        trigger=fields["Trigger"],
        action=fields["Action"],
        analysis=fields["Analysis"],
        success=hand.payoff > 0,
        sources=(hand.id,),
    )
