"""Hands with no model: the arena and store, and luck removal."""

import random
import tempfile
import time
from collections.abc import Iterator

import rlcard
from timing import REPEATS, Row, ratio_row

import agentpro

HANDS = 2000


def timed_run(game: str, **options: object) -> tuple[float, dict]:
    """The seconds that a run takes, and its summary."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        summary = agentpro.evaluate(game, out=folder, **options).summary
        return time.perf_counter() - start, summary


def stored_rate(game: str, seats: int, *, adjust: bool = False) -> float:
    options = {"agent": "random", "seats": seats, "adjust": adjust, "report": False}
    return HANDS / timed_run(game, hands=HANDS, **options)[0]


def bare_rate(game: str, seats: int) -> float:
    env = rlcard.make(game, {"game_num_players": seats, "seed": 0})
    start = time.perf_counter()
    for _ in range(HANDS):
        state, _ = env.reset()
        while not env.is_over():
            state, _ = env.step(random.choice(list(state["legal_actions"])))
    return HANDS / (time.perf_counter() - start)


def measure() -> Iterator[Row]:
    for game, seats in ("blackjack", 1), ("limit-holdem", 4):
        timed_run(game, agent="random", seats=seats, hands=200)  # Fills the tables of hand strength.
        pairs = [(stored_rate(game, seats), bare_rate(game, seats)) for _ in range(REPEATS)]
        yield ratio_row(f"Stored hands of {game}, against bare RLCard", pairs, "hands/s")
    table = "limit-holdem", 4
    pairs = [(stored_rate(*table, adjust=True), stored_rate(*table)) for _ in range(REPEATS)]
    yield ratio_row("Hold'em with luck removal, against without", pairs, "hands/s")
