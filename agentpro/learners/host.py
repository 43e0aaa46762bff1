"""What a lab and its simulator need from the run that they belong to."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Protocol

from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.sync import Workers
from agentpro.core.table import Table


class Host(Protocol):
    """The run, as much of it as learning may use."""

    @property
    def workers(self) -> Workers | None: ...

    @property
    def calls(self) -> int:
        """The model calls that learning has needed so far."""

    def hands(self, table: Table, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]: ...

    def keep(self, table: Table, phase: str, number: int, hand: Hand, policy: Policy | None) -> None:
        """Store a hand. `policy` is what the agent played it by, if all of its moves were its own."""

    def report_progress(self, step: str) -> None: ...


async def play_and_keep(
    host: Host, table: Table, numbers: Sequence[int], phase: str, policy: Policy | None = None
) -> list[Hand]:
    """Play those games of a table, and store them under `phase`."""
    async with aclosing(host.hands(table, numbers)) as playing:
        hands = [hand async for hand in playing]
    for number, hand in zip(numbers, hands, strict=True):
        hand.id = f"{phase}/{number}"
        host.keep(table, phase, number, hand, policy)
    return hands
