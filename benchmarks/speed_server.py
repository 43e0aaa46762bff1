"""The local engine against llama-server, which must be on PATH."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import mean
from urllib.request import ProxyHandler, build_opener
from urllib.request import Request as HttpRequest

import torch
from speed_engine import timed_replies
from timing import REPEATS, Row, ratio_row, seconds
from workloads import TABLES, batches

from agentpro.models import Backend, weights
from agentpro.models.engine import Engine
from agentpro.models.forms import Draft
from agentpro.models.padded_batch import common_beginning

SLOTS = 8
SLOT_TOKENS = 1024
FLAGS = "--load-mode none"
LOADING_SECONDS = 300
# The title, the game, the agent, and the decisions in each timed batch.
WORK = [
    ("Action only, blackjack", "blackjack", "vanilla", 16),
    ("Action only, limit-holdem", "limit-holdem", "vanilla", 4),
    ("Beliefs, blackjack", "blackjack", "belief", 8),
]


class Server:
    """A running llama-server."""

    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self._opener = build_opener(ProxyHandler({}))

    def complete(self, tokens: list[int], length: int, **more: object) -> None:
        """Have it write exactly `length` tokens."""
        body = {"prompt": tokens, "n_predict": length, "temperature": 0, "ignore_eos": True, **more}
        headers = {"Content-Type": "application/json"}
        self._opener.open(HttpRequest(f"{self.url}/completion", json.dumps(body).encode(), headers)).read()

    def complete_all(self, prompts: list[list[int]], lengths: list[int]) -> None:
        with ThreadPoolExecutor(SLOTS) as slots:
            list(slots.map(self.complete, prompts, lengths))

    def wait_until_loaded(self) -> None:
        for _ in range(LOADING_SECONDS):
            with suppress(OSError):
                return self.complete([1], 1)
            time.sleep(1)
        raise TimeoutError("llama-server did not start")


@contextmanager
def llama_server(gguf: str, flags: str = FLAGS) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sizes = f"-np {SLOTS} -c {SLOTS * SLOT_TOKENS} -t {torch.get_num_threads()}"
    command = ["llama-server", "-m", gguf, *f"--host 127.0.0.1 --port {port} {sizes} {flags}".split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            server = Server(port)
            server.wait_until_loaded()
            yield server
        finally:
            process.terminate()


def measure(name: str, dtype: str | None, ggufs: list[str]) -> Iterator[Row]:
    backend = Backend(dtype=dtype, max_tokens=45)
    engine, tokenizer = Engine(name, backend), weights.load(name, None, dtype)[0]
    with ExitStack() as running:
        servers = {Path(gguf).stem: running.enter_context(llama_server(gguf)) for gguf in ggufs}
        for title, game, agent, size in WORK:
            *timed, (warm_up, *_) = batches(game, REPEATS + 1, size, agent=agent, **TABLES[game])
            prompts = [[Draft(one, tokenizer, set(), backend).tokens for one in asked] for asked in timed]
            # Both sides start as in the middle of a run: with the prompts' common beginning in their caches.
            opening = common_beginning([prompt for batch in prompts for prompt in batch])
            engine.complete([replace(warm_up, form=warm_up.form[-1:])])
            for server in servers.values():
                server.complete(opening, 1, n_cmpl=SLOTS)

            pairs, written = {label: [] for label in servers}, []
            for requests, tokens in zip(timed, prompts, strict=True):
                ours, replies = timed_replies(engine, requests)
                lengths = [reply.completion_tokens if agent == "belief" else 1 for reply in replies]
                written += lengths
                for label, server in servers.items():
                    theirs = seconds(server.complete_all, tokens, lengths)
                    pairs[label].append((60 * size / ours, 60 * size / theirs))
            for label, rates in pairs.items():
                yield ratio_row(
                    f"{title} ({mean(written):.0f} tokens), against {label}", rates, "decisions/min"
                )
