"""Kuhn poker: a complete custom game, as an ordinary RLCard env. See docs/custom-games.md.

agentpro play games/kuhn_poker.py:KuhnPoker --agent cot
agentpro learn games/kuhn_poker.py:KuhnPoker --method grounded
"""

from collections import OrderedDict
from random import Random
from typing import Any

import numpy as np
from rlcard.envs import Env

CARDS = ("jack", "queen", "king")
ACTIONS = ("check", "bet", "call", "fold")
State = dict[str, Any]


class KuhnGame:
    """The engine. RLCard's env gives it a seeded `np_random`."""

    np_random: np.random.RandomState

    def init_game(self) -> tuple[State, int]:
        self.cards = [CARDS[place] for place in self.np_random.permutation(3)]  # The third is not dealt.
        self.first = int(self.np_random.randint(2))
        self.history: list[str] = []
        return self.get_state(self.first), self.first

    def step(self, action: str) -> tuple[State, int]:
        self.history.append(action)
        return self.get_state(self.get_player_id()), self.get_player_id()

    def get_state(self, seat: int) -> State:
        legal = ["call", "fold"] if "bet" in self.history else ["check", "bet"]
        return {"your_card": self.cards[seat], "pot": 2 + self.history.count("bet"), "legal_actions": legal}

    def get_player_id(self) -> int:
        return (self.first + len(self.history)) % 2

    def is_over(self) -> bool:
        return self.history == ["check", "check"] or self.history[-1:] in (["call"], ["fold"])

    def get_payoffs(self) -> list[int]:
        if self.history[-1] == "fold":
            winner = self.get_player_id()
        else:
            winner = max((0, 1), key=lambda seat: CARDS.index(self.cards[seat]))
        stake = 2 if self.history[-1] == "call" else 1
        return [stake if seat == winner else -stake for seat in (0, 1)]

    def get_num_players(self) -> int:
        return 2

    def get_num_actions(self) -> int:
        return len(ACTIONS)


class KuhnPoker(Env):
    name = "kuhn-poker"
    unit = "chips"
    public_moves = True
    rules = (
        "The game is Kuhn poker for two players. The deck has a jack, a queen and a king. Each player puts "
        "1 chip in the pot and gets one private card. In turn you may check or bet 1 chip; facing a bet, "
        "you may call or fold. After two checks or a call, the higher card wins the pot."
    )

    def __init__(self, config: dict[str, Any]) -> None:
        self.game = KuhnGame()
        super().__init__(config)

    def _extract_state(self, state: State) -> State:
        return {
            "obs": np.array([CARDS.index(state["your_card"]), state["pot"], len(self.game.history)]),
            "legal_actions": OrderedDict.fromkeys(ACTIONS.index(name) for name in state["legal_actions"]),
            "raw_obs": state,
            "raw_legal_actions": state["legal_actions"],
        }

    def _decode_action(self, action_id: int) -> str:
        return ACTIONS[action_id]

    def get_payoffs(self) -> np.ndarray:
        return np.array(self.game.get_payoffs())

    def describe_end(self, seat: int | None) -> str:
        """Optional: what the end of the hand showed to `seat`; for None, every card."""
        shown = (0, 1) if seat is None or self.game.history[-1] != "fold" else (seat,)
        return " ".join(f"P{other} held the {self.game.cards[other]}." for other in shown)

    # A tally needs `features`. The two methods after it let a learner do with fewer hands.

    def features(self, state: State) -> dict[str, Any]:
        """Named facts that the acting seat knows, for lessons to test."""
        seen = state["raw_obs"]
        return {"card": seen["your_card"], "facing_bet": seen["pot"] > 2, "first_move": not self.game.history}

    def certain_payoffs(self, features: dict[str, Any]) -> dict[str, float]:
        """The payoff of each action that leaves nothing to chance, so that no hand is spent on trying it."""
        return {"fold": -1} if features["facing_bet"] else {}

    def redeal(self, seat: int, random: Random) -> None:
        """Deal again, in place, the cards that `seat` cannot see."""
        unseen = [card for card in CARDS if card != self.game.cards[seat]]
        self.game.cards[1 - seat], self.game.cards[2] = random.sample(unseen, 2)
