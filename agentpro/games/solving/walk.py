"""Enumerates a small game's tree, by replaying every chance outcome and every action."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol, cast, runtime_checkable
from weakref import WeakKeyDictionary

from scipy.sparse import csr_array

from agentpro.core.dice import Dice, UnlistableDraw
from agentpro.core.errors import GameError, InputError, explained
from agentpro.core.game import Game, State, checked_payoffs
from agentpro.core.records import Observation
from agentpro.games.solving.tree import GameTree, InfoSet, Seat

MOST_LEAVES = 200_000  # Of the game tree: the ways to deal and play a hand.
_MOST_STEPS = 200  # In one hand.
_PROBES = 30

_trees: WeakKeyDictionary[Game, GameTree] = WeakKeyDictionary()


@runtime_checkable
class Replayable(Protocol):
    def replay(self, view: Any, action: str) -> None:
        """A state's `apply`, without the cost of observing, when this turn's `view` is already known."""


class Unsolvable(InputError):
    def __init__(self, game: Game | str, reason: str = "") -> None:
        message = game if isinstance(game, str) else f"{game.name} cannot be solved exactly: {reason}."
        super().__init__(message)


def game_tree(game: Game) -> GameTree:
    """The whole tree of a small two-player zero-sum game. Any other game is quickly refused."""
    if game not in _trees:
        check_solvable(game)
        with _explained(game):
            _trees[game] = _Walk(game).tree()
    return _trees[game]


def check_solvable(game: Game, most_leaves: int = 10 * MOST_LEAVES) -> None:
    """Refuse a game that a few random hands show to be too large, or to be dealt from another source.

    The size is Knuth's estimate, which is noisy, so by default a game has the benefit of the doubt.
    """
    if game.seats != 2:
        raise Unsolvable(game, f"that takes two players, and it has {game.seats}")
    with _explained(game):
        sizes = []
        for seed in range(_PROBES):
            size, transcript = _probe(game, Random(seed))
            sizes.append(size)
            if sum(sizes) / _PROBES > most_leaves:
                raise _too_large(game)
            if transcript != _probe(game, Random(seed))[1]:
                raise Unsolvable(game, "some of its chance does not come from its `np_random`")


@contextmanager
def _explained(game: Game) -> Iterator[None]:
    with explained(f"Listing the hands of {game.name} failed", GameError):
        try:
            yield
        except UnlistableDraw as draw:
            raise Unsolvable(game, f"the outcomes of its np_random.{draw} cannot be listed") from None


def _too_large(game: Game) -> Unsolvable:
    return Unsolvable(game, f"it is too large, with more than {MOST_LEAVES:,} ways to deal and play a hand")


def _deal(game: Game, roll: Callable[[int], int]) -> State:
    state = game.deal_with(Dice(roll))
    if state is None:
        raise Unsolvable(game, "its deals cannot be listed, as it has too many or defines no `deal_with`")
    return state


def _probe(game: Game, random: Random) -> tuple[int, list[object]]:
    """One random hand: the product of the numbers of outcomes along it, and all that it showed."""
    size = 1

    def roll(outcomes: int) -> int:
        nonlocal size
        size *= outcomes
        if size > 10 * MOST_LEAVES * _PROBES:
            raise _too_large(game)
        return random.randrange(outcomes)

    state, transcript = _deal(game, roll), list[object]()
    while state.actor is not None:
        if len(transcript) > _MOST_STEPS:
            raise _too_large(game)
        view = state.observe()
        transcript.append(view.text)
        state.apply(view.legal[roll(len(view.legal))])
    return size, [*transcript, checked_payoffs(state.payoffs(), 2)]


@dataclass(slots=True)
class _Step:
    """A draw or a turn on the path being walked, and which of its outcomes the path takes."""

    outcomes: int
    infoset: InfoSet | None = None
    taken: int = 0


class _Walk:
    """A depth-first search of the tree. Each hand is played from the deal, since envs are slow to copy."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._path: list[_Step] = []
        self._position = 0
        self._chance = 1.0
        self._infosets: list[dict[tuple[int, str], InfoSet]] = [{}, {}]
        self._sizes = [1, 1]
        self._payoffs: dict[tuple[int, int], float] = defaultdict(float)
        self._chances: dict[tuple[int, int], float] = defaultdict(float)

    def tree(self) -> GameTree:
        for _ in range(MOST_LEAVES):
            self._play_path()
            if not self._next_path():
                seats = [Seat(list(infosets.values())) for infosets in self._infosets]
                return GameTree(seats, self._matrix(self._payoffs), self._matrix(self._chances))
        raise _too_large(self._game)

    def _matrix(self, entries: dict[tuple[int, int], float]) -> csr_array:
        return csr_array((list(entries.values()), tuple(zip(*entries, strict=True))), tuple(self._sizes))

    def _next_path(self) -> bool:
        while self._path and self._path[-1].taken + 1 == self._path[-1].outcomes:
            self._path.pop()
        if self._path:
            self._path[-1].taken += 1
        return bool(self._path)

    def _play_path(self) -> None:
        """Follow the path, and go on by first outcomes to the end of the hand."""
        self._position, self._chance = 0, 1.0
        state = _deal(self._game, self._roll)
        last, turns, is_replayable = [0, 0], [0, 0], isinstance(state, Replayable)
        while (seat := state.actor) is not None:
            if self._position == len(self._path):
                infoset = self._infoset(seat, state.observe(), last[seat], turns[seat])
                self._path.append(_Step(len(infoset.observation.legal), infoset))
            step = self._advance()
            assert step.infoset is not None
            last[seat] = step.infoset.first + step.taken
            turns[seat] += 1
            view = step.infoset.observation
            if is_replayable:
                cast(Replayable, state).replay(view, view.legal[step.taken])
            else:
                state.apply(view.legal[step.taken])
        won, lost = checked_payoffs(state.payoffs(), 2)
        if abs(won + lost) > 1e-9:
            raise Unsolvable(self._game, f"it is not zero-sum: one hand pays {won:g} and {lost:g}")
        self._payoffs[last[0], last[1]] += self._chance * won
        self._chances[last[0], last[1]] += self._chance

    def _roll(self, outcomes: int) -> int:
        if self._position == len(self._path):
            self._path.append(_Step(outcomes))
        self._chance /= outcomes
        return self._advance().taken

    def _advance(self) -> _Step:
        if self._position > _MOST_STEPS:
            raise _too_large(self._game)
        self._position += 1
        return self._path[self._position - 1]

    def _infoset(self, seat: int, view: Observation, parent: int, depth: int) -> InfoSet:
        """A seat remembers its own turns, so an infoset is known by the last of them and by what it sees."""
        known = self._infosets[seat]
        if (parent, view.text) not in known:
            known[parent, view.text] = InfoSet(deepcopy(view), parent, self._sizes[seat], depth)
            self._sizes[seat] += len(view.legal)
        infoset = known[parent, view.text]
        if tuple(infoset.observation.legal) != tuple(view.legal):
            raise Unsolvable(self._game, "two turns that read alike have different legal actions")
        return infoset
