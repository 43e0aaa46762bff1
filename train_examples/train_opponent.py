"""Train the first opponents, `dqn` and `dmc`, as they were released. For new ones, use `agentpro train`.

    python train_examples/train_opponent.py dqn limit-holdem --seats 4 --out dqn.safetensors

Both fit a network to action values. DQN (Mnih et al., 2015, with the double estimate of van Hasselt et al.)
bootstraps from its next turn; DMC (Zha et al., 2021) regresses on the hand's final payoff. The networks
have RLCard's layout, and the file holds their weights and nothing else.
"""

import argparse
from collections import deque
from copy import deepcopy
from random import Random

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from agentpro.core.agent import draw
from agentpro.core.game import Game, State
from agentpro.core.seeds import derive
from agentpro.games import load_game
from agentpro.games.bots import RandomBot, find_bot

TABLES = 512  # Hands played side by side, so that the network sees batches.
BATCH = 512
UPDATES_A_ROUND = 12
REMEMBERED_ROUNDS = 60
TARGET_ROUNDS = 4
WIDTH = 96


class Network(nn.Module):
    def __init__(self, kind: str, inputs: int, actions: int) -> None:
        super().__init__()
        self.kind, self.actions = kind, actions
        if kind == "dqn":
            first = [nn.Flatten(), nn.BatchNorm1d(inputs, eps=1e-5), nn.Linear(inputs, WIDTH)]
            rest = [nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, actions)]
        else:
            first = [nn.Linear(inputs + actions, WIDTH)]
            rest = [nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)]
        self.fc_layers = nn.Sequential(*first, *rest)

    def value(self, seen: torch.Tensor, action: torch.Tensor) -> torch.Tensor:
        if self.kind == "dqn":
            return self.fc_layers(seen).gather(1, action[:, None])[:, 0]
        return self.fc_layers(torch.cat([seen, nn.functional.one_hot(action, self.actions)], 1))[:, 0]

    @torch.no_grad()
    def best(self, seen: torch.Tensor, legal: torch.Tensor) -> torch.Tensor:
        self.eval()
        if self.kind == "dqn":
            values = self.fc_layers(seen)
        else:
            values = torch.stack(
                [self.value(seen, torch.full([len(seen)], a)) for a in range(self.actions)], 1
            )
        return values.masked_fill(~legal, -torch.inf).argmax(1)


def play_round(game: Game, network: Network, exploring: float, random: Random) -> list[torch.Tensor]:
    """One hand at each table, as columns: seen, action, payoff, next seen, next legal, was last."""
    # Each table draws its opponents; one in three bets by hand strength and the others at random.
    bots = [RandomBot(), RandomBot(), find_bot(game, "rule")]
    tables = [
        (game.deal(random.getrandbits(53)), random.choices(bots, k=game.seats), []) for _ in range(TABLES)
    ]

    def our_turn(state: State, seated: list) -> bool:
        while state.actor:  # We sit at seat 0.
            state.apply(draw(seated[state.actor].strategy(state.observe()), random.random()))
        return state.actor == 0

    waiting = tables
    while waiting := [table for table in waiting if our_turn(*table[:2])]:
        views = [state.observe() for state, _, _ in waiting]
        seen = np.stack([view.vector for view in views])
        legal = np.array([[a in view.action_ids.values() for a in range(network.actions)] for view in views])
        chosen = network.best(torch.from_numpy(seen), torch.from_numpy(legal)).tolist()
        for i, (state, _, turns) in enumerate(waiting):
            names = {number: name for name, number in views[i].action_ids.items()}
            action = random.choice(list(names)) if random.random() < exploring else chosen[i]
            turns.append((seen[i], legal[i], action))
            state.apply(names[action])

    rows = []
    for state, _, turns in tables:
        payoff = np.float32(state.payoffs()[0])
        for turn, following in zip(turns, turns[1:] + turns[-1:], strict=True):
            rows.append((turn[0], turn[2], payoff, following[0], following[1], turn is following))
    return [torch.from_numpy(np.array(column)) for column in zip(*rows, strict=True)]


def train(kind: str, game: Game, hands: int, seed: int) -> Network:
    torch.manual_seed(seed)
    random = Random(derive(seed, "opponent training"))
    network = Network(kind, len(game.deal(0).observe().vector), 2 if game.family == "blackjack" else 4)
    rounds = max(1, hands // TABLES)
    optimiser = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, rounds)
    memory: deque[list[torch.Tensor]] = deque(maxlen=REMEMBERED_ROUNDS)
    for number in range(rounds):
        if number % TARGET_ROUNDS == 0:
            target = deepcopy(network).eval()
        memory.append(play_round(game, network, max(0.08, 1 - 4 * number / rounds), random))
        for _ in range(UPDATES_A_ROUND):
            columns = random.choice(memory)
            picks = torch.randint(len(columns[0]), [BATCH])
            seen, action, payoff, next_seen, next_legal, last = (column[picks] for column in columns)
            if kind == "dqn":
                with torch.no_grad():
                    payoff = torch.where(
                        last, payoff, target.value(next_seen, network.best(next_seen, next_legal))
                    )
            loss = nn.functional.mse_loss(network.train().value(seen, action), payoff)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        schedule.step()
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=["dqn", "dmc"])
    parser.add_argument("game", choices=["blackjack", "limit-holdem"])
    parser.add_argument("--seats", type=int)
    parser.add_argument("--hands", type=int, default=400_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", required=True)
    options = parser.parse_args()
    torch.set_num_threads(1)
    trained = train(options.kind, load_game(options.game, options.seats), options.hands, options.seed)
    save_file(trained.state_dict(), options.out)
    print(f"Saved {options.out}. Seat it with --opponents {options.kind}@{options.out}")
