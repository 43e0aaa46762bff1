"""A two-player zero-sum game in sequence form (von Stengel, 1996).

An *information set*, or infoset, is all that a seat has seen and done when it must act. A *sequence* is an
infoset with one of its actions; sequence 0 is the empty one. A *behaviour* is an array that gives each
sequence the chance of its action in its infoset.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from agentpro.core.records import Observation


class InfoSet(NamedTuple):
    """An information set. `parent` is the seat's last sequence, and its actions' start at `first`."""

    observation: Observation
    parent: int
    first: int
    depth: int

    @property
    def sequences(self) -> slice:
        return slice(self.first, self.first + len(self.observation.legal))


class _Level(NamedTuple):
    """The infosets at one depth, as arrays."""

    sequences: np.ndarray
    starts: np.ndarray  # By infoset: where its sequences start among those.
    infoset_parents: np.ndarray
    sequence_parents: np.ndarray


class Seat:
    """One seat's infosets, parents first, and the sums over them."""

    def __init__(self, infosets: Sequence[InfoSet]) -> None:
        self.infosets = infosets
        sizes = [len(infoset.observation.legal) for infoset in infosets]
        self.size = 1 + sum(sizes)
        self._group = np.repeat(np.arange(1 + len(sizes)), [1, *sizes])  # By sequence, its infoset.
        depths = sorted({infoset.depth for infoset in infosets})
        self._levels = [_level([s for s in infosets if s.depth == depth]) for depth in depths]
        self._by_history = {(s.parent, s.observation.text): s for s in infosets}

    def sequences_of(self, turns: Iterable[tuple[str, str]]) -> list[int] | None:
        """The sequence of each text and action of the seat's turns in a hand. None if one is not listed."""
        sequences = [0]
        for text, action in turns:
            infoset = self._by_history.get((sequences[-1], text))
            if not infoset or action not in infoset.observation.legal:
                return None
            sequences.append(infoset.first + infoset.observation.legal.index(action))
        return sequences[1:]

    def behaviour(self, strategy: Callable[[Observation], Mapping[str, float]]) -> np.ndarray:
        behaviour = np.ones(self.size)
        for infoset in self.infosets:
            legal = infoset.observation.legal
            if len(legal) > 1:
                chances = strategy(infoset.observation)
                behaviour[infoset.sequences] = [chances.get(action, 0.0) for action in legal]
        return behaviour

    def infoset_sums(self, amounts: np.ndarray) -> np.ndarray:
        """By sequence, the sum of the amounts over all the sequences of its infoset."""
        return np.bincount(self._group, amounts)[self._group]

    def normalised(self, weights: np.ndarray) -> np.ndarray:
        """The behaviour in proportion to the weights. It is uniform where they are all zero."""
        weights = np.where(self.infoset_sums(weights) > 0, weights, 1.0)
        return weights / self.infoset_sums(weights)

    def reach(self, behaviour: np.ndarray) -> np.ndarray:
        """By sequence, the chance that the seat plays all of its actions."""
        reach = behaviour.copy()
        for level in self._levels:
            reach[level.sequences] *= reach[level.sequence_parents]
        return reach

    def values(self, endings: np.ndarray, behaviour: np.ndarray) -> np.ndarray:
        """By sequence, its counterfactual value if the seat plays on by `behaviour`.

        `endings` holds what each sequence wins in the hands that end before the seat's next turn.
        """
        values = endings.copy()
        for level in reversed(self._levels):
            np.add.at(values, level.sequence_parents, (values * behaviour)[level.sequences])
        return values

    def best_response(self, endings: np.ndarray) -> tuple[np.ndarray, float]:
        """The behaviour that wins most, and what it wins. Equally good actions share the chance."""
        values, is_best = endings.copy(), np.ones(self.size)
        for level in reversed(self._levels):
            action_values = values[level.sequences]
            best = np.maximum.reduceat(action_values, level.starts)
            sizes = np.diff(level.starts, append=len(action_values))
            is_best[level.sequences] = action_values >= np.repeat(best, sizes) - 1e-15
            np.add.at(values, level.infoset_parents, best)
        return self.normalised(is_best), float(values[0])

    def most_choices(self, reachable: np.ndarray) -> int:
        """The most infosets with a choice, among those reachable, that one deterministic strategy meets."""
        has_choice = self.infoset_sums(np.ones(self.size)) > 1
        return round(self.best_response((reachable & has_choice).astype(float))[1])


def _level(infosets: Sequence[InfoSet]) -> _Level:
    sizes = np.array([len(infoset.observation.legal) for infoset in infosets])
    parents = np.array([infoset.parent for infoset in infosets])
    sequences = np.concatenate([np.r_[infoset.sequences] for infoset in infosets])
    return _Level(sequences, sizes.cumsum() - sizes, parents, np.repeat(parents, sizes))


class GameTree:
    """Both seats, and by each seat's last sequence, a hand's chance and seat 0's payoff times that chance."""

    def __init__(self, seats: Sequence[Seat], payoffs: csr_array, chances: csr_array) -> None:
        self.seats, self.payoffs = seats, payoffs
        self._by_seat = payoffs, csr_array(-payoffs.T)
        self._chances = chances, csr_array(chances.T)

    def endings(self, seat: int, opponent: np.ndarray) -> np.ndarray:
        """For each of the seat's sequences, the expected payoff from the hands where it has no later move."""
        return self._by_seat[seat] @ self.seats[1 - seat].reach(opponent)

    def payoff(self, seat: int, own: np.ndarray, opponent: np.ndarray) -> float:
        """The seat's expected payoff when those two behaviours meet."""
        return float(self.seats[seat].reach(own) @ self.endings(seat, opponent))

    def best_response(self, seat: int, opponent: np.ndarray) -> tuple[np.ndarray, float]:
        """The seat's best behaviour against that one, and what it wins."""
        return self.seats[seat].best_response(self.endings(seat, opponent))

    def costs(self, seat: int, opponent: np.ndarray) -> np.ndarray:
        """By sequence, what its action gives up against the best one there, if the best play follows.

        Infosets that the opponent never leads to cost nothing.
        """
        own, endings = self.seats[seat], self.endings(seat, opponent)
        best, _ = own.best_response(endings)
        values = own.values(endings, best)
        chances = own.values(self._chances[seat] @ self.seats[1 - seat].reach(opponent), best)
        given_up = own.infoset_sums(values * best) - values
        return np.divide(given_up, chances, out=np.zeros(own.size), where=given_up > 1e-12)

    def reachable(self, seat: int, opponent: np.ndarray) -> np.ndarray:
        """By sequence, whether the cards and that opponent can lead to its infoset."""
        own = self.seats[seat]
        chances = self._chances[seat] @ self.seats[1 - seat].reach(opponent)
        return own.values(chances, np.ones(own.size)) > 0

    def exploitability(self, behaviours: Sequence[np.ndarray]) -> float:
        """What a best response wins against a behaviour for each seat, averaged over the seats."""
        return sum(self.best_response(1 - seat, behaviours[seat])[1] for seat in (0, 1)) / 2
