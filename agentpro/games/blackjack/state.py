"""A hand of Blackjack in progress. With one deck, it is dealt card for card as RLCard's engine deals it."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, Self

from agentpro.core.records import Strategy, check_legal
from agentpro.games.blackjack.rules import HIGHEST_LIMIT, Rules, count
from agentpro.games.blackjack.view import ACTIONS, BlackjackView, describe_end
from agentpro.games.cards import DECK, codes
from agentpro.games.rlcard import shallow


def shuffled_piles(random: Random, seats: int, rules: Rules) -> list[list[int]]:
    """One deck for all; or under house rules a pile for each hand, so that no hit changes another's luck."""
    if rules.house:  # Enough cards to bust any hand, even if all are aces.
        return [random.choices(DECK, k=HIGHEST_LIMIT + 1)[::-1] for _ in range(seats + 1)]
    deck = list(DECK)
    random.shuffle(deck)
    return [deck]


class BlackjackState:
    """Cards are drawn from the ends of the piles. The dealer's hand is the last, and starts face down."""

    can_redeal = True

    def __init__(self, piles: list[list[int]], seats: int, rules: Rules) -> None:
        self._piles, self._seats, self._rules = piles, seats, rules
        self._hands: list[tuple[int, ...]] = [()] * (seats + 1)
        for holder in 2 * list(range(seats + 1)):
            self._draw(holder)
        self._pass_turn(0)

    def observe(self) -> BlackjackView:
        assert self.actor is not None
        return BlackjackView(self.actor, tuple(self._hands[:-1]), self._hands[-1][1], rules=self._rules)

    def apply(self, action: str) -> None:
        check_legal(action, () if self.actor is None else ACTIONS)
        assert self.actor is not None
        if action == "hit":
            self._draw(self.actor)
        self._pass_turn(self.actor + (action == "stand"))

    def payoffs(self) -> tuple[float, ...]:
        return tuple(self._rules.payoff(self._total(seat), self._total(-1)) for seat in range(self._seats))

    def outcome(self, seat: int | None) -> str:
        *hands, dealer = self._hands
        return describe_end(hands[-1 if seat is None else seat], dealer, self._rules)

    def cards(self) -> dict[str, Any]:
        *hands, dealer = map(codes, self._hands)
        return {"hands": hands, "dealer": dealer}

    def copy(self) -> Self:
        return shallow(self, _piles=[pile[:] for pile in self._piles], _hands=self._hands[:])

    def redeals(self, random: Random, strategies: Sequence[Strategy | None]) -> Iterator[Self]:
        hole_card, up_card = self._hands[-1]
        unseen = sorted([hole_card, *self._piles[0]])
        while True:
            if self._rules.house:
                piles = shuffled_piles(random, self._seats, self._rules)
                hole_card = piles[-1].pop()
            else:
                random.shuffle(unseen)
                hole_card, piles = unseen[0], [unseen[1:]]
            yield shallow(self, _piles=piles, _hands=[*self._hands[:-1], (hole_card, up_card)])

    def _pass_turn(self, first: int) -> None:
        """To the first seat from that one on that is not bust. If there is none, the dealer draws."""
        live = (seat for seat in range(first, self._seats) if self._total(seat) <= self._rules.limit)
        self.actor = next(live, None)
        while self.actor is None and self._total(-1) < self._rules.dealer_stands:
            self._draw(-1)

    def _draw(self, holder: int) -> None:
        self._hands[holder] += (self._piles[holder % len(self._piles)].pop(),)

    def _total(self, holder: int) -> int:
        return count(self._hands[holder], self._rules.limit)[0]
