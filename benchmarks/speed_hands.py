"""Everything but the model: HTTP, the arena and store, and Dask."""

import asyncio
import multiprocessing
import random
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import rlcard

import agentpro

Row = tuple[str, str, str]
LATENCY = 0.2
ROUNDS = 40
SPAWN = multiprocessing.get_context("spawn")


def timed_run(game: str, **options: object) -> tuple[float, dict]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        summary = agentpro.evaluate(game, out=folder, **options).summary
        return time.perf_counter() - start, summary


def serve(listener: socket.socket) -> None:
    from aiohttp import web

    async def answer(request: web.Request) -> web.Response:
        await request.read()
        await asyncio.sleep(LATENCY)
        return web.json_response(
            {"choices": [{"message": {"content": "Action: stand"}, "finish_reason": "stop"}]}
        )

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, print=None, backlog=1024)


async def sdk_rate(url: str, width: int) -> float:
    """The control: calls a second through the OpenAI SDK with no game, parser or store around it."""
    import httpx2
    import openai

    transport = openai.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=width))
    body = {"model": "m", "messages": [{"role": "user", "content": "card " * 200}]}
    async with openai.AsyncOpenAI(api_key="keyless", base_url=url, http_client=transport) as client:

        async def caller() -> None:
            for _ in range(ROUNDS):
                await client.post("/chat/completions", body=body, cast_to=httpx2.Response)

        start = time.perf_counter()
        await asyncio.gather(*(caller() for _ in range(width)))
        return ROUNDS * width / (time.perf_counter() - start)


def http() -> Iterator[Row]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        server = SPAWN.Process(target=serve, args=[listener], daemon=True)
        server.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        for width in 128, 512:
            options = {"model": "openai:m", "base_url": url, "concurrency": width, "report": False}
            timed_run("blackjack", hands=width, **options)
            took, summary = timed_run("blackjack", hands=ROUNDS * width, **options)
            rates = {
                "HTTP": summary["model_calls"] / took,
                "The SDK alone": asyncio.run(sdk_rate(url, width)),
            }
            ideal = width / LATENCY
            for name, rate in rates.items():
                work = f"{name}, {width} in flight, against the ideal"
                yield work, f"{rate / ideal:.0%}", f"{rate:.0f} and {ideal:.0f} calls/s"
        server.terminate()


def bare_rate(game: str, seats: int, count: int = 5000) -> float:
    env = rlcard.make(game, {"game_num_players": seats, "seed": 0})
    start = time.perf_counter()
    for _ in range(count):
        state, _ = env.reset()
        while not env.is_over():
            state, _ = env.step(random.choice(list(state["legal_actions"])))
    return count / (time.perf_counter() - start)


def time_and_memory(count: int) -> tuple[float, int]:
    import resource

    took = timed_run("blackjack", agent="random", hands=count)[0]
    return took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def hands() -> Iterator[Row]:
    for game, seats, adjust in ("blackjack", 1, False), ("limit-holdem", 4, False), ("limit-holdem", 4, True):
        count = 3000 if adjust else 20_000
        rate = count / timed_run(game, agent="random", seats=seats, hands=count, adjust=adjust)[0]
        bare, name = bare_rate(game, seats), f"Stored hands, {game}{', luck-adjusted' * adjust}"
        yield f"{name}, against bare RLCard", f"{rate / bare:.2f} times", f"{rate:.0f} and {bare:.0f} hands/s"
    if sys.platform != "win32":
        with ProcessPoolExecutor(1, SPAWN, max_tasks_per_child=1) as fresh:
            (short, small), (long, large) = fresh.map(time_and_memory, [10_000, 100_000])
        yield (
            "100,000 hands against 10,000: time",
            f"{long / short:.1f} times",
            f"{long:.1f} and {short:.1f} s",
        )
        yield "100,000 hands against 10,000: memory", f"{large / small:.2f} times", "peak resident sizes"


def dask() -> Iterator[Row]:
    options = {"agent": "rule", "opponents": "dqn,dmc,random", "hands": 16_000, "report": False}
    one, two = (timed_run("limit-holdem", workers=workers, **options)[0] for workers in (1, 2))
    yield (
        "Two Dask workers against one",
        f"{one / two:.2f} times",
        f"{two:.1f} and {one:.1f} s, with start-up",
    )
