"""What a person at the table is told when a hand ends. Only they are "you"."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from agentpro.core.errors import GameError
from agentpro.core.game import Game, replay
from agentpro.core.records import Hand
from agentpro.core.text import clip

_NOTE_CHARS = 160


@dataclass
class Recap:
    """The running score of the people at a table.

    Attributes:
        totals: What each person has won so far, by seat.
        hands: How many hands those totals cover.
    """

    game: Game
    totals: dict[int, float]
    hands: int = 0

    def count(self, hand: Hand) -> None:
        """Add a hand to the score."""
        self.hands += 1
        for seat in self.totals:
            self.totals[seat] += hand.payoffs[seat]

    def describe(self, hand: Hand, *, whole: bool) -> str:
        """The ending, what each other player last wrote, and the score. With `whole`, all that they wrote."""
        lines = [self._ending(hand), *self._reasoning(hand, whole=whole)]
        hands = "1 hand" if self.hands == 1 else f"{self.hands} hands"
        for seat, total in self.totals.items():
            whose = "Your" if len(self.totals) == 1 else f"P{seat}'s"
            this_hand = f"{hand.payoffs[seat]:+g} {self.game.unit} in this hand"
            lines.append(f"{whose} score: {this_hand}, {total:+g} after {hands}.")
        return "\n".join(filter(None, lines))

    def _ending(self, hand: Hand) -> str:
        """A hand's own `outcome` speaks to the agent under study, so for anyone else it is replayed."""
        people: Sequence[int] = list(self.totals)
        if people == [hand.seat]:
            return hand.outcome
        with suppress(GameError):  # From a game whose seed does not fix its cards.
            *_, state = replay(self.game, hand)
            if len(people) == 1 and state.outcome(None) == hand.revealed:
                return state.outcome(people[0])
        return hand.revealed

    def _reasoning(self, hand: Hand, *, whole: bool) -> Iterator[str]:
        reasoned = [decision for decision in hand.decisions if decision.notes]
        latest = {decision.seat: decision for decision in reasoned}
        for decision in reasoned if whole else latest.values():
            for label, note in decision.notes.items():
                yield f"  P{decision.seat} wrote, {label}: {note if whole else clip(note, _NOTE_CHARS)}"
