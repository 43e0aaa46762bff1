"""Grounded rollouts in a user's own env, against the same rollouts on plain deep copies."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from unittest.mock import patch

from timing import REPEATS, Row, ratio_row, seconds

import agentpro
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.games.bots import RandomBot
from agentpro.games.rlcard import state
from agentpro.learners.simulator import Simulator, SimulatorHost

KUHN = f"{Path(__file__).parent.parent / 'games' / 'kuhn_poker.py'}:KuhnPoker"
HANDS = 60
REDEALS = 16


def rate(*, vetted: bool) -> float:
    """Decisions valued per second. In a vetted game, no chance but the env's own is watched or seeded."""
    game = agentpro.load_game(KUHN)
    game.vetted = vetted
    table = Table(game, RandomBot(), (RandomBot(),), split="train")
    hands = [wait(table.play(number)) for number in range(HANDS)]
    simulator = Simulator(table, RandomBot(), [], REDEALS, SimulatorHost())
    values = []
    took = seconds(lambda: values.extend(value for hand in hands for value in simulator.measure(hand)))
    return len(values) / took


def plain_rate() -> float:
    with patch.multiple(state, copy_env=deepcopy, seed_env=lambda env, seed: env.seed(seed)):
        return rate(vetted=True)


def measure() -> Iterator[Row]:
    pairs = [(rate(vetted=False), plain_rate()) for _ in range(REPEATS)]
    yield ratio_row("Kuhn rollouts, against `deepcopy`", pairs, "decisions/s")
