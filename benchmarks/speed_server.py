"""The local engine against llama-server, which must be on PATH."""

import json
import socket
import subprocess
import tempfile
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

from agentpro.models import ModelSettings
from agentpro.models.local import weights
from agentpro.models.local.engine import Engine
from agentpro.models.local.forms import Generation
from agentpro.models.local.padded_batch import common_beginning

SLOTS = 8
SLOT_TOKENS = 1024
FLAGS = "--load-mode none --cache-ram 0"
LOADING_SECONDS = 300
# The title, the game, the agent, its limit on free text, and the decisions in each timed batch.
WORK = [
    ("Action only, blackjack", "blackjack", "vanilla", None, 8),
    ("Action only, limit-holdem", "limit-holdem", "vanilla", None, 3),
    ("Short beliefs, blackjack", "blackjack", "belief", 45, 8),
    ("Beliefs, blackjack", "blackjack", "belief", 95, 4),
]


class Server:
    """A running llama-server."""

    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self.computed_tokens = 0
        self._opener = build_opener(ProxyHandler({}))

    def post(self, path: str, **body: object) -> dict:
        request = HttpRequest(
            self.url + path, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        return json.load(self._opener.open(request))

    def complete(self, tokens: list[int], length: int, slot: int = -1) -> int:
        """Have it write exactly `length` tokens. Gives the prompt tokens that were not in its cache."""
        sampling = {"n_predict": length, "temperature": 0, "ignore_eos": True}
        return self.post("/completion", prompt=tokens, id_slot=slot, **sampling)["timings"]["prompt_n"]

    def cache_in_every_slot(self, tokens: list[int]) -> None:
        self.complete(tokens, 1, slot=0)
        self.post("/slots/0?action=save", filename="opening")
        for slot in range(1, SLOTS):
            self.post(f"/slots/{slot}?action=restore", filename="opening")

    def complete_all(self, prompts: list[list[int]], lengths: list[int]) -> None:
        with ThreadPoolExecutor(SLOTS) as slots:
            self.computed_tokens += sum(slots.map(self.complete, prompts, lengths))

    def wait_until_loaded(self) -> None:
        for _ in range(LOADING_SECONDS):
            with suppress(OSError):
                self.complete([1], 1)
                return
            time.sleep(1)
        raise TimeoutError("llama-server did not start")


@contextmanager
def llama_server(gguf: str, flags: str = FLAGS) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sizes = f"-np {SLOTS} -c {SLOTS * SLOT_TOKENS} -t {torch.get_num_threads()}"
    command = ["llama-server", "-m", gguf, *f"--host 127.0.0.1 --port {port} {sizes} {flags}".split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*command, "--slot-save-path", folder], **quiet) as process,
    ):
        try:
            server = Server(port)
            server.wait_until_loaded()
            yield server
        finally:
            process.terminate()


def measure(name: str, dtype: str | None, ggufs: list[str]) -> Iterator[Row]:
    tokenizer = weights.load(name, None, dtype)[0]
    with ExitStack() as running:
        servers = {Path(gguf).stem: running.enter_context(llama_server(gguf)) for gguf in ggufs}
        for title, game, agent, max_tokens, size in WORK:
            settings = ModelSettings(dtype=dtype, max_tokens=max_tokens)
            engine = Engine(name, settings)
            *timed, (warm_up, *_) = batches(game, REPEATS + 1, size, agent=agent, **TABLES[game])
            prompts = [
                [Generation(one, tokenizer, set(), settings).tokens for one in asked] for asked in timed
            ]
            # Both sides start as in the middle of a run: with the prompts' common beginning in their caches.
            opening = common_beginning([prompt for batch in prompts for prompt in batch])
            engine.complete([replace(warm_up, form=warm_up.form[-1:])])
            for server in servers.values():
                server.cache_in_every_slot(opening)
                server.computed_tokens = 0

            pairs, written = {label: [] for label in servers}, []
            for requests, tokens in zip(timed, prompts, strict=True):
                ours, replies = timed_replies(engine, requests)
                lengths = [reply.completion_tokens if agent == "belief" else 1 for reply in replies]
                written += lengths
                for label, server in servers.items():
                    theirs = seconds(server.complete_all, tokens, lengths)
                    pairs[label].append((60 * size / ours, 60 * size / theirs))
            for label, rates in pairs.items():
                missed = servers[label].computed_tokens / len(written)
                unit = f"decisions/min; {missed:.0f} uncached tokens and {mean(written):.0f} written"
                yield ratio_row(f"{title}, against {label}", rates, unit)
