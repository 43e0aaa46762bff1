"""The local engine against `generate`, and against the machine's matrix multiplication."""

from collections.abc import Iterator

import torch
from timing import REPEATS, Row, ratio_row, seconds
from transformers import AutoModelForCausalLM
from workloads import TABLES, batches

from agentpro.core.model import Reply, Request
from agentpro.models import ModelSettings
from agentpro.models.local import tuning, weights
from agentpro.models.local.engine import Engine
from agentpro.models.local.forms import Generation

BATCH = 64


class Plain:
    """One `generate` call a decision, on the same tokens and in the same dtype."""

    def __init__(self, name: str) -> None:
        self.tokenizer, tuned = weights.load(name, None, None)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=tuned.dtype).to(tuned.device)

    def tokens(self, request: Request) -> list[int]:
        return Generation(request, self.tokenizer, set(), ModelSettings()).tokens

    def seconds_each(self, requests: list[Request], length: int = 0) -> float:
        """It writes `length` tokens, or else stops at the end of the action's line."""
        ends = [self.tokenizer.eos_token_id, *self.tokenizer.encode("\n")]
        limits = {"min_new_tokens": length, "max_new_tokens": length or 4, "eos_token_id": ends}
        prompts = [torch.tensor([self.tokens(request)], device=self.network.device) for request in requests]
        times = [seconds(self.network.generate, prompt, do_sample=False, **limits) for prompt in prompts]
        return sum(times[1:]) / len(times[1:])  # The first warms it up.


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


def measure(name: str) -> Iterator[Row]:
    plain, engine = Plain(name), Engine(name, ModelSettings())
    for game, table in TABLES.items():
        warm_up, *timed = batches(game, 1 + REPEATS, BATCH, **table)
        engine.complete(warm_up)
        decisions, tokens = [], []
        for requests in timed:
            computed = engine.runner.computed_tokens
            took = seconds(engine.complete, requests)
            decisions.append((BATCH / took, 1 / plain.seconds_each(requests[::12])))
            tokens.append(((engine.runner.computed_tokens - computed) / took, ceiling(plain.network)))
        yield ratio_row(f"Action only, {game}, against `generate`", decisions, "decisions/s")
        yield ratio_row(f"Prompt tokens, {game}, against the ceiling", tokens, "tokens/s")

    decisions = []
    for requests in batches("blackjack", REPEATS, BATCH, agent="belief"):
        took, replies = timed_replies(engine, requests)
        length = sum(reply.completion_tokens for reply in replies) // BATCH
        decisions.append((BATCH / took, 1 / plain.seconds_each(requests[:3], length)))
    yield ratio_row("Beliefs, blackjack, against `generate`", decisions, "decisions/s")


def timed_replies(engine: Engine, requests: list[Request]) -> tuple[float, list[Reply]]:
    replies: list[Reply] = []
    return seconds(lambda: replies.extend(engine.complete(requests))), replies
