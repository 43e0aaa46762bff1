"""How many requests are let in flight, with no server behind them."""

import asyncio

import pytest

from agentpro.core.sync import wait
from agentpro.models.served import throttle


@pytest.mark.parametrize(("slots", "seconds"), [(1, 2), (1, 60), (4, 20), (1000, 200)])
def test_the_window_fills_a_server_and_stays_within_the_timeout(monkeypatch, slots, seconds):
    """A queue on a simulated clock, with the default timeout and concurrency."""
    now, free_at, in_flight = 0, [0] * slots, []
    monkeypatch.setattr(throttle, "monotonic", lambda: now)
    gate = throttle.Window(128, 300)
    for _ in range(1000):
        while len(in_flight) < int(gate.width):
            slot = free_at.index(min(free_at))
            free_at[slot] = max(free_at[slot], now) + seconds
            in_flight.append((free_at[slot], now))
        now, sent_at = in_flight.pop(0)
        assert now - sent_at < 300
        gate.answered(sent_at)
    assert 1000 * seconds / now > min(slots, 128) / 2


def test_one_quick_reply_does_not_open_the_window_wide(monkeypatch):
    monkeypatch.setattr(throttle, "monotonic", lambda: 0.1)
    gate = throttle.Window(128, 300)
    gate.answered(0)
    assert gate.width == 4
    for _ in range(5):
        gate.answered(0)
    assert gate.width == 128


def test_a_cancelled_request_gives_up_its_place():
    async def scenario():
        gate = throttle.Window(1, 300)

        async def hold():
            async with gate.place():
                await asyncio.sleep(60)

        for _ in range(2):
            tasks = [asyncio.create_task(hold()) for _ in range(3)]
            await asyncio.sleep(0)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        async with asyncio.timeout(5), gate.place():
            pass

    wait(scenario())
