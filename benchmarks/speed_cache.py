"""The share of a run's prompt tokens that llama-server finds in its cache."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace

from speed_server import SLOTS, llama_server
from timing import REPEATS, Row, ratio_row
from workloads import TABLES, stay_in

import agentpro

RUNS = [("blackjack", 100), ("limit-holdem", 100), ("limit-holdem", 16)]


class Counted:
    """Sends each prompt to the server and counts its tokens, but answers in good form whatever the model."""

    name = "counted"

    def __init__(self, url: str) -> None:
        self.cached = self.sent = 0
        self._served = agentpro.ServedModel("llamacpp:any", base_url=f"{url}/v1", max_tokens=1)

    async def generate(self, request: agentpro.Request) -> agentpro.Reply:
        reply = await self._served.generate(request)
        self.cached += reply.cached_tokens
        self.sent += reply.prompt_tokens
        return replace(reply, text=stay_in(request), problem="")


def cached_and_sent(gguf: str, game: str, hands: int, seed: int) -> tuple[int, int]:
    """The tokens of a run on a server that has just started, with its default caches."""
    with llama_server(gguf, flags="") as server, tempfile.TemporaryDirectory() as folder:
        model = Counted(server.url)
        options = {"hands": hands, "seed": seed, "concurrency": SLOTS, "report": False}
        agentpro.evaluate(game, model=model, out=folder, **options, **TABLES[game])
        return model.cached, model.sent


def measure(gguf: str) -> Iterator[Row]:
    for game, hands in RUNS:
        pairs = [cached_and_sent(gguf, game, hands, seed) for seed in range(REPEATS)]
        yield ratio_row(f"Prompt tokens in the server's cache, {hands} hands of {game}", pairs, "tokens")
