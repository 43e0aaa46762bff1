"""Experience for training: hands played in batches, and the replay memory that keeps them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from agentpro.core.agent import Bot, draw
from agentpro.core.game import State, checked_payoffs, never_ending
from agentpro.core.records import Encoding
from agentpro.training.network import ValueNetwork

_MOST_BYTES = 150_000_000

GUIDE_STAYS = 0.9  # The chance that a guide also makes the next move.

Contestant = Bot | ValueNetwork


class Experience(NamedTuple):
    """Turns as columns. One seat's turns in one hand lie together, in the order played."""

    inputs: Tensor
    legal: Tensor  # A bit for each action id, packed: Dou Dizhu has 27,472.
    action: Tensor
    payoff: Tensor  # What the seat won in that hand.
    last: Tensor  # Whether it was the seat's last turn of the hand.


class ReplayMemory(torch.nn.Module):
    """A ring of turns, in which the newest replace the oldest. A module, so that it has a state dict."""

    added: Tensor

    def __init__(self, inputs: int, actions: int, turns: int) -> None:
        super().__init__()
        self._actions, legal_bytes = actions, -(-actions // 8)
        self._capacity = min(turns, _MOST_BYTES // (4 * inputs + legal_bytes))
        empty = Experience(
            inputs=torch.zeros(self._capacity, inputs),
            legal=torch.zeros(self._capacity, legal_bytes, dtype=torch.uint8),
            action=torch.zeros(self._capacity, dtype=torch.int64),
            payoff=torch.zeros(self._capacity),
            last=torch.zeros(self._capacity, dtype=torch.bool),
        )
        for name, column in empty._asdict().items():
            self.register_buffer(name, column)
        self.register_buffer("added", torch.zeros((), dtype=torch.int64))
        self.turns = empty

    def add(self, turns: Experience) -> None:
        count = min(len(turns.action), self._capacity)
        places = (self.added + torch.arange(count)) % self._capacity
        for column, new in zip(self.turns, turns, strict=True):
            column[places] = new[-count:]
        self.added += count

    def sample(self, count: int, generator: torch.Generator) -> Tensor:
        return torch.randint(min(int(self.added), self._capacity), [count], generator=generator)

    def following(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """The inputs and the legal actions of the next turn after each. Meaningless after a last turn."""
        places = (places + 1) % self._capacity
        legal = np.unpackbits(self.turns.legal[places].numpy(), axis=1, count=self._actions)
        return self.turns.inputs[places], torch.from_numpy(legal).bool()


class Turn(NamedTuple):
    inputs: np.ndarray
    legal: np.ndarray
    action: int


@dataclass
class TrainingHand:
    """A hand in progress, who sits where, and the learner's turns in it by seat.

    A `guide` makes the learner's first moves, which takes it to places that its own play never reaches.
    """

    state: State
    players: Sequence[Contestant]
    most_turns: int
    guide: Bot | None = None
    turns: dict[int, list[Turn]] = field(default_factory=lambda: defaultdict(list))
    moves: int = 0

    def apply(self, action: str) -> None:
        self.moves += 1
        if self.moves > self.most_turns:
            raise never_ending(self.most_turns)
        self.state.apply(action)

    def explore(self, view: Any, turn: Turn, exploring: float, random: Random) -> Turn:
        """The learner's turn as it is played: by the guide, at random, or as the learner chose."""
        if random.random() < exploring:
            return turn._replace(action=random.choice(list(view.action_ids.values())))
        if guide := self.guide:
            self.guide = guide if random.random() < GUIDE_STAYS else None
            return turn._replace(action=view.action_ids[draw(guide.strategy(view), random.random())])
        return turn

    def next_network(self, random: Random) -> ValueNetwork | None:
        """Play the bots' turns. Returns the network that must act next, or None when the hand is over."""
        while (seat := self.state.actor) is not None:
            player = self.players[seat]
            if isinstance(player, ValueNetwork):
                return player
            self.apply(draw(player.strategy(self.state.observe()), random.random()))
        return None


def play_out(
    hands: Sequence[TrainingHand], encoding: Encoding, learner: ValueNetwork, exploring: float, random: Random
) -> Experience | None:
    """Finish the hands, and return the learner's turns, if any. It plays `exploring` of them at random."""
    unfinished = list(hands)
    while unfinished:
        waiting: dict[ValueNetwork, list[TrainingHand]] = defaultdict(list)
        for hand in unfinished:
            if network := hand.next_network(random):
                waiting[network].append(hand)
        for network, batch in waiting.items():
            views: list[Any] = [hand.state.observe() for hand in batch]
            for hand, view, turn in zip(batch, views, _choose(network, views, encoding), strict=True):
                names = {number: name for name, number in view.action_ids.items()}
                if network is learner:
                    best, turn = turn.action, hand.explore(view, turn, exploring, random)
                    if learner.kind == "dmc" and turn.action != best:
                        # The payoff would now blame the earlier turns for a move that it did not choose.
                        hand.turns[view.seat].clear()
                    hand.turns[view.seat].append(turn)
                hand.apply(names[turn.action])
        unfinished = [hand for batch in waiting.values() for hand in batch]
    return _as_columns(hands)


def _choose(network: ValueNetwork, views: Sequence[Any], encoding: Encoding) -> list[Turn]:
    inputs = np.stack([encoding.encode(view) for view in views])
    legal = np.zeros((len(views), encoding.actions), bool)
    for row, view in enumerate(views):
        for number in view.action_ids.values():
            legal[row, number] = True
    actions = network.best_actions(torch.from_numpy(inputs), torch.from_numpy(legal))
    return list(map(Turn, inputs, np.packbits(legal, axis=1), actions.tolist()))


def _as_columns(hands: Sequence[TrainingHand]) -> Experience | None:
    rows = []
    for hand in hands:
        payoffs = np.array(checked_payoffs(hand.state.payoffs(), len(hand.players)), np.float32)
        for seat, turns in hand.turns.items():
            rows += [(*turn, payoffs[seat], turn is turns[-1]) for turn in turns]
    if not rows:
        return None
    return Experience(*(torch.from_numpy(np.array(column)) for column in zip(*rows, strict=True)))
