"""Train the weights that take the luck out of Hold'em payoffs; see agentpro/games/holdem/luck.py.

    python train_examples/train_luck.py --out luck.safetensors

The games come from a split of deals that no run uses, at tables of mixed size, between mixed bots. The
network is never told who sits in the agent's seat, since in use that is a language model.
"""

import argparse
import asyncio
from collections import defaultdict
from collections.abc import Mapping
from random import Random

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from agentpro.core.agent import Bot
from agentpro.core.observation import Observation
from agentpro.core.table import Table, known_strategies
from agentpro.games.bots import RandomBot
from agentpro.games.holdem.bots import RuleBot, shipped_weights
from agentpro.games.holdem.game import Holdem
from agentpro.games.holdem.luck import chance_events
from agentpro.games.networks import NetworkBot

HANDS_A_TABLE = 50
TABLES_A_STEP = 6
STAGES = [(30, 8e-3), (8, 2e-3)]  # Epochs and learning rate. Each stage gets fresh hands.


class Caller(Bot):
    name = "caller"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        return {"call" if "call" in observation.legal else "check": 1.0}


def draw_table(random: Random) -> Table:
    """Half are the paper's table, with a bot in its language model's seat."""
    papers = random.random() < 0.5
    game = (
        Holdem(4) if papers else Holdem(random.choice([2, 2, 2, 3, 4, 4, 6]), standard=random.random() < 0.25)
    )
    dqn, dmc = (NetworkBot(kind, shipped_weights(kind, game.seats), game) for kind in ("dqn", "dmc"))
    bots = [RandomBot(), dqn, dmc, RuleBot(), Caller()]
    agent = random.choices(bots, [1, 1, 1, 7, 1])[0]
    opponents = random.choices(bots, [3, 3, 3, 1, 1], k=game.seats - 1)
    if papers:
        opponents = [dqn, dmc, random.choices(bots, [4, 0, 0, 2, 1])[0]]
    return Table(game, agent, tuple(opponents), seed=random.getrandbits(32), split="luck training")


async def record(table: Table) -> list[torch.Tensor]:
    """The positions, their weights, the hand that each belongs to, and the hands' payoffs."""
    hands = [await table.play(number) for number in range(HANDS_A_TABLE)]
    strategies = known_strategies([*table.opponents, table.agent], table.game.seats - 1)
    rows, weights = zip(
        *(chance_events(hand, strategies, table.game.standard) for hand in hands), strict=True
    )
    owners = np.repeat(np.arange(len(hands)), [len(part) for part in rows])
    payoffs = np.array([hand.payoff for hand in hands], np.float32)
    parts = np.concatenate(rows, dtype=np.float16), np.concatenate(weights), owners, payoffs
    return [torch.from_numpy(part) for part in parts]


def variance_left(network: nn.Module, table: list[torch.Tensor]) -> torch.Tensor:
    rows, weights, owners, payoffs = table
    with torch.autocast("cpu", torch.bfloat16):
        hidden = network[:-1](rows)
    luck = network[-1](hidden.float())[:, 0] * rows[:, 0] * weights
    return payoffs.index_add(0, owners, -luck).var()


def gather(hands: int, random: Random) -> list[tuple[list[torch.Tensor], float]]:
    """Records, each with the variance at its kind of table, so that quiet kinds count as much as wild."""
    kinds = defaultdict(list)
    for _ in range(max(1, hands // HANDS_A_TABLE)):
        table = draw_table(random)
        kinds[table.game.seats, table.agent.name].append(asyncio.run(record(table)))
    scales = {kind: float(torch.cat([one[-1] for one in found]).var()) for kind, found in kinds.items()}
    return [(one, scales[kind]) for kind, found in kinds.items() for one in found]


def train(hands: int, seed: int) -> nn.Module:
    network = None
    for stage, (epochs, rate) in enumerate(STAGES):
        random = Random(seed + 1000 * stage)
        tables = gather(hands, random)
        torch.manual_seed(random.getrandbits(32))
        first = [nn.Linear(tables[0][0][0].shape[1], 64), nn.ReLU()]
        network = network or nn.Sequential(*first, nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1))
        fit(network, tables, epochs, rate, random)
    return network


def fit(network: nn.Module, tables: list, epochs: int, rate: float, random: Random) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), lr=rate)
    steps = epochs * len(tables) // TABLES_A_STEP
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        batch = random.choices(tables, k=TABLES_A_STEP)
        optimiser.zero_grad()
        # The root and the clipping keep a few huge pots from drowning the rest.
        sum((variance_left(network, table) / scale).sqrt() for table, scale in batch).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hands", type=int, default=120_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", required=True)
    options = parser.parse_args()
    torch.set_num_threads(1)
    save_file(train(options.hands, options.seed).state_dict(), options.out)
