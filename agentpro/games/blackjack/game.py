"""Blackjack on RLCard's engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Self

import numpy as np
from rlcard.games.base import Card
from rlcard.games.blackjack import Game as Engine

from agentpro.core.errors import InputError
from agentpro.core.game import Strategy, check_legal, check_seats
from agentpro.core.records import Features
from agentpro.games.cards import DECK, FROM_RLCARD, RANK_WORDS, RLCARD_CODES, codes, rlcard_codes
from agentpro.games.engines import Stacked, env_state, shallow

ACTIONS = ("hit", "stand")
POINTS = tuple(points for points in (2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 11) for _suit in range(4))

_RULES = """\
The game is Blackjack against the dealer, with {shoe} for each hand.
Number cards count their number; jack, queen and king count 10. An ace counts 11, or 1 if 11 would take \
the hand over 21. A hand with an ace counted as 11 is soft; any other is hard.
You may hit (take one more card) or stand (stop). There is no doubling, splitting or insurance.
If you go over 21 you lose. Once you stand, the dealer shows the hidden card and draws until reaching \
{stands} or more, soft totals included.
You win 1 bet if the dealer goes over 21 or your total is higher, and lose 1 if it is lower. Equal totals \
draw. A two-card 21 is an ordinary 21."""


def rules_text(dealer_stands: int = 17, decks: int = 1) -> str:
    shoes = {0: "an endless deck", 1: "one freshly shuffled deck"}
    return _RULES.format(stands=dealer_stands, shoe=shoes.get(decks, f"{decks} freshly shuffled decks"))


def count(cards: Sequence[int]) -> tuple[int, bool]:
    """A hand's total, and whether it is soft."""
    points = [POINTS[card] for card in cards]
    total, aces = sum(points), points.count(11)
    while total > 21 and aces:
        total, aces = total - 10, aces - 1
    return total, aces > 0


def _ranks(cards: Sequence[int]) -> str:
    # Suits and order mean nothing here, and leaving them out lets equal situations share a model call.
    return ", ".join(RANK_WORDS[card // 4] for card in sorted(cards, reverse=True))


def describe_end(hand: Sequence[int], dealer: Sequence[int]) -> str:
    total, dealers = count(hand)[0], count(dealer)[0]
    if total > 21:  # RLCard's dealer draws even now, which would only mislead a reflection.
        return f"You went over 21 with {_ranks(hand)} ({total})."
    bust = ", over 21" if dealers > 21 else ""
    return f"You stood on {_ranks(hand)} ({total}). The dealer ended with {_ranks(dealer)} ({dealers}{bust})."


@dataclass(slots=True)
class BlackjackView:
    seat: int
    hands: tuple[tuple[int, ...], ...]
    up_card: int
    legal: tuple[str, ...] = ACTIONS

    @classmethod
    def from_rlcard(cls, state: dict[str, Any], seat: int) -> Self:
        raw = state["raw_obs"]
        hands = [cards for name, cards in raw.items() if name.startswith("player")]
        numbers = tuple(tuple(FROM_RLCARD[code] for code in hand) for hand in hands)
        return cls(int(seat), numbers, FROM_RLCARD[raw["dealer hand"][-1]])

    @property
    def hand(self) -> tuple[int, ...]:
        return self.hands[self.seat]

    @property
    def text(self) -> str:
        total, soft = count(self.hand)
        others = (
            f"Player {seat} has: {_ranks(hand)}.\n"
            for seat, hand in enumerate(self.hands)
            if seat != self.seat
        )
        return (
            f"Dealer's up card: {_ranks([self.up_card])}.\n{''.join(others)}"
            f"Your total: {'soft' if soft else 'hard'} {total}, from {_ranks(self.hand)}."
        )

    @property
    def features(self) -> Features:
        total, soft = count(self.hand)
        return {"total": total, "soft": soft, "up_card": POINTS[self.up_card]}

    @property
    def hints(self) -> str:
        seen = {self.up_card, *(card for hand in self.hands for card in hand)}
        busts = [count([*self.hand, card])[0] > 21 for card in DECK if card not in seen]
        return f"Chance that one more card takes you over 21: {sum(busts) / len(busts):.0%}."

    @property
    def action_ids(self) -> dict[str, int]:
        return {"hit": 0, "stand": 1}

    @property
    def vector(self) -> np.ndarray:
        return np.array([count(self.hand)[0], POINTS[self.up_card]], dtype=np.float32)

    @property
    def raw_actions(self) -> dict[str, str]:
        return {action: action for action in self.legal}

    @property
    def rlcard_state(self) -> dict[str, Any]:
        dealer = rlcard_codes([self.up_card])
        raw = {f"player{seat} hand": rlcard_codes(hand) for seat, hand in enumerate(self.hands)}
        shared = {"actions": ACTIONS, "dealer hand": dealer, "state": (rlcard_codes(self.hand), dealer)}
        return env_state(self.vector, self.action_ids, raw | shared, [])


class _Card(Card):
    def __init__(self, number: int) -> None:
        super().__init__(*RLCARD_CODES[number])
        self.number = number


_CARDS = [_Card(number) for number in DECK]
_ENGINE = Engine()


class BlackjackState:
    can_redeal = True

    def __init__(self, deck: Sequence[int], seats: int, dealer_stands: int) -> None:
        """Cards are dealt from the end of `deck`."""
        self._dealer_stands = dealer_stands
        self._engine = shallow(_ENGINE, np_random=Stacked([_CARDS[card] for card in deck]))
        self._engine.configure({"game_num_players": seats, "game_num_decks": 1})
        self.actor: int | None = self._engine.init_game()[1]

    def observe(self) -> BlackjackView:
        return BlackjackView(self._engine.game_pointer, self._hands(), self._engine.dealer.hand[1].number)

    def apply(self, action: str) -> None:
        check_legal(action, () if self.actor is None else ACTIONS)
        self.actor = self._engine.step(action)[1]
        if self._engine.is_over():
            self.actor = None
            if self._dealer_stands < 17:
                self._take_back_draws()

    def _take_back_draws(self) -> None:
        """RLCard's dealer always draws to 17; one who stands sooner takes only the first of those cards."""
        engine, dealer = self._engine, self._engine.dealer
        drawn, dealer.hand = dealer.hand[2:], dealer.hand[:2]
        while engine.judger.judge_score(dealer.hand) < self._dealer_stands:
            dealer.hand.append(drawn.pop(0))
        dealer.status, dealer.score = engine.judger.judge_round(dealer)
        for seat in range(engine.num_players):
            engine.judger.judge_game(engine, seat)

    def payoffs(self) -> tuple[float, ...]:
        winner = self._engine.winner
        return tuple(
            {2: 1.0, 1: 0.0, -1: -1.0}[winner[f"player{s}"]] for s in range(self._engine.num_players)
        )

    def outcome(self, seat: int | None) -> str:
        return describe_end(self._hands()[-1 if seat is None else seat], self._dealer())

    def cards(self) -> dict[str, Any]:
        return {"hands": [codes(hand) for hand in self._hands()], "dealer": codes(self._dealer())}

    def copy(self) -> Self:
        engine = self._engine
        dealer = shallow(engine.dealer, hand=engine.dealer.hand[:], deck=engine.dealer.deck[:])
        players = [shallow(player, hand=player.hand[:]) for player in engine.players]
        return shallow(
            self, _engine=shallow(engine, dealer=dealer, players=players, winner=dict(engine.winner))
        )

    def redeals(self, random: Random, strategies: Sequence[Strategy | None]) -> Iterator[Self]:
        dealer = self._engine.dealer
        unseen = sorted([dealer.hand[0], *dealer.deck], key=lambda card: card.number)
        while True:
            twin = self.copy()
            random.shuffle(unseen)
            twin._engine.dealer.hand[0], *twin._engine.dealer.deck = unseen
            yield twin

    def _hands(self) -> tuple[tuple[int, ...], ...]:
        return tuple([tuple([card.number for card in player.hand]) for player in self._engine.players])

    def _dealer(self) -> list[int]:
        return [card.number for card in self._engine.dealer.hand]


class Blackjack:
    """RLCard's Blackjack. A `dealer_stands` below 17 makes a variant, for testing whether learners adapt."""

    family = "blackjack"
    unit = "bets"

    def __init__(self, seats: int = 1, *, dealer_stands: int = 17) -> None:
        check_seats("blackjack", seats, 1, 7)
        if not 12 <= dealer_stands <= 17:
            raise InputError("dealer_stands must be from 12 to 17.")
        self.name = "blackjack" if dealer_stands == 17 else f"blackjack-{dealer_stands}"
        self.seats, self.dealer_stands = seats, dealer_stands
        self.rules = rules_text(dealer_stands)

    def deal(self, seed: int) -> BlackjackState:
        deck = list(DECK)
        Random(seed).shuffle(deck)
        return BlackjackState(deck, self.seats, self.dealer_stands)
