"""A hand of house-rule Blackjack, dealt from an endless deck."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Self

from agentpro.core.observation import Strategy, check_legal
from agentpro.games.blackjack.rules import HIGHEST_LIMIT, POINTS, Rules, count_aces
from agentpro.games.blackjack.view import ACTIONS, BlackjackView
from agentpro.games.cards import DECK, codes
from agentpro.games.engines import shallow


@dataclass(slots=True)
class HouseView(BlackjackView):
    """With an endless deck only the totals matter, so equal totals read alike and share a model call."""

    @property
    def text(self) -> str:
        # No "hard 17": a model that reads those words plays them by the usual chart, whatever it is told.
        total, high_aces = count_aces(self.hand, self.rules.limit)
        aces = "an ace" if high_aces == 1 else f"{high_aces} aces"
        soft = f", with {aces} counted as 11" if high_aces else ""
        up_card = "ace" if POINTS[self.up_card] == 11 else POINTS[self.up_card]
        return f"Your total: {total}{soft}.\nDealer's up card: {up_card}."

    @property
    def hints(self) -> str:
        if self.rules.hidden:
            return ""
        limit = self.rules.limit
        busts = [count_aces([*self.hand, card], limit)[0] > limit for card in DECK]
        return f"Chance that one more card takes you over {limit}: {sum(busts) / len(busts):.0%}."


class HouseState:
    """Each seat, and the dealer, draws from a pile of its own. So one's play never changes another's luck."""

    can_redeal = True

    def __init__(self, random: Random, seats: int, rules: Rules) -> None:
        self._rules = rules
        self._piles = [self._pile(random) for _ in range(seats)]
        self._dealers_pile = self._pile(random)
        self._held = [2] * seats
        self.actor = self._next_seat(0)

    def observe(self) -> HouseView:
        assert self.actor is not None
        return HouseView(self.actor, self._hands(), self._dealers_pile[1], rules=self._rules)

    def apply(self, action: str) -> None:
        check_legal(action, () if self.actor is None else ACTIONS)
        assert self.actor is not None
        self._held[self.actor] += action == "hit"
        self.actor = self._next_seat(self.actor + (action == "stand"))

    def payoffs(self) -> tuple[float, ...]:
        limit, dealers = self._rules.limit, self._total(self._dealer())

        def payoff(total: int) -> float:
            if total > limit:
                return -1.0
            return 1.0 if dealers > limit else float((total > dealers) - (total < dealers))

        return tuple(payoff(self._total(hand)) for hand in self._hands())

    def outcome(self, seat: int | None) -> str:
        total, dealers = self._total(self._hands()[-1 if seat is None else seat]), self._total(self._dealer())
        if total > self._rules.limit:
            return f"You went bust with {total}."
        ended = "went bust" if dealers > self._rules.limit else "ended"
        return f"You stood on {total}. The dealer {ended} with {dealers}."

    def cards(self) -> dict[str, Any]:
        return {"hands": [codes(hand) for hand in self._hands()], "dealer": codes(self._dealer())}

    def copy(self) -> Self:
        return shallow(self, _held=self._held[:])

    def redeals(self, random: Random, strategies: Sequence[Strategy | None]) -> Iterator[Self]:
        while True:
            twin = self.copy()
            twin._piles = [hand + self._pile(random) for hand in self._hands()]
            hole_card, *draws = self._pile(random)
            twin._dealers_pile = (hole_card, self._dealers_pile[1], *draws)
            yield twin

    def _pile(self, random: Random) -> tuple[int, ...]:
        """Enough cards to bust any hand, even if all are aces."""
        return tuple(random.choices(DECK, k=HIGHEST_LIMIT + 1))

    def _next_seat(self, first: int) -> int | None:
        hands = self._hands()
        live = (seat for seat in range(first, len(hands)) if self._total(hands[seat]) <= self._rules.limit)
        return next(live, None)

    def _hands(self) -> tuple[tuple[int, ...], ...]:
        return tuple(pile[:held] for pile, held in zip(self._piles, self._held, strict=True))

    def _dealer(self) -> tuple[int, ...]:
        held = 2
        while self._total(self._dealers_pile[:held]) < self._rules.dealer_stands:
            held += 1
        return self._dealers_pile[:held]

    def _total(self, cards: Sequence[int]) -> int:
        return count_aces(cards, self._rules.limit)[0]
