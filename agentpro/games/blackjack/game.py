"""The game of Blackjack."""

import re
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, Self

import numpy as np

from agentpro.core.agent import Agent
from agentpro.core.encoding import Encoding
from agentpro.core.errors import InputError
from agentpro.core.files import DATA
from agentpro.core.game import Ending, Game, check_seats
from agentpro.core.records import Decision, Hand
from agentpro.core.scene import Scene
from agentpro.core.scorer import Scorer
from agentpro.games.blackjack.bots import blackjack_bots
from agentpro.games.blackjack.chart import Chart
from agentpro.games.blackjack.quiz import BlackjackQuiz
from agentpro.games.blackjack.scenes import blackjack_scenes
from agentpro.games.blackjack.solver import OptimalBot, RegretScorer
from agentpro.games.blackjack.state import BlackjackState
from agentpro.games.blackjack.view import ACTIONS, BlackjackView, describe_end
from agentpro.games.cards import DECK, codes, from_rlcard

EXAMPLE_BANK = DATA / "analogies-blackjack.json"
NO_REGRET = "No regret is given: exact grading covers only the built-in one-seat game."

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


def _encode(view: BlackjackView) -> np.ndarray:
    """RLCard's two numbers, and whether the hand is soft, which they leave out."""
    return np.array([*view.vector, view.features["soft"]], np.float32)


class Blackjack(Game):
    """RLCard's Blackjack. A `dealer_stands` below 17 makes a variant, for testing whether learners adapt."""

    _family = "blackjack"
    unit = "bets"
    example_bank = EXAMPLE_BANK
    constant_actions = True
    built_in = vetted = True

    def __init__(self, seats: int = 1, *, dealer_stands: int = 17) -> None:
        check_seats("blackjack", seats, 1, 7)
        if not 12 <= dealer_stands <= 17:
            raise InputError("dealer_stands must be from 12 to 17.")
        self.name = "blackjack" if dealer_stands == 17 else f"blackjack-{dealer_stands}"
        self.seats, self.dealer_stands = seats, dealer_stands
        self.rules = rules_text(dealer_stands)

    @classmethod
    def named(cls, name: str, seats: int | None) -> Self | None:
        """The game whose `name` that is, if it is a Blackjack."""
        match = re.fullmatch(r"blackjack(?:-(1[2-6]))?", name)
        return cls(seats or 1, dealer_stands=int(match[1] or 17)) if match else None

    @property
    def _solved(self) -> bool:
        """Other players' cards, or rules changed in a subclass, would make the solution wrong."""
        return type(self) is Blackjack and self.seats == 1

    def deal(self, seed: int) -> BlackjackState:
        deck = list(DECK)
        Random(seed).shuffle(deck)
        return BlackjackState(deck, self.seats, self.dealer_stands)

    def action_names(self) -> Sequence[str]:
        return ACTIONS

    def bots(self) -> Mapping[str, Callable[[], Agent]]:
        return blackjack_bots(self) | {"optimal": self._optimal_bot}

    def _optimal_bot(self) -> Agent:
        if not self._solved:
            raise InputError("optimal plays only one-seat Blackjack, the game that is solved.")
        return OptimalBot(self.dealer_stands)

    def encoding(self) -> Encoding:
        return Encoding(inputs=3, actions=len(ACTIONS), encode=_encode)

    def scorers(self) -> Sequence[Scorer]:
        return [RegretScorer(self.dealer_stands)] if self._solved else []

    def quiz(self) -> BlackjackQuiz | None:
        """A subclass may have changed the rules that the truth is worked out from."""
        return BlackjackQuiz(self.dealer_stands, solved=self._solved) if type(self) is Blackjack else None

    def caveats(self) -> Sequence[str]:
        return [] if self._solved else [NO_REGRET]

    def scenes(self, hand: Hand) -> list[Scene] | None:
        return blackjack_scenes(hand) if "dealer" in hand.cards else None

    def play_style(self) -> Chart:
        return Chart(self.dealer_stands, graded=self._solved)

    def strategy_chart(self) -> Chart | None:
        return Chart(self.dealer_stands) if self._solved else None

    def observe_env(self, env: Any, state: dict[str, Any]) -> BlackjackView:
        return BlackjackView.from_rlcard(state, env.get_player_id())

    def read_ending(self, env: Any, decisions: Sequence[Decision]) -> Ending:
        hands = [from_rlcard(player.hand) for player in env.game.players]
        dealer = from_rlcard(env.game.dealer.hand)
        cards = {"hands": [codes(hand) for hand in hands], "dealer": codes(dealer)}
        return Ending(cards, lambda seat: describe_end(hands[-1 if seat is None else seat], dealer))
