"""What 8-bit weights change: memory, speed and decisions. It needs Linux."""

import multiprocessing
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from speed_engine import timed_replies
from timing import REPEATS, Row, memory, ratio_row
from workloads import batches

from agentpro.core import stats
from agentpro.models import ModelSettings
from agentpro.models.local.engine import Engine

BATCH = 32


class Trial(NamedTuple):
    """A model's answers, its decisions per minute in each batch, and its process's peak memory in GB."""

    answers: list[str]
    rates: list[float]
    memory: float


def watch_memory(sizes: list[float]) -> None:
    """Note the process's own memory, in GB. The system can take back that of the checkpoint's mapped file."""
    while True:
        sizes.append(memory("RssAnon") / 1000)
        time.sleep(0.05)


def trial(name: str, dtype: str | None) -> Trial:
    sizes, answers, rates = [], [], []
    threading.Thread(target=watch_memory, args=[sizes], daemon=True).start()
    engine = Engine(name, ModelSettings(dtype=dtype))
    engine.runner._pool.zero_()  # A long run comes to use all of the pool.
    for requests in batches("blackjack", REPEATS, BATCH):
        took, replies = timed_replies(engine, requests)
        answers += [reply.text for reply in replies]
        rates.append(60 * BATCH / took)
    return Trial(answers, rates, max(sizes))


def measure(name: str) -> Iterator[Row]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        narrow, usual = fresh.map(trial, [name, name], ["int8", None])
    pairs = list(zip(narrow.rates, usual.rates, strict=True))
    yield ratio_row("int8 against the default dtype, speed", pairs, "decisions/min")
    yield (
        "Peak memory",
        f"{narrow.memory / usual.memory:.2f}",
        f"{narrow.memory:.1f} and {usual.memory:.1f} GB",
    )
    same = [ours == theirs for ours, theirs in zip(narrow.answers, usual.answers, strict=True)]
    share = stats.rate(same)
    hits = " and ".join(str(side.answers.count("Action: hit")) for side in (narrow, usual))
    counts = f"{sum(same)} of {len(same)}; {hits} are hits"
    yield "The same decision", f"{share.mean:.2f} ({share.low:.2f} to {share.high:.2f})", counts
