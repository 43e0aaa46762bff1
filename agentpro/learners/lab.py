"""What a learner works with: training deals, a reflector and a log. It has no way to reach test deals."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agentpro.agents.llm import LLMAgent
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.table import Table
from agentpro.learners.reflector import Reflector
from agentpro.runtime.arena import Arena
from agentpro.settings import LearnOptions


@dataclass
class Lab:
    """`keep` stores a hand under a phase and a number. `calls` counts the model calls made so far."""

    options: LearnOptions
    table: Table
    agent: LLMAgent
    arena: Arena
    reflector: Reflector
    keep: Callable[[str, int, Hand], None]
    calls: Callable[[], int]
    tell: Callable[[str], None]
    events: list[dict[str, Any]] = field(default_factory=list)

    def seat(self, policy: Policy, split: Literal["train", "dev"] = "train", **changes: Any) -> Table:
        """The table with the agent playing by `policy`."""
        return self.table.changed(agent=replace(self.agent, policy=policy), split=split, **changes)

    async def play(self, table: Table, numbers: Sequence[int], phase: str) -> list[Hand]:
        """Play those games, and store them under `phase`."""
        async with aclosing(self.arena.hands(table, numbers)) as playing:
            hands = [hand async for hand in playing]
        for number, hand in zip(numbers, hands, strict=True):
            hand.id = f"{phase}/{number}"
            self.keep(phase, number, hand)
        return hands

    async def train(self, policy: Policy, batch: int) -> list[Hand]:
        """Play the `batch`-th set of training deals. Their score is a point on the learning curve."""
        size, calls = self.options.train_deals, self.calls()
        hands = await self.play(self.seat(policy), range(batch * size, (batch + 1) * size), f"train-{batch}")
        self.log("training", phase=f"train-{batch}", calls=calls)
        return hands

    def log(self, kind: str, **details: Any) -> dict[str, Any]:
        """Add an event to the run's record. It may be filled in later."""
        self.events.append({"kind": kind, **details})
        return self.events[-1]
