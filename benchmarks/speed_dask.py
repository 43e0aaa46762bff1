"""Hands between bots on two Dask workers against one, start-up included."""

from collections.abc import Iterator

from speed_hands import timed_run
from timing import REPEATS, Row, ratio_row

HANDS = 8000


def rate(workers: int) -> float:
    options = {"agent": "rule", "opponents": "dqn,dmc,random", "report": False}
    return HANDS / timed_run("limit-holdem", hands=HANDS, workers=workers, **options)[0]


def measure() -> Iterator[Row]:
    pairs = [(rate(2), rate(1)) for _ in range(REPEATS)]
    yield ratio_row("Two Dask workers against one", pairs, "hands/s")
