"""Adapt the number of requests in flight to what a server can answer in time."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

_FIRST_WIDTH = 2
_TARGET_SHARE = 1 / 3  # Of the timeout. The width can double before a long queue shows in the replies.
_UNQUEUED = 1.5  # A reply within this factor of the fastest did not wait behind another.


class Window:
    """Admits up to `width` requests at once. It widens while replies come in good time, as TCP's does."""

    def __init__(self, widest: int, timeout: float) -> None:
        self.width: float = min(_FIRST_WIDTH, widest)
        self._widest = widest
        self._target = timeout * _TARGET_SHARE
        self._in_flight = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._fastest, self._slowest = float("inf"), 1e-6
        self._narrowed_at: float | None = None

    @asynccontextmanager
    async def place(self, *, first: bool = False) -> AsyncIterator[None]:
        """Wait for a place, in order of arrival unless `first`, and hold it for the block."""
        turn = asyncio.get_running_loop().create_future()
        if first:
            self._queue.appendleft(turn)
        else:
            self._queue.append(turn)
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._in_flight -= 1
            turn.cancel()
            self._admit()

    def answered(self, sent_at: float) -> None:
        """Note that a request sent at that time has been answered."""
        latency = monotonic() - sent_at
        self._fastest, self._slowest = min(self._fastest, latency), max(self._slowest, latency)
        if latency > max(self._target, _UNQUEUED * self._fastest):
            width = self.width - 1
        elif self._narrowed_at is not None:
            width = self.width + 1 / self.width
        else:
            # Even a server that takes one request at a time would answer this many within the target.
            safe_width = self._target / self._slowest
            # One quick reply says little where their lengths vary, so each may only double the width.
            width = max(self.width + 1, min(safe_width, 2 * self.width))
        self.width = max(1, min(width, self._widest))

    def overloaded(self, sent_at: float) -> None:
        """Note that a request timed out or was turned away. Those that left together count as one sign."""
        if self._narrowed_at is None or sent_at > self._narrowed_at:
            self._narrowed_at = monotonic()
            self.width = max(1, min(self.width, self._in_flight) / 2)

    def _admit(self) -> None:
        while self._queue and self._in_flight < int(self.width):
            turn = self._queue.popleft()
            if not turn.done():
                self._in_flight += 1
                turn.set_result(None)
