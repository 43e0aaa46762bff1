"""High card: a whole game in one file, with its own bot and scorer, and with no RLCard env.

agentpro play games/high_card.py:HighCard --agent cot --opponents cautious
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from agentpro import Bot, Game, Hand, Observation, View


@dataclass
class Deal:
    """One hand in progress. The seats choose in turn, and neither sees the other's choice."""

    held: list[int]
    actions: list[str] = field(default_factory=list)

    @property
    def actor(self) -> int | None:
        return len(self.actions) if len(self.actions) < 2 else None

    def observe(self) -> Observation:
        seat = len(self.actions)
        card = self.held[seat]
        return View(seat, ("check", "double"), f"Your card is {card}.", {"card": card})

    def apply(self, action: str) -> None:
        self.actions.append(action)

    def payoffs(self) -> tuple[float, ...]:
        stake = 2 ** self.actions.count("double")
        return tuple(stake if card == max(self.held) else -stake for card in self.held)

    def outcome(self, seat: int | None) -> str:
        return f"P0 held {self.held[0]}, and P1 held {self.held[1]}."

    def cards(self) -> dict[str, Any]:
        return {"held": self.held}


class Cautious(Bot):
    """Doubles only with a card that usually wins."""

    name = "cautious"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        return {"double" if int(observation.features["card"]) > 5 else "check": 1.0}


def bluffs(hand: Hand) -> dict[str, float]:
    """A scorer: whether the agent doubled with a card that usually loses."""
    doubled = hand.own_decisions[0].action == "double"
    return {"bluffs": doubled and hand.cards["held"][hand.seat] <= 5}


class HighCard(Game):
    name = "high-card"
    seats = 2
    unit = "chips"
    rules = (
        "Two players each get one card from a deck numbered 1 to 10. The stake is 1 chip. Each player, in "
        "secret, may check or double the stake. The higher card then wins the stake."
    )

    def deal(self, seed: int) -> Deal:
        return Deal(Random(seed).sample(range(1, 11), 2))

    def deal_with(self, dice: Any) -> Deal:
        """Optional: the same deals from NumPy's `choice`, so that they can be listed and the game solved."""
        return Deal(dice.choice(range(1, 11), 2, replace=False).tolist())

    def bots(self) -> Mapping[str, Any]:
        return {"cautious": Cautious}

    def scorers(self) -> Sequence[Any]:
        return [bluffs]
