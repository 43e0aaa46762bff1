"""Reflexion (Shinn et al., 2023): retry the deals that were lost, remembering in words what went wrong."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, ClassVar, Literal

from agentpro.core.options import Normalized, option
from agentpro.core.policy import Memory, Policy
from agentpro.core.records import Hand
from agentpro.core.sync import together
from agentpro.core.text import clip
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Method, Workload
from agentpro.learners.reflector import Reflector


class ReflexionStrategy(StrEnum):
    """What a Reflexion actor is shown of its earlier attempts."""

    NONE = "none"
    LAST_ATTEMPT = "last-attempt"
    REFLEXION = "reflexion"
    LAST_ATTEMPT_AND_REFLEXION = "last-attempt-and-reflexion"


_REFLECTING = (ReflexionStrategy.REFLEXION, ReflexionStrategy.LAST_ATTEMPT_AND_REFLEXION)
_RETRACING = (ReflexionStrategy.LAST_ATTEMPT, ReflexionStrategy.LAST_ATTEMPT_AND_REFLEXION)

Memories = tuple[Memory, ...]


@dataclass
class Task:
    """A deal that is not to be lost, and what the actor remembers of its attempts at it."""

    deal: int
    reflections: Memories = ()
    last_attempt: Memories = ()


class Reflexion(Method):
    """The Reflexion learner, with its options."""

    name: ClassVar[str] = "reflexion"
    title: ClassVar[str] = "Reflexion"
    skips_work: ClassVar[bool] = True
    style: ClassVar[str] = "react"

    strategy: Annotated[ReflexionStrategy, Normalized] = option(
        ReflexionStrategy.REFLEXION, "none, last-attempt, reflexion or last-attempt-and-reflexion."
    )
    trials: int = option(3, "Most attempts at each deal.", ge=1)
    window: int = option(3, "Reflections kept in memory.", ge=1)
    keep: Annotated[Literal["helpful", "latest"], Normalized] = option(
        "helpful",
        "Hand on the memories with which a failed deal was then won (helpful), or the latest ones.",
    )

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Run the trials on a set of deals and, with a budget, on further sets until it is spent."""
        first, learned = 0, policy
        for _ in lab.steps(1):
            deals = range(first, first + lab.fitted(lab.train_deals, 1 / self.trials))
            async for learned in self._trials(lab, policy, deals):
                yield learned
            first, policy = deals.stop, learned

    async def _trials(self, lab: Lab, policy: Policy, deals: range) -> AsyncIterator[Policy]:
        """Attempt the unsolved deals in each trial, and yield the memory that is handed on after it."""
        carried = policy.memory
        trace: Memories = ()
        tasks = [Task(deal) for deal in deals]
        for trial in range(self.trials):
            lab.report_progress(f"Reflexion: trial {trial + 1}, {len(tasks)} deals unsolved")
            hands = await together(self._attempt(lab, policy, carried, task, trial) for task in tasks)
            attempts = list(zip(tasks, hands, strict=True))
            solved = [task for task, hand in attempts if hand.result != "lost"]
            failures = [(task, hand) for task, hand in attempts if hand.result == "lost"]
            tasks = [task for task, _ in failures]
            written: list[Memory] = []  # The event holds this list, which is filled in below.
            counts = {"solved": len(deals) - len(tasks), "unsolved": len(tasks)}
            lab.log("trial", trial=trial + 1, **counts, reflections=written)

            # With one trial nothing is ever retried, so nothing could be seen to help.
            if self.keep == "helpful" and self.trials > 1:
                helped = [memory for task in solved for memory in task.reflections[-1:]]
                carried = (*carried, *helped)[-self.window :]
                trace = next((task.last_attempt for task in reversed(solved) if task.last_attempt), trace)
                yield policy.changed(memory=carried + trace)
                if trial + 1 < self.trials:
                    written += await self._review_all(lab, failures)
            else:
                written += await self._review_all(lab, failures)
                if tasks:
                    carried = (*carried, *written)[-self.window :]
                    yield policy.changed(memory=carried + tasks[-1].last_attempt)
            if not tasks:
                return

    def expected_calls(self, work: Workload) -> float:
        return self.trials * work.train_deals * (work.calls_per_hand + 1)

    async def _attempt(self, lab: Lab, policy: Policy, carried: Memories, task: Task, trial: int) -> Hand:
        """Play a deal with its own reflections, and those carried from others in the rest of the window."""
        others = [memory for memory in carried if memory not in task.reflections]
        memory = (*others, *task.reflections)[-self.window :] + task.last_attempt
        reminded = policy.changed(memory=memory)
        [hand] = await lab.play(reminded, [task.deal], phase=f"trial-{trial + 1}", attempt=trial)
        return hand

    async def _review_all(self, lab: Lab, failures: list[tuple[Task, Hand]]) -> list[Memory]:
        reflections = await together(self._review(lab, task, hand) for task, hand in failures)
        return [reflection for reflection in reflections if reflection]

    async def _review(self, lab: Lab, task: Task, hand: Hand) -> Memory | None:
        """Add a failed attempt to its task's memory, as the strategy has it. Return the new reflection."""
        prompts, record = lab.prompts, lab.record(hand)
        if self.strategy in _RETRACING:
            text = prompts.section("reflexion.last_attempt", clip(record, lab.max_part_chars // 2))
            task.last_attempt = (Memory(text=text, sources=(hand.id,)),)
        if self.strategy not in _REFLECTING or not hand.own_decisions:
            return None
        if not (newest := await reflect_on_failure(lab.reflector, hand, task.reflections[-self.window :])):
            return None
        # Beside the last attempt, the authors' code keeps only the reflection on that attempt.
        task.reflections = (newest,) if self.strategy in _RETRACING else (*task.reflections, newest)
        return newest


async def reflect_on_failure(reflector: Reflector, hand: Hand, earlier: Memories) -> Memory | None:
    """The reflection on a lost hand, in the light of the `earlier` ones. None if the reply was unusable."""
    prompts = reflector.prompts
    remembered = prompts.section("reflexion.earlier", "\n".join(memory.text for memory in earlier))
    task, form = prompts.text("reflexion.task"), prompts.form("reflection")
    reflection = await reflector.reflect(task, [remembered, reflector.record(hand)], form, hand.id)
    return Memory(text=reflection.fields["Reflection"], sources=(hand.id,)) if reflection.fields else None
