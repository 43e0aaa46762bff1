"""Congestion control: a window on the requests in flight, and a rate limit. Both adapt to the server."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import monotonic

_FIRST_WIDTH = 2
_TARGET_SHARE = 1 / 3  # Of the timeout. The width can double before a long queue shows in the replies.
_UNQUEUED = 1.5  # A reply within this factor of the fastest did not wait behind another.
_FIRST_GAP = 0.02
_WIDEST_GAP = 5.0


class Window:
    """Admits up to `width` requests at once. It widens while replies come in good time, as TCP's does."""

    def __init__(self, widest: int, timeout: float) -> None:
        self.width: float = min(_FIRST_WIDTH, widest)
        self._widest: float = widest
        self._target = timeout * _TARGET_SHARE
        self._in_flight = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._fastest, self._slowest = float("inf"), 1e-6
        self._narrowed_at: float | None = None

    @asynccontextmanager
    async def place(self) -> AsyncIterator[Callable[[], Awaitable[None]]]:
        """Wait for a place, in order of arrival, and hold it for the block.

        It gives a function to await before a retry, which waits again, at the front, if the window narrowed.
        """
        turn = self._join(first=False)

        async def queue_again() -> None:
            nonlocal turn
            self._in_flight -= 1
            turn = self._join(first=True)
            await turn

        try:
            await turn
            yield queue_again
        finally:
            if turn.done() and not turn.cancelled():
                self._in_flight -= 1
            turn.cancel()
            self._admit()

    def answered(self, sent_at: float) -> None:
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

    def overloaded(self, sent_at: float, *, for_good: bool = False) -> None:
        """Note that a request timed out or was turned away. Those that left together count as one sign.

        With `for_good` it stays narrow, since finding the limit again would lose all that are in flight.
        """
        if self._narrowed_at is None or sent_at > self._narrowed_at:
            self._narrowed_at = monotonic()
            self.width = max(1, min(self.width, self._in_flight) / 2)
            if for_good:
                self._widest = self.width

    def _join(self, *, first: bool) -> asyncio.Future[None]:
        turn = asyncio.get_running_loop().create_future()
        if first:
            self._queue.appendleft(turn)
        else:
            self._queue.append(turn)
        self._admit()
        return turn

    def _admit(self) -> None:
        while self._queue and self._in_flight < int(self.width):
            turn = self._queue.popleft()
            if not turn.done():
                self._in_flight += 1
                turn.set_result(None)


class Pacer:
    """Keeps a gap between requests: the user's limit, widened while the server answers 429."""

    def __init__(self, requests_per_minute: float | None) -> None:
        self._floor = 60 / requests_per_minute if requests_per_minute else 0.0
        self._gap = self._floor
        self._last_sent = self._last_slowed = float("-inf")
        self._queue = asyncio.Lock()

    async def wait(self) -> None:
        async with self._queue:
            while (pause := self._last_sent + self._gap - monotonic()) > 0.001:
                await asyncio.sleep(pause)
            self._last_sent = monotonic()

    def slow_down(self) -> None:
        # A burst of refusals is one signal, not one for each request that was in flight.
        if monotonic() - self._last_slowed > max(0.25, self._gap):
            self._last_slowed = monotonic()
            self._gap = max(self._floor, min(max(2 * self._gap, _FIRST_GAP), _WIDEST_GAP))

    def speed_up(self) -> None:
        self._gap = max(self._floor, self._gap * 0.95)
