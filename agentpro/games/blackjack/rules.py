"""The rules of a Blackjack table: its limit, when its dealer stands, and what the player is told."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Self

from agentpro.core.errors import InputError
from agentpro.core.seeds import derive

POINTS = tuple(points for points in (2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 11) for _suit in range(4))

HIGHEST_LIMIT = 50

_LIMITS = range(12, HIGHEST_LIMIT + 1)
_NAME = re.compile(
    r"blackjack(?:-(?P<early>1[2-6])"
    r"|-(?:(?P<limit>\d{1,4})-(?P<stands>\d{1,4})|seed-(?P<seed>\d{1,18}))(?P<hidden>-hidden)?)?"
)

_STANDARD = """\
The game is Blackjack against the dealer, with {shoe} for each hand.
Number cards count their number; jack, queen and king count 10. An ace counts 11, or 1 if 11 would take \
the hand over 21. A hand with an ace counted as 11 is soft; any other is hard.
You may hit (take one more card) or stand (stop). There is no doubling, splitting or insurance.
If you go over 21 you lose. Once you stand, the dealer shows the hidden card and draws until reaching \
{stands} or more, soft totals included.
You win 1 bet if the dealer goes over 21 or your total is higher, and lose 1 if it is lower. Equal totals \
draw. A two-card 21 is an ordinary 21."""

_HOUSE = """\
The game is Blackjack with house rules, against the dealer, with an endless deck. {limit}
Number cards count their number; jack, queen and king count 10. An ace counts 11, or 1 if 11 would bust \
the hand.
You may hit (take one more card) or stand (stop). Once you stand, the dealer draws until reaching {stands}.
You win 1 bet if the dealer busts or your total is higher, and lose 1 if it is lower. Equal totals draw."""


def standard_text(dealer_stands: int = 17, decks: int = 1) -> str:
    """The rules of RLCard's own Blackjack."""
    shoes = {0: "an endless deck", 1: "one freshly shuffled deck"}
    return _STANDARD.format(stands=dealer_stands, shoe=shoes.get(decks, f"{decks} freshly shuffled decks"))


def count_aces(cards: Sequence[int], limit: int) -> tuple[int, int]:
    """A hand's total, and how many of its aces count 11."""
    points = [POINTS[card] for card in cards]
    return within(sum(points), points.count(11), limit)


def within(total: int, high_aces: int, limit: int) -> tuple[int, int]:
    """The same hand, with just enough of its aces counted as 1 to stay within the limit.

    >>> within(33, 3, limit=27)
    (23, 2)
    """
    while total > limit and high_aces:
        total, high_aces = total - 10, high_aces - 1
    return total, high_aces


def count(cards: Sequence[int], limit: int = 21) -> tuple[int, bool]:
    """A hand's total, and whether it is soft."""
    total, high_aces = count_aces(cards, limit)
    return total, high_aces > 0


@dataclass(frozen=True)
class Rules:
    """A hand above `limit` is bust. With `hidden`, the player is told neither number."""

    limit: int = 21
    dealer_stands: int = 17
    hidden: bool = False

    def __post_init__(self) -> None:
        if self.limit not in _LIMITS:
            raise InputError(f"Blackjack's limit must be from {_LIMITS[0]} to {_LIMITS[-1]}.")
        if self.dealer_stands not in range(12, self.limit + 1):
            raise InputError(f"dealer_stands must be from 12 to the limit, {self.limit}.")

    @classmethod
    def named(cls, name: str) -> Self | None:
        """The rules that a game's name stands for, if it is a Blackjack.

        >>> Rules.named("blackjack-27-20-hidden")
        Rules(limit=27, dealer_stands=20, hidden=True)
        """
        if not (match := _NAME.fullmatch(name)):
            return None
        hidden = bool(match["hidden"])
        if match["seed"]:
            random = Random(derive(int(match["seed"]), "house rules"))
            # Near 21 the usual play is good enough, and under it standing on everything is.
            limit = random.randint(26, 40)
            return cls(limit, limit - random.randint(4, 9), hidden)
        return cls(int(match["limit"] or 21), int(match["stands"] or match["early"] or 17), hidden)

    def payoff(self, total: int, dealers: int) -> float:
        """What a hand that ends on `total` wins against the dealer's."""
        if total > self.limit:
            return -1.0
        return 1.0 if dealers > self.limit else float((total > dealers) - (total < dealers))

    @property
    def house(self) -> bool:
        """Whether RLCard's engine cannot deal the game. House rules have an endless deck."""
        return self.limit != 21 or self.dealer_stands > 17 or self.hidden

    @property
    def name(self) -> str:
        if self.house:
            return f"blackjack-{self.limit}-{self.dealer_stands}{'-hidden' * self.hidden}"
        return "blackjack" if self.dealer_stands == 17 else f"blackjack-{self.dealer_stands}"

    @property
    def text(self) -> str:
        if not self.house:
            return standard_text(self.dealer_stands)
        if self.hidden:
            limit = "The house sets its own limit, which you are not told: a hand over it is bust and loses."
            return _HOUSE.format(limit=limit, stands="a total that you are not told either")
        limit = f"The limit is {self.limit}: a hand that goes over {self.limit} is bust and loses."
        return _HOUSE.format(limit=limit, stands=f"{self.dealer_stands} or more")


STANDARD = Rules()
