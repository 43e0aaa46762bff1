"""The replay memory: the learner's latest turns."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_MOST_BYTES = 150_000_000


class Turns(NamedTuple):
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
        empty = Turns(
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

    def add(self, turns: Turns) -> None:
        count = min(len(turns.action), self._capacity)
        places = (self.added + torch.arange(count)) % self._capacity
        for column, new in zip(self.turns, turns, strict=True):
            column[places] = new[-count:]
        self.added += count

    def sample(self, count: int, generator: torch.Generator) -> Tensor:
        """The places of that many turns, drawn at random."""
        return torch.randint(min(int(self.added), self._capacity), [count], generator=generator)

    def following(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """The inputs and the legal actions of the next turn after each. Meaningless after a last turn."""
        places = (places + 1) % self._capacity
        legal = np.unpackbits(self.turns.legal[places].numpy(), axis=1, count=self._actions)
        return self.turns.inputs[places], torch.from_numpy(legal).bool()
