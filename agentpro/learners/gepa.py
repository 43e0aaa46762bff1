"""GEPA (Agrawal et al., 2025), by its authors' package: reflective evolution of the player's instructions.

The package runs in a thread, and asks this learner to play and to reflect. So its calls are stored, budgeted
and replayed like any other learner's.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from itertools import count
from queue import SimpleQueue
from statistics import fmean
from threading import Thread
from typing import Any, ClassVar, Literal

from agentpro.core.errors import InputError
from agentpro.core.game import Game
from agentpro.core.options import option
from agentpro.core.policy import Policy
from agentpro.core.sync import together
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Method, Workload

_DEALS_IN_A_TASK = 8  # One deal is mostly luck.
_TASKS_IN_A_MINIBATCH = 3
_DEV_TASKS = 12
_TASKS_FOR_TWO_CHILDREN = _DEV_TASKS + 2 * (2 * _TASKS_IN_A_MINIBATCH + _DEV_TASKS)
_PART = "instructions"


class GEPA(Method):
    """The GEPA learner, with its options."""

    name: ClassVar[str] = "gepa"
    title: ClassVar[str] = "GEPA"
    skips_work: ClassVar[bool] = True

    generations: int = option(8, "Children that are written, each from a parent on the Pareto front.", ge=1)

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Do what the package asks for, and yield each candidate that is its best on the dev tasks."""
        adapter = _Adapter(lab, policy)
        Thread(target=adapter.optimize, args=[self.generations], daemon=True).start()
        try:
            while (message := await adapter.messages.get()) is not None:
                if isinstance(message, Exception):
                    raise message
                if isinstance(message, Policy):
                    yield message
                else:
                    adapter.answers.put(await message())
        finally:
            adapter.answers.put(_STOP)

    def usual_train_deals(self, game: Game) -> int:
        return _DEV_TASKS * _DEALS_IN_A_TASK

    def expected_calls(self, work: Workload) -> float:
        tasks = _DEV_TASKS + self.generations * (2 * _TASKS_IN_A_MINIBATCH + _DEV_TASKS)
        return tasks * _DEALS_IN_A_TASK * work.calls_per_hand + self.generations


class _Stopped(BaseException):
    """Unwinds the package's thread. It would log any `Exception` and go on."""


_STOP = object()
_Task = tuple[Literal["train", "dev"], range]  # Some deals of one split.
Work = Callable[[], Awaitable[Any]]


class _Adapter:
    """The package's adapter, logger and callback. Its methods run in the package's thread.

    Attributes:
        messages: For the learner: work to do, a policy to yield, an error to raise, or None at the end.
        answers: From the learner: the result of each piece of work.
    """

    def __init__(self, lab: Lab, policy: Policy) -> None:
        try:
            import gepa
        except ImportError:
            advice = 'In a clone, run: pip install ".[gepa]"'
            raise InputError(f"--method gepa needs its package. {advice}") from None
        self._package: Any = gepa
        self._lab, self._policy = lab, policy
        self._loop = asyncio.get_running_loop()
        self._children = count()
        self.messages: asyncio.Queue[Work | Policy | Exception | None] = asyncio.Queue()
        self.answers: SimpleQueue[Any] = SimpleQueue()

    def optimize(self, generations: int) -> None:
        lab = self._lab
        training_tasks = max(_TASKS_IN_A_MINIBATCH, lab.train_deals // _DEALS_IN_A_TASK)
        size = lab.fitted(_DEALS_IN_A_TASK, 1 / _TASKS_FOR_TWO_CHILDREN)
        steps = lab.steps(generations)
        try:
            self._package.optimize(
                seed_candidate={_PART: self._policy.instructions},
                trainset=_tasks("train", training_tasks, size),
                valset=_tasks("dev", _DEV_TASKS, size),
                adapter=self,
                reflection_minibatch_size=_TASKS_IN_A_MINIBATCH,
                skip_perfect_score=False,
                stop_callbacks=[lambda _: next(steps, None) is None],
                callbacks=[self],
                logger=self,
                seed=self._lab.seed,
            )
        except _Stopped:
            return
        except Exception as error:
            self._send(error)
        else:
            self._send(None)

    def evaluate(
        self, batch: Sequence[_Task], candidate: Mapping[str, str], capture_traces: bool = False
    ) -> Any:
        policy = self._policy.changed(instructions=candidate[_PART])
        play = partial(self._lab.play, policy)
        played = self._wait_for(lambda: together(play(deals, split=split) for split, deals in batch))
        scores = [fmean(hand.low_variance_payoff for hand in hands) for hands in played]
        return self._package.EvaluationBatch([None] * len(batch), scores, played if capture_traces else None)

    def make_reflective_dataset(self, candidate: Any, played: Any, parts: Any) -> dict[str, Any]:
        return {_PART: [{"hand": hand} for hands in played.trajectories for hand in hands]}

    def propose_new_texts(self, candidate: Mapping[str, str], dataset: Any, parts: Any) -> dict[str, str]:
        lab, instructions = self._lab, candidate[_PART]
        task, form = lab.prompts.text("gepa.task"), lab.prompts.form("instructions")
        current = lab.prompts.section("gepa.current", instructions)
        records = [lab.record(example["hand"]) for example in dataset[_PART]]
        reply = self._wait_for(partial(lab.reflect, task, records, form, next(self._children), whole=current))
        return {_PART: reply.fields.get("Instructions", instructions)}

    def on_valset_evaluated(self, event: Mapping[str, Any]) -> None:
        if event["is_best_program"]:
            self._send(self._policy.changed(instructions=event["candidate"][_PART]))

    def log(self, message: str) -> None:
        """The package's progress is not shown."""

    def _wait_for(self, work: Work) -> Any:
        self._send(work)
        if (answer := self.answers.get()) is _STOP:
            raise _Stopped
        return answer

    def _send(self, message: Work | Policy | Exception | None) -> None:
        try:
            self._loop.call_soon_threadsafe(self.messages.put_nowait, message)
        except RuntimeError:  # The run has ended, and its loop is closed.
            raise _Stopped from None


def _tasks(split: Literal["train", "dev"], number: int, size: int) -> list[_Task]:
    return [(split, range(first, first + size)) for first in range(0, number * size, size)]
