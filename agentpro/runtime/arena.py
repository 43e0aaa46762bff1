"""Plays a table's hands, many at once, and yields them in order."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from agentpro.core.records import Hand
from agentpro.core.sync import Workers, cancel
from agentpro.core.table import Table

_LOOKAHEAD = 8  # Finished hands that may wait behind a slow one, for each hand in play.
_SHIPMENT = 200  # Hands sent to a worker at a time.


@dataclass(frozen=True)
class Arena:
    """Plays many hands at once, or many matches.

    Attributes:
        width: Says how many hands may be in play right now.
        one_by_one: Whether each hand is yielded before the next starts, as a person needs.
    """

    width: Callable[[], int] = lambda: 64
    workers: Workers | None = None
    one_by_one: bool = False

    async def hands(self, table: Table, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]:
        if not table.model_free and not self.one_by_one:
            source = _in_batches(partial(_play_all, table), numbers, table.games_in_a_row, self.width)
        elif table.model_free and (workers := self.workers):
            size = math.ceil(_SHIPMENT / table.games_in_a_row) * table.games_in_a_row
            source = _in_batches(
                partial(workers.run, _play_all, table), numbers, size, lambda: 2 * workers.count
            )
        else:
            async for hand in table.play_in_turn(numbers):
                yield hand
            return
        try:
            async for hands in source:
                for hand in hands:
                    yield hand
        finally:
            await source.aclose()


async def _play_all(table: Table, numbers: Sequence[int]) -> list[Hand]:
    return [hand async for hand in table.play_in_turn(numbers)]


def _in_batches(
    play: Callable[[Sequence[int]], Any], numbers: Sequence[int], size: int, width: Callable[[], int]
) -> AsyncGenerator[list[Hand], None]:
    """Play the games in batches of `size`, with up to `width()` batches at once."""
    return _in_order(lambda first: play(numbers[first : first + size]), range(0, len(numbers), size), width)


async def _in_order(
    start: Callable[[Any], Any], items: Sequence[Any], width: Callable[[], int]
) -> AsyncGenerator[list[Hand], None]:
    """Run up to `width()` items at once. After a failure no more start, and it is raised in its turn."""
    queue: deque[asyncio.Task[list[Hand]]] = deque()
    progress = asyncio.Event()
    started = running = 0
    failed = False

    def finished(task: asyncio.Task[list[Hand]]) -> None:
        nonlocal running, failed
        running -= 1
        failed = failed or task.cancelled() or task.exception() is not None
        progress.set()

    try:
        while queue or started < len(items):
            while (
                not failed
                and started < len(items)
                and running < width()
                and len(queue) < _LOOKAHEAD * width()
            ):
                queue.append(asyncio.create_task(start(items[started])))
                queue[-1].add_done_callback(finished)
                started, running = started + 1, running + 1
            if queue and queue[0].done():
                yield queue.popleft().result()
            else:
                progress.clear()
                await progress.wait()
    finally:
        await cancel(queue)
