"""The local engine against `generate`, llama-server and the machine's matrix multiplication."""

import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener
from urllib.request import Request as HttpRequest

import torch
from transformers import AutoModelForCausalLM

import agentpro
from agentpro.core.model import Request
from agentpro.models import Backend, tuning, weights
from agentpro.models.engine import Engine
from agentpro.models.forms import Draft

Row = tuple[str, str, str]
SLOTS = 4


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def distinct_requests(game: str, count: int, **options: object) -> list[Request]:
    """The different prompts of real hands, in the order that a run asks them."""

    def stay_in(request: Request) -> str:
        choices = [choice for choice in request.form[-1].choices if choice != "fold"]
        return f"Action: {choices[request.seed % len(choices)]}"

    model = agentpro.ScriptedModel(stay_in)
    with tempfile.TemporaryDirectory() as folder:
        hands = count if game == "blackjack" else count // 6
        agentpro.evaluate(game, model=model, hands=hands, out=folder, report=False, adjust=False, **options)
    return list({request.prompt: request for request in model.requests}.values())[:count]


class Plain:
    """One `generate` call a decision, on the same tokens and in the same dtype."""

    def __init__(self, name: str) -> None:
        self.tokenizer, tuned = weights.load(name, None, None)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=tuned.dtype).to(tuned.device)

    def tokens(self, request: Request) -> list[int]:
        return Draft(request, self.tokenizer, set(), Backend()).tokens

    def seconds_each(self, requests: list[Request], length: int = 0) -> float:
        """It writes `length` tokens, or else stops at the end of the action's line."""
        ends = [self.tokenizer.eos_token_id, *self.tokenizer.encode("\n")]
        limits = {"min_new_tokens": length, "max_new_tokens": length or 4, "eos_token_id": ends}
        prompts = [torch.tensor([self.tokens(request)], device=self.network.device) for request in requests]
        times = [seconds(self.network.generate, prompt, do_sample=False, **limits) for prompt in prompts]
        return sum(times[1:]) / len(times[1:])  # The first warms it up.


@contextmanager
def llama_server(gguf: str) -> Iterator[Callable[[list[int]], int]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} -np {SLOTS} -c {SLOTS * 1024} -t {torch.get_num_threads()}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def ask(tokens: list[int]) -> int:
        """How many of the tokens the server computed; the rest came from its cache."""
        body = json.dumps({"prompt": tokens, "n_predict": 1, "temperature": 0, "cache_prompt": True}).encode()
        request = HttpRequest(
            f"http://127.0.0.1:{port}/completion", body, {"Content-Type": "application/json"}
        )
        return json.load(build_opener(ProxyHandler({})).open(request))["timings"]["prompt_n"]

    with subprocess.Popen(["llama-server", "-m", gguf, *flags.split()], **quiet) as server:
        try:
            for _ in range(120):
                try:
                    ask([1])
                    break
                except OSError:
                    time.sleep(0.5)
            yield ask
        finally:
            server.terminate()


@torch.inference_mode()
def ceiling(network: torch.nn.Module) -> float:
    """Prompt tokens a second, were the layers' products all the work and as quick as a large square one.

    That is the best time of either kernel: torch's usual one, or the one that the engine swaps in.
    """
    place = {"dtype": network.dtype, "device": network.device}
    square, usual = torch.randn(2048, 2048, **place), torch.nn.Linear(2048, 2048, bias=False, **place)
    tuned = torch.nn.Sequential(usual)
    if tuning.suits(network):
        tuning.tune(tuned)
    best = min(seconds(lambda layer: layer(square)[0, 0].item(), layer) for layer in [usual, tuned] * 10)
    operations = 2 * 2048**3 / best
    return operations / (2 * sum(part.numel() for part in network.model.layers.parameters()))


def measure(name: str, ggufs: list[str]) -> Iterator[Row]:
    plain, engine = Plain(name), Engine(name, Backend())
    engine.complete(distinct_requests("leduc-holdem", 60))  # Warms the kernels, and shares no prompt below.
    plain_seconds = {}
    for game, table in ("blackjack", {}), ("limit-holdem", {"opponents": "dqn,dmc,rule"}):
        requests, computed = distinct_requests(game, 256, **table), engine.runner.computed_tokens
        ours = seconds(engine.complete, requests) / len(requests)
        fresh = (engine.runner.computed_tokens - computed) / len(requests)
        tokens = fresh / ours
        theirs = plain_seconds[game] = plain.seconds_each(requests[::12])
        rates = f"{1 / ours:.1f} and {1 / theirs:.1f} decisions/s"
        yield f"Action only, {game}, against generate", f"{theirs / ours:.1f} times", rates
        most = ceiling(plain.network)
        yield (
            f"Prompt tokens, {game}, against the ceiling",
            f"{tokens / most:.0%}",
            f"{tokens:.0f} and {most:.0f} tokens/s",
        )
        for gguf in ggufs:
            with llama_server(gguf) as ask, ThreadPoolExecutor(SLOTS) as slots:
                prompts, start = [plain.tokens(request) for request in requests], time.perf_counter()
                missed = sum(slots.map(ask, prompts)) / len(requests)
                theirs = (time.perf_counter() - start) / len(requests)
            rates = (
                f"{1 / ours:.1f} and {1 / theirs:.1f} decisions/s, of {fresh:.0f} and {missed:.0f} new tokens"
            )
            yield (
                f"Action only, {game}, against llama-server ({Path(gguf).stem})",
                f"{theirs / ours:.1f} times",
                rates,
            )

    requests, replies = distinct_requests("blackjack", 128, agent="belief"), []
    ours = seconds(lambda: replies.extend(engine.complete(requests))) / len(requests)
    theirs = plain.seconds_each(
        requests[:6], sum(reply.completion_tokens for reply in replies) // len(replies)
    )
    yield (
        "The belief agent, against generate",
        f"{theirs / ours:.1f} times",
        f"{1 / ours:.1f} and {1 / theirs:.2f} decisions/s",
    )

    with tempfile.TemporaryDirectory() as folder:
        ours = seconds(agentpro.evaluate, "blackjack", model=f"hf:{name}", hands=900, out=folder)
        decisions = sum(agentpro.open_run(folder).summary["actions"].values())
    theirs = decisions * plain_seconds["blackjack"]
    times = f"{ours:.1f} s, and {decisions} decisions at the rate above: {theirs:.0f} s"
    yield "900 Blackjack games, against the plain loop", f"{theirs / ours:.1f} times", times
