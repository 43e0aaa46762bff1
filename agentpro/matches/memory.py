"""What a player carries from one hand of a match to the next: only what its own seat saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from agentpro.core.records import facing_a_bet


@dataclass(frozen=True)
class SeenHand:
    """An earlier hand of the match.

    Attributes:
        moves: Each seat and action that was made in the open, if the game says which those are.
        outcome: How it ended, in words.
        payoff: What this seat won.
    """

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
        return replace(self, hands=(*self.hands, hand), opponents=self._counted(hand.moves))

    def _counted(self, moves: Sequence[tuple[int, str]]) -> dict[int, MoveCounts]:
        opponents = {
            seat: MoveCounts(counts.moves.copy(), counts.after_a_bet.copy())
            for seat, counts in self.opponents.items()
        }
        for (seat, action), is_facing in zip(moves, facing_a_bet(moves), strict=True):
            if seat != self.seat:
                counts = opponents.setdefault(seat, MoveCounts())
                counts.moves[action] += 1
                if is_facing:
                    counts.after_a_bet[action] += 1
        return opponents
