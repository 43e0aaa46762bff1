"""The table that plays matches, and each player's memory of one: only what its own seat saw."""

from collections import Counter
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol, Self, runtime_checkable

from agentpro.core.agent import Agent
from agentpro.core.errors import PartError, explained
from agentpro.core.game import State
from agentpro.core.records import Hand, facing_a_bet
from agentpro.core.seeds import derive
from agentpro.core.table import Table


@dataclass(frozen=True)
class SeenHand:
    """An earlier hand of the match: each seat and action made in the open, the ending, and the payoff."""

    moves: tuple[tuple[int, str], ...]
    outcome: str
    payoff: float


@dataclass(frozen=True)
class MoveCounts:
    """How often one opponent has taken each action: in all, and when facing a bet or raise."""

    moves: Counter[str] = field(default_factory=Counter)
    after_a_bet: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class MatchMemory:
    """One seat's memory of the match so far. An agent is given it through `with_memory`.

    Attributes:
        seat: Whose memory it is. Everyone keeps their seat for the whole match.
        length: The number of hands in the match.
        hands: The hands so far, oldest first.
        opponents: By seat, the counts of each opponent that has been seen to move.
        notes: What the agent last wrote for itself.
    """

    seat: int
    length: int
    hands: tuple[SeenHand, ...] = ()
    opponents: Mapping[int, MoveCounts] = field(default_factory=dict)
    notes: str = ""

    @property
    def winnings(self) -> float:
        return sum(hand.payoff for hand in self.hands)

    def after(self, hand: SeenHand) -> Self:
        """The memory with one more hand in it."""
        opponents = {
            seat: MoveCounts(counts.moves.copy(), counts.after_a_bet.copy())
            for seat, counts in self.opponents.items()
        }
        for (seat, action), is_facing in zip(hand.moves, facing_a_bet(hand.moves), strict=True):
            if seat != self.seat:
                counts = opponents.setdefault(seat, MoveCounts())
                counts.moves[action] += 1
                if is_facing:
                    counts.after_a_bet[action] += 1
        return replace(self, hands=(*self.hands, hand), opponents=opponents)


_Memories = dict[int, MatchMemory]
"""By seat, the memory of each player that keeps one."""


@dataclass(frozen=True)
class MatchRules:
    """Matches of `length` hands, in which the agent has `memory` or not. Opponents always have it.

    With `control`, the same matches are also played without the agent's memory.
    """

    length: int
    memory: bool = True
    notes_every: int | None = None
    control: bool = False


@runtime_checkable
class Remembers(Protocol):
    """An agent that can play by its memory of a match."""

    def with_memory(self, memory: MatchMemory) -> Agent: ...


@runtime_checkable
class KeepsNotes(Protocol):
    """An agent that can write notes for its own later hands."""

    async def write_notes(self, memory: MatchMemory, seed: int) -> str: ...


@dataclass(frozen=True, kw_only=True)
class MatchTable(Table):
    """A table whose games come in matches. It deals what a plain table does, `rules.length` deals to a match.

    A rotation replays a whole match, with an empty memory, so nobody meets a deal that they remember.
    """

    rules: MatchRules

    @property
    def games_per_deal(self) -> int:
        """The games that make one observation, which here is a match in all its rotations."""
        return self.rotations * self.rules.length

    @property
    def games_in_a_row(self) -> int:
        return self.rules.length

    def single_hands(self) -> Table:
        return Table(**{part.name: getattr(self, part.name) for part in fields(Table)})

    def without_memory(self) -> "MatchTable":
        return replace(self, rules=replace(self.rules, memory=False, notes_every=None))

    def start(self, number: int) -> tuple[State, list[Agent], Hand]:
        match, game = divmod(number, self.games_per_deal)
        rotation, earlier_hands = divmod(game, self.rules.length)
        deal = match * self.rules.length + earlier_hands
        state, players, hand = self.single_hands().start(deal * self.rotations + rotation)
        hand.match, hand.place = match, earlier_hands + 1
        return state, players, hand

    def players(self, number: int) -> list[Agent]:
        return self.start(number)[1]

    async def play_in_turn(self, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]:
        memories: _Memories = {}
        every = self.rules.notes_every
        for number in numbers:
            state, players, hand = self.start(number)
            if hand.place == 1:
                memories = self._empty_memories(players, hand)
            await self.finish(state, _reminded(players, memories), hand)
            memories = self._remember(memories, state, hand)
            if every and hand.place % every == 0 and hand.place < self.rules.length:
                assert isinstance(self.agent, KeepsNotes)
                seed = derive(hand.seed, "notes", hand.rotation)
                with explained(f"The agent {self.agent.name} failed"):
                    hand.match_notes = str(await self.agent.write_notes(memories[hand.seat], seed))
                memories[hand.seat] = replace(memories[hand.seat], notes=hand.match_notes)
            yield hand

    def seatings(self, hands: Iterable[Hand], first: int = 0) -> Iterator[tuple[Hand, list[Agent]]]:
        memories: _Memories = {}
        for number, hand in enumerate(hands, first):
            state, players, _ = self.start(number)
            if hand.place == 1:
                memories = self._empty_memories(players, hand)
                memories.pop(hand.seat, None)  # Scorers are never told the agent's own strategy.
            yield hand, _reminded(players, memories)
            for decision in hand.decisions if memories else ():
                state.apply(decision.action)
            memories = self._remember(memories, state, hand)

    def _empty_memories(self, players: Sequence[Agent], hand: Hand) -> _Memories:
        return {
            seat: MatchMemory(seat, self.rules.length)
            for seat, player in enumerate(players)
            if isinstance(player, Remembers) and (self.rules.memory or seat != hand.seat)
        }

    def _remember(self, memories: _Memories, state: State, hand: Hand) -> _Memories:
        """Add the finished hand to each memory. Nothing is taken from the record, which holds every card."""
        remembered = {}
        with self.explaining(hand.seed):
            for seat, memory in memories.items():
                moves = tuple(self.game.moves_seen(state, seat))
                remembered[seat] = memory.after(SeenHand(moves, state.outcome(seat), hand.payoffs[seat]))
        return remembered


def _reminded(players: Sequence[Any], memories: _Memories) -> list[Agent]:
    """The players, each playing by its own memory."""
    reminded = list(players)
    for seat, memory in memories.items():
        with explained(f"The agent {players[seat].name} failed"):
            reminded[seat] = players[seat].with_memory(memory)
        if not isinstance(reminded[seat], Agent):
            raise PartError(f"The `with_memory` of {players[seat].name} must return an agent.")
    return reminded
