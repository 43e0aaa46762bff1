"""The game of Blackjack, and its simple bots."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from random import Random
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import InputError
from agentpro.core.files import DATA
from agentpro.core.game import Ending, Game, Scene, check_seats
from agentpro.core.records import Decision, Encoding, Hand, Observation
from agentpro.core.scorer import Scorer
from agentpro.forecasts.questions import Quiz
from agentpro.games.blackjack.chart import UP_CARDS, Chart
from agentpro.games.blackjack.rules import STANDARD, Rules
from agentpro.games.blackjack.solver import BlackjackRegret, OptimalBot
from agentpro.games.blackjack.state import BlackjackState, shuffled_piles
from agentpro.games.blackjack.view import ACTIONS, BlackjackView, blackjack_scenes, describe_end
from agentpro.games.cards import codes, from_rlcard
from agentpro.games.networks import NetworkBot

EXAMPLE_BANK = DATA / "analogies-blackjack.json"
NO_REGRET = "No regret is given: exact grading covers only the built-in one-seat game."


@dataclass
class ThresholdBot(Bot):
    name: str
    stands: int

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        return {"hit" if int(observation.features["total"]) < self.stands else "stand": 1.0}


def blackjack_bots(game: Game, rules: Rules = STANDARD) -> dict[str, Callable[[], Agent]]:
    """`rule` keeps the usual habit of hitting below 17. Under house rules, `dealer` copies the dealer."""
    bots: dict[str, Callable[[], Agent]] = {"rule": partial(ThresholdBot, "rule", 17)}
    if rules.house:
        return bots | {"dealer": partial(ThresholdBot, "dealer", rules.dealer_stands)}
    return bots | {"dqn": partial(NetworkBot, "dqn", DATA / "dqn-blackjack.safetensors", game)}


def _encode(view: BlackjackView) -> np.ndarray:
    """RLCard's two numbers, and whether the hand is soft, which they leave out."""
    return np.array([*view.vector, view.features["soft"]], np.float32)


class Blackjack(Game):
    """RLCard's Blackjack, or a variant of it in which a model has something to learn.

    Another `limit`, or a dealer who stands above 17, makes house rules, which have an endless deck.
    With `hidden`, the rules give neither number, so that they must be found from play.

    >>> Blackjack(limit=27, dealer_stands=20).name
    'blackjack-27-20'
    """

    family = "blackjack"
    unit = "bets"
    meanings = MappingProxyType(
        {
            "total": "your total",
            "soft": "yes or no, whether an ace of yours counts as 11",
            "up_card": "the points of the dealer's card, 2 to 11",
        }
    )
    constant_actions = True
    built_in = vetted = True

    def __init__(
        self, seats: int = 1, *, limit: int = 21, dealer_stands: int = 17, hidden: bool = False
    ) -> None:
        check_seats("blackjack", seats, 1, 7)
        self._rules = Rules(limit, dealer_stands, hidden)
        self.name, self.rules = self._rules.name, self._rules.text
        self.seats, self.limit, self.dealer_stands = seats, limit, dealer_stands
        self.example_bank = None if self._rules.house else EXAMPLE_BANK

    @classmethod
    def named(cls, name: str, seats: int | None) -> Self | None:
        """The game whose `name` that is, if it is a Blackjack."""
        rules = Rules.named(name)
        return cls(seats or 1, **asdict(rules)) if rules else None

    @property
    def _solved(self) -> bool:
        """Other players' cards, or rules changed in a subclass, would make the solution wrong."""
        return type(self) is Blackjack and self.seats == 1

    def deal(self, seed: int) -> BlackjackState:
        return BlackjackState(shuffled_piles(Random(seed), self.seats, self._rules), self.seats, self._rules)

    def action_names(self) -> Sequence[str]:
        return ACTIONS

    def bots(self) -> Mapping[str, Callable[[], Agent]]:
        return blackjack_bots(self, self._rules) | {"optimal": self._optimal_bot}

    def _optimal_bot(self) -> Agent:
        if not self._solved:
            raise InputError("optimal plays only one-seat Blackjack, the game that is solved.")
        return OptimalBot(self._rules)

    def encoding(self) -> Encoding:
        return Encoding(inputs=3, actions=len(ACTIONS), encode=_encode)

    def scorers(self) -> Sequence[Scorer]:
        return [BlackjackRegret(self._rules)] if self._solved else []

    def quiz(self) -> Quiz | None:
        """The truth is worked out for one deck and a limit of 21, and a subclass may have changed those."""
        from agentpro.forecasts.blackjack import BlackjackQuiz  # It imports this folder.

        is_ordinary = type(self) is Blackjack and not self._rules.house
        return BlackjackQuiz(solved=self._solved) if is_ordinary else None

    def sound_advice(self) -> str:
        """Stand from the first hard total at which standing is right against most up cards."""
        if not self._solved:
            return ""
        cells = Chart(self._rules).describe()["optimal"]
        standing = Counter(cell["total"] for cell in cells if not cell["soft"] and not cell["hit"])
        stands = min(total for total, up_cards in standing.items() if 2 * up_cards > len(UP_CARDS))
        return f"When your total is {stands - 1} or less, hit. When your total is {stands} or more, stand."

    def caveats(self) -> Sequence[str]:
        return [] if self._solved else [NO_REGRET]

    def scenes(self, hand: Hand) -> list[Scene] | None:
        return blackjack_scenes(hand, self.limit) if "dealer" in hand.cards else None

    def play_style(self) -> Chart:
        return Chart(self._rules, graded=self._solved)

    def strategy_chart(self) -> Chart | None:
        return Chart(self._rules) if self._solved else None

    def observe_env(self, env: Any, state: dict[str, Any]) -> BlackjackView:
        return BlackjackView.from_rlcard(state, env.get_player_id())

    def read_ending(self, env: Any, decisions: Sequence[Decision]) -> Ending:
        hands = [from_rlcard(player.hand) for player in env.game.players]
        dealer = from_rlcard(env.game.dealer.hand)
        cards = {"hands": [codes(hand) for hand in hands], "dealer": codes(dealer)}
        return Ending(cards, lambda seat: describe_end(hands[-1 if seat is None else seat], dealer))
