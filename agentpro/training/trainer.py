"""DQN and DMC, trained against a pool of bots and of their own past selves.

Both fit a network to action values. DQN (Mnih et al., 2015, with the double estimate of van Hasselt et
al., 2016) bootstraps from its next turn; DMC (Zha et al., 2021) regresses on the hand's final payoff.
"""

import math
from collections.abc import Sequence
from copy import deepcopy
from random import Random
from typing import Any

import torch

from agentpro.core.agent import Bot
from agentpro.core.game import Game
from agentpro.core.records import Encoding
from agentpro.core.seeds import derive
from agentpro.training.network import ValueNetwork
from agentpro.training.self_play import Contestant, Experience, ReplayMemory, TrainingHand, play_out

BATCH = 512
REUSE = 8  # How often a turn is learned from, on average.
FEWEST_UPDATES = 8  # In one round.
LEARNING_RATE = 1.5e-3
LEAST_EXPLORING = 0.06
GUIDED_SHARE = 0.35  # Of a DMC's hands. One that folds early would never learn what staying in is worth.
PAST_SELVES = 30
MOST_REMEMBERED_TURNS = 400_000
POOL_SHARES = {"bot": 0.5, "past self": 0.25, "present self": 0.25}


class Trainer:
    """Trains one network in rounds: play a batch of hands, then learn from the replay memory.

    Each round draws from its own seed, so a run that is stopped and resumed ends with the same weights.
    """

    def __init__(
        self, kind: str, game: Game, encoding: Encoding, bots: Sequence[Bot], hands: int, seed: int
    ) -> None:
        self._game, self._encoding, self._bots, self._seed = game, encoding, bots, seed
        self.hands = hands
        self._hands_per_round = min(max(hands // 200, 16), 512)
        self.rounds = -(-hands // self._hands_per_round)
        self.rounds_done = 0
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(derive(seed, "first weights"))
            self.network = ValueNetwork(kind, encoding.inputs, encoding.actions)
        self._past_selves: list[ValueNetwork] = []
        self._memory = ReplayMemory(encoding.inputs, encoding.actions, _memory_size(kind, hands))
        self._optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=0.05, fused=True)

    @property
    def hands_done(self) -> int:
        return min(self.rounds_done * self._hands_per_round, self.hands)

    def train_round(self) -> None:
        random = Random(derive(self._seed, "network training", self.rounds_done))
        progress = self.rounds_done / self.rounds
        exploring = max(LEAST_EXPLORING, 1 - 10 * progress)
        turns = play_out(self._deal(random), self._encoding, self.network, exploring, random)
        if turns is not None:
            self._learn(turns, progress, random)
        self.rounds_done += 1
        if len(self._past_selves) < PAST_SELVES * progress:
            self._past_selves.append(deepcopy(self.network))

    def _deal(self, random: Random) -> list[TrainingHand]:
        """The round's hands. The learner has one seat for certain, and the pool fills the others."""
        past_self = random.choice(self._past_selves or [self.network])
        hands = []
        for number in range(self.hands_done, min(self.hands_done + self._hands_per_round, self.hands)):
            players: list[Contestant] = []
            for kind in random.choices(list(POOL_SHARES), list(POOL_SHARES.values()), k=self._game.seats):
                if kind == "bot":
                    players.append(random.choice(self._bots))
                else:
                    players.append(past_self if kind == "past self" else self.network)
            players[number % len(players)] = self.network
            guided = self.network.kind == "dmc" and random.random() < GUIDED_SHARE
            state = self._game.deal(derive(self._seed, "network deal", number))
            guide = random.choice(self._bots) if guided else None
            hands.append(TrainingHand(state, players, self._game.most_turns, guide))
        return hands

    def _learn(self, turns: Experience, progress: float, random: Random) -> None:
        if not self._memory.added:
            self.network.fit_scales(turns.inputs, turns.payoff)
        self._memory.add(turns)
        self._optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * progress)) / 2
        generator = torch.Generator().manual_seed(random.getrandbits(53))
        target_network = deepcopy(self.network)
        for _ in range(max(FEWEST_UPDATES, REUSE * len(turns.action) // BATCH)):
            places = self._memory.sample(BATCH, generator)
            values = self.network(self._memory.turns.inputs[places], self._memory.turns.action[places])
            loss = torch.nn.functional.mse_loss(values, self._targets(places, target_network))
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()

    @torch.no_grad()
    def _targets(self, places: torch.Tensor, target_network: ValueNetwork) -> torch.Tensor:
        payoffs = self._memory.turns.payoff[places] / self.network.payoff_scale
        if self.network.kind == "dmc":
            return payoffs
        next_inputs, next_legal = self._memory.following(places)
        next_values = target_network(next_inputs, self.network.best_actions(next_inputs, next_legal))
        return torch.where(self._memory.turns.last[places], payoffs, next_values)

    def state_dict(self) -> dict[str, Any]:
        """All that a resumed run needs, as tensors and numbers."""
        return {
            "rounds_done": self.rounds_done,
            "network": self.network.state_dict(),
            "past_selves": [network.state_dict() for network in self._past_selves],
            "memory": self._memory.state_dict(),
            "optimiser": self._optimiser.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rounds_done = state["rounds_done"]
        self.network.load_state_dict(state["network"])
        self._past_selves = [deepcopy(self.network) for _ in state["past_selves"]]
        for network, weights in zip(self._past_selves, state["past_selves"], strict=True):
            network.load_state_dict(weights)
        self._memory.load_state_dict(state["memory"])
        self._optimiser.load_state_dict(state["optimiser"])


def _memory_size(kind: str, hands: int) -> int:
    """In turns. A DMC forgets sooner: an old payoff says what its old self won, which was less."""
    return min(MOST_REMEMBERED_TURNS, 1000 + (hands // 2 if kind == "dmc" else 50 * hands))
