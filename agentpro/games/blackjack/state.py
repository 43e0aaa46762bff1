"""A hand of Blackjack in progress, on RLCard's engine."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, Self

from rlcard.games.base import Card
from rlcard.games.blackjack import Game as Engine

from agentpro.core.observation import Strategy, check_legal
from agentpro.games.blackjack.view import ACTIONS, BlackjackView, describe_end
from agentpro.games.cards import DECK, RLCARD_CODES, codes
from agentpro.games.engines import Stacked, shallow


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
