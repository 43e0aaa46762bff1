"""A seat's observation in Limit Hold'em: as text, as named features, and as RLCard's 72 numbers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from agentpro.core.records import Features
from agentpro.games.cards import DECK, rlcard_codes, spoken
from agentpro.games.holdem import strength
from agentpro.games.rlcard import env_state

ACTIONS = ("call", "raise", "fold", "check")
STREETS = ("preflop", "flop", "turn", "river")
BOARD_SIZES = (0, 3, 4, 5, 5)

# RLCard orders cards by suit (spades, hearts, diamonds, clubs), then from ace up to king.
SLOTS = [13 * (3 - card % 4) + (card // 4 + 1) % 13 for card in DECK]
RAISE_SLOTS = (52, 57, 62, 67)  # By street, where its one-hot count of raises starts.


class Move(NamedTuple):
    street: int
    seat: int
    action: str


def position(seat: int, small_blind: int, seats: int) -> str:
    place = (seat - small_blind) % seats
    if place < 2:
        return ("small blind", "big blind")[place]
    return "button" if place == seats - 1 else "early" if place <= seats // 2 else "middle"


def describe_betting(moves: tuple[Move, ...], seat: int | None) -> list[str]:
    """One line for each street that has seen an action."""
    streets: dict[int, list[str]] = {}
    for move in moves:
        said = f"you {move.action}" if move.seat == seat else f"P{move.seat} {move.action}s"
        streets.setdefault(move.street, []).append(said)
    return [f"{STREETS[street].capitalize()} betting: {', '.join(said)}." for street, said in streets.items()]


@dataclass(slots=True)
class HoldemView:
    seat: int
    legal: tuple[str, ...]
    hole: tuple[int, ...]
    board: tuple[int, ...]
    street: int
    chips: tuple[int, ...]
    live: tuple[int, ...]
    moves: tuple[Move, ...]
    small_blind: int

    @property
    def pot(self) -> int:
        return sum(self.chips)

    @property
    def to_call(self) -> int:
        return max(self.chips) - self.chips[self.seat]

    @property
    def pot_odds(self) -> float:
        return self.to_call / (self.pot + self.to_call)

    @property
    def strength(self) -> float:
        return strength.strength(self.hole, self.board)

    @property
    def draw(self) -> bool:
        return strength.has_draw(self.hole, self.board)

    @property
    def position(self) -> str:
        return position(self.seat, self.small_blind, len(self.chips))

    @property
    def text(self) -> str:
        # What changes least comes first, since models reuse the start of a prompt they have seen.
        seats = len(self.chips)
        folded = ", ".join(f"P{seat}" for seat in range(seats) if seat not in self.live)
        lines = [
            f"You are P{self.seat} of {seats} players; your position: {self.position}. "
            f"Blinds: P{self.small_blind} small, P{(self.small_blind + 1) % seats} big.",
            *describe_betting(self.moves, self.seat),
            f"Street: {STREETS[self.street]}. Folded: {folded or 'nobody'}. "
            f"Pot: {self.pot}. To call: {self.to_call}.",
            f"Your cards: {spoken(sorted(self.hole, reverse=True))}.",
        ]
        if self.board:
            lines.append(f"Board: {spoken(self.board)}. You have {self._made_hand}.")
        return "\n".join(lines)

    @property
    def _made_hand(self) -> str:
        made = strength.category(self.hole + self.board)
        is_shared = made != "high card" and made == strength.board_category(self.board)
        return f"{made}, but so does everyone, from the board alone" if is_shared else made

    @property
    def compact(self) -> str:
        """The table for a person at a terminal: the board, then a line for each seat."""
        street = f"{STREETS[self.street].capitalize()}  {spoken(self.board)}".strip()
        lines = [f"{street}  |  pot {self.pot} chips"]
        for seat, chips in enumerate(self.chips):
            name = "You" if seat == self.seat else f"P{seat}"
            place = position(seat, self.small_blind, len(self.chips))
            moves = [move.action for move in self.moves if (move.seat, move.street) == (seat, self.street)]
            status = ", ".join(moves) if seat in self.live else "folded"
            lines.append(f"  {name:<4}{place:<12}in {chips:<4}{status}".rstrip())
        made = f" ({self._made_hand})" if self.board else ""
        return "\n".join([*lines, f"Your cards: {spoken(self.hole)}{made}. To call: {self.to_call}."])

    @property
    def features(self) -> Features:
        raises = [move.street for move in self.moves if move.action == "raise" and move.seat != self.seat]
        return {
            "street": STREETS[self.street],
            "strength": round(100 * self.strength),
            "draw": self.draw,
            "position": self.position.replace(" ", "_"),
            "to_call": self.to_call,
            "paid": self.chips[self.seat],
            "pot_odds": round(100 * self.pot_odds),
            "players": len(self.live),
            "raises": raises.count(self.street),
            "all_raises": len(raises),
        }

    @property
    def hints(self) -> str:
        draw = " You have a straight or flush draw." if self.draw else ""
        odds = f" A call pays if you win more than {self.pot_odds:.0%} of the time." if self.to_call else ""
        return f"Your hand is ahead of {self.strength:.0%} of all hands.{draw}{odds}"

    @property
    def action_ids(self) -> dict[str, int]:
        return {action: ACTIONS.index(action) for action in self.legal}

    @property
    def raise_counts(self) -> list[int]:
        counts = [0, 0, 0, 0]
        for street, _, action in self.moves:
            counts[street] += action == "raise"
        return counts

    @property
    def vector(self) -> np.ndarray:
        vector = np.zeros(72, dtype=np.float32)
        for card in self.hole + self.board:
            vector[SLOTS[card]] = 1
        for street, raises in enumerate(self.raise_counts):
            vector[RAISE_SLOTS[street] + raises] = 1
        return vector

    @property
    def raw_actions(self) -> dict[str, str]:
        return dict(zip(self.legal, self.legal, strict=True))

    @property
    def rlcard_state(self) -> dict[str, Any]:
        raw = {
            "hand": rlcard_codes(self.hole),
            "public_cards": rlcard_codes(self.board),
            "all_chips": list(self.chips),
            "my_chips": self.chips[self.seat],
            "legal_actions": list(self.legal),
            "raise_nums": self.raise_counts,
        }
        record = [(move.seat, move.action) for move in self.moves]
        return env_state(self.vector.astype(np.float64), self.action_ids, raw, record)
