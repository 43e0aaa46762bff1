"""Plays a table's hands, many at once, and yields them in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from agentpro.core.records import Hand
from agentpro.core.sync import Workers, cancel
from agentpro.core.table import Table

_LOOKAHEAD = 8  # Finished hands that may wait behind a slow one, for each hand in play.
_SHIPMENT = 200  # Hands sent to a worker at a time.


@dataclass(frozen=True)
class Arena:
    """Plays many hands at once. `width` says how many may be in play right now."""

    width: Callable[[], int] = lambda: 64
    workers: Workers | None = None

    async def hands(self, table: Table, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]:
        if not table.model_free:
            source = _in_order(lambda number: _play_all(table, [number]), numbers, self.width)
        elif workers := self.workers:
            shipments = [numbers[start : start + _SHIPMENT] for start in range(0, len(numbers), _SHIPMENT)]
            source = _in_order(
                lambda some: workers.run(_play_all, table, some), shipments, lambda: 2 * workers.count
            )
        else:
            for number in numbers:
                yield await table.play(number)
            return
        try:
            async for hands in source:
                for hand in hands:
                    yield hand
        finally:
            await source.aclose()


async def _play_all(table: Table, numbers: Sequence[int]) -> list[Hand]:
    return [await table.play(number) for number in numbers]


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
