"""Spacing between HTTP requests: the user's limit, widened while the server answers 429."""

import asyncio
from time import monotonic

_FIRST_GAP = 0.02
_WIDEST_GAP = 5.0


class Pacer:
    """Lets requests leave one at a time, with a gap between them."""

    def __init__(self, requests_per_minute: float | None) -> None:
        self._floor = 60 / requests_per_minute if requests_per_minute else 0.0
        self._gap = self._floor
        self._last_sent = self._last_slowed = float("-inf")
        self._queue = asyncio.Lock()

    async def wait(self) -> None:
        """Return when the next request may leave."""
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
