"""Reflexion (Shinn et al., 2023): retry the deals that were not won, remembering in words what went wrong."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass

from agentpro.agents import prompts
from agentpro.core.policy import Memory, Policy
from agentpro.core.records import Hand
from agentpro.core.sync import together
from agentpro.learners.lab import Lab
from agentpro.settings import ReflexionStrategy

_REFLECTING = (ReflexionStrategy.REFLEXION, ReflexionStrategy.LAST_ATTEMPT_AND_REFLEXION)
_RETRACING = (ReflexionStrategy.LAST_ATTEMPT, ReflexionStrategy.LAST_ATTEMPT_AND_REFLEXION)


@dataclass
class Task:
    deal: int
    reflections: tuple[Memory, ...] = ()
    last_attempt: tuple[Memory, ...] = ()


async def reflexion(lab: Lab, policy: Policy) -> AsyncGenerator[Policy, None]:
    options, carried = lab.options, policy.memory
    unsolved = [Task(deal) for deal in range(options.train_deals)]

    def remembering(task: Task) -> Policy:
        """A deal's own reflections, with those carried from other deals in the rest of the window."""
        others = [memory for memory in carried if memory not in task.reflections]
        return policy.changed(memory=(*others, *task.reflections)[-options.window :] + task.last_attempt)

    for trial in range(options.trials):
        lab.tell(f"Reflexion: trial {trial + 1}, {len(unsolved)} deals unsolved")
        tables = [lab.seat(remembering(task), attempt=trial) for task in unsolved]
        played = await together(
            lab.play(table, [task.deal], f"trial-{trial + 1}")
            for table, task in zip(tables, unsolved, strict=True)
        )
        failed = [(task, hand) for task, [hand] in zip(unsolved, played, strict=True) if hand.payoff <= 0]
        unsolved = [task for task, _ in failed]
        event = lab.log(
            "trial", trial=trial + 1, solved=options.train_deals - len(failed), unsolved=len(failed)
        )
        written = [
            memory for memory in await together(_review(lab, *failure) for failure in failed) if memory
        ]
        event["reflections"] = [memory.model_dump() for memory in written]
        if not failed:
            return
        carried = (*carried, *written)[-options.window :]
        yield policy.changed(memory=carried + unsolved[-1].last_attempt)


async def _review(lab: Lab, task: Task, hand: Hand) -> Memory | None:
    """Add a failed attempt to its task's memory, as the strategy has it; return the new reflection."""
    record = lab.reflector.record(hand)
    if lab.options.strategy in _RETRACING:
        task.last_attempt = (
            Memory(text=prompts.last_attempt(prompts.clip(record, lab.agent.room // 2)), sources=(hand.id,)),
        )
    if lab.options.strategy not in _REFLECTING or not hand.own_decisions:
        return None
    parts = prompts.reflexion_review(
        [memory.text for memory in task.reflections[-lab.options.window :]], record
    )
    reflection = await lab.reflector.reflect(prompts.REFLEXION_TASK, parts, prompts.REFLEXION, hand.id)
    if not reflection.fields:
        return None
    task.reflections += (Memory(text=reflection.fields["Reflection"], sources=(hand.id,)),)
    return task.reflections[-1]
