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
from agentpro.learners.simulator import Simulator

KUHN = f"{Path(__file__).parent.parent / 'games' / 'kuhn_poker.py'}:KuhnPoker"
HANDS = 60
REDEALS = 16


def measure() -> Iterator[Row]:
    table = Table(agentpro.load_game(KUHN), RandomBot(), (RandomBot(),), split="train")
    hands = [wait(table.play(number)) for number in range(HANDS)]
    simulator = Simulator(table, RandomBot(), [], REDEALS, host=None)

    def value_all() -> list:
        return [measured for hand in hands for measured in simulator.measure(hand)]

    values, pairs = value_all(), []
    for _ in range(REPEATS):
        ours = seconds(value_all)
        with patch.multiple(state, copy_env=deepcopy, seed_env=lambda env, seed: env.seed(seed)):
            plain = seconds(value_all)
        pairs.append((len(values) / ours, len(values) / plain))
    yield ratio_row("Kuhn rollouts, against `deepcopy`", pairs, "decisions/s")
