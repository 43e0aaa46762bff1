"""Train the weights that take the luck out of Hold'em payoffs; see agentpro/evaluation/luck.py.

    python train_examples/train_luck.py --out luck.safetensors

The games come from a split of deals that no run uses, at tables of mixed size, between mixed bots. The
network is never told who sits in the agent's seat, since in use that is a language model.
"""

import argparse
import asyncio
from collections.abc import Mapping
from random import Random

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from agentpro.agents import Bot
from agentpro.agents.bots import RandomBot, RuleBot
from agentpro.agents.networks import NetworkBot, shipped_weights
from agentpro.arena import Table, known_strategies
from agentpro.evaluation.luck import WIDTH, chance_events
from agentpro.games.base import Observation
from agentpro.games.holdem import Holdem

HANDS_A_TABLE = 200
TABLES_A_STEP = 8
EPOCHS = 30


class Caller(Bot):
    name = "caller"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        return {"call" if "call" in observation.legal else "check": 1.0}


def draw_table(random: Random) -> Table:
    game = Holdem(random.choice([2, 2, 3, 4, 4, 4, 4, 6]), standard=random.random() < 0.15)
    dqn, dmc = (NetworkBot(kind, shipped_weights(kind, game), game) for kind in ("dqn", "dmc"))
    bots = [RandomBot(), dqn, dmc, RuleBot(), Caller()]
    agent = random.choices(bots, [1, 1, 1, 6, 1])[0]
    opponents = tuple(random.choices(bots, [3, 3, 3, 2, 1], k=game.seats - 1))
    return Table(game, agent, opponents, seed=random.getrandbits(32), split="luck training")


async def record(table: Table) -> list[torch.Tensor]:
    """What was known, the surprises, the hand that each event belongs to, and the hands' payoffs."""
    hands = [await table.play(number) for number in range(HANDS_A_TABLE)]
    strategies = known_strategies([*table.opponents, table.agent], table.game.seats - 1)
    known, surprises = zip(
        *(chance_events(hand, strategies, table.game.standard) for hand in hands), strict=True
    )
    owners = np.repeat(np.arange(len(hands)), [len(rows) for rows in known])
    payoffs = np.array([hand.payoff for hand in hands], np.float32)
    return [
        torch.from_numpy(part) for part in (np.concatenate(known), np.concatenate(surprises), owners, payoffs)
    ]


def variance_left(network: nn.Module, table: list[torch.Tensor]) -> torch.Tensor:
    known, surprises, owners, payoffs = table
    luck = (network(known) * known[:, :1] * surprises).sum(1)
    return payoffs.index_add(0, owners, -luck).var()


def train(hands: int, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    random = Random(seed)
    tables = [asyncio.run(record(draw_table(random))) for _ in range(max(1, hands // HANDS_A_TABLE))]
    inputs = tables[0][0].shape[1]
    network = nn.Sequential(
        nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, WIDTH)
    )
    optimiser = torch.optim.AdamW(network.parameters(), lr=5e-3)
    steps = EPOCHS * len(tables) // TABLES_A_STEP
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        # The log makes halving a quiet table's variance worth as much as halving a wild one's.
        loss = sum(variance_left(network, table).log() for table in random.choices(tables, k=TABLES_A_STEP))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hands", type=int, default=120_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", required=True)
    options = parser.parse_args()
    torch.set_num_threads(1)
    save_file(train(options.hands, options.seed).state_dict(), options.out)
