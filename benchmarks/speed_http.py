"""A whole stored run against a mock server, beside an HTTP client with nothing around it."""

import asyncio
import multiprocessing
import socket
import time
from collections.abc import Iterator

import aiohttp
from aiohttp import web
from speed_hands import timed_run
from timing import REPEATS, Row, ratio_row

LATENCY = 0.2
WIDTHS = (128, 512)
CALLS = 5120
REPLY = {"choices": [{"message": {"content": "Action: stand"}, "finish_reason": "stop"}]}


def serve(listener: socket.socket) -> None:
    async def answer(request: web.Request) -> web.Response:
        await request.read()
        await asyncio.sleep(LATENCY)
        return web.json_response(REPLY)

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, print=None, backlog=1024)


async def bare_rate(url: str, width: int) -> float:
    """Calls per second through aiohttp, with no game, parser or store around it."""
    body = {"model": "m", "messages": [{"role": "user", "content": "card " * 200}]}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=width)) as session:

        async def caller() -> None:
            for _ in range(CALLS // width):
                async with session.post(f"{url}/chat/completions", json=body) as response:
                    await response.read()

        start = time.perf_counter()
        await asyncio.gather(*(caller() for _ in range(width)))
        return CALLS / (time.perf_counter() - start)


def our_rate(url: str, width: int, hands: int) -> float:
    """Calls per second of a Blackjack run, in which each hand makes one."""
    options = {"model": "openai:m", "base_url": url, "concurrency": width, "report": False}
    took, summary = timed_run("blackjack", hands=hands, **options)
    return summary["model_calls"] / took


def measure() -> Iterator[Row]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        server = multiprocessing.get_context("spawn").Process(target=serve, args=[listener], daemon=True)
        server.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        for width in WIDTHS:
            our_rate(url, width, hands=width)  # Loads aiohttp and the solver.
            pairs = [
                (our_rate(url, width, CALLS), asyncio.run(bare_rate(url, width))) for _ in range(REPEATS)
            ]
            yield ratio_row(f"{width} calls in flight, against aiohttp alone", pairs, "calls/s")
        server.terminate()
