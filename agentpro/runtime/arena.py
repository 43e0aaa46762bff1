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
    """Plays up to `width()` hands or matches at once. A person needs them `one_by_one`."""

    width: Callable[[], int] = lambda: 64
    workers: Workers | None = None
    one_by_one: bool = False

    def hands(self, table: Table, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]:
        size, workers = table.games_in_a_row, self.workers
        if table.model_free and workers:
            size *= math.ceil(_SHIPMENT / size)
            return _in_order(partial(workers.run, _play_all, table), numbers, size, lambda: 2 * workers.count)
        if table.model_free or self.one_by_one:
            return table.play_in_turn(numbers)
        return _in_order(partial(_play_all, table), numbers, size, self.width)


async def _play_all(table: Table, numbers: Sequence[int]) -> list[Hand]:
    return [hand async for hand in table.play_in_turn(numbers)]


async def _in_order(
    play: Callable[[Sequence[int]], Any], numbers: Sequence[int], size: int, width: Callable[[], int]
) -> AsyncGenerator[Hand, None]:
    """Play up to `width()` batches of `size` games at once. After a failure no more start."""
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
        while queue or started < len(numbers):
            has_room = running < width() and len(queue) < _LOOKAHEAD * width()
            if has_room and not failed and started < len(numbers):
                queue.append(asyncio.create_task(play(numbers[started : started + size])))
                queue[-1].add_done_callback(finished)
                started, running = started + size, running + 1
            elif queue and queue[0].done():
                for hand in queue.popleft().result():  # A failure is raised in its turn.
                    yield hand
            else:
                progress.clear()
                await progress.wait()
    finally:
        await cancel(queue)
