"""Bury: a trick-taking game for three, with a face-down move. The worked example of docs/custom-games.md.

agentpro check game games/bury.py:Bury
"""

from typing import Any

import numpy as np
from rlcard.envs import Env

SEATS = 3
RANKS = "JQKA"
TRUMPS = "S"
DECK = [suit + rank for suit in "SHD" for rank in RANKS]  # RLCard's spelling: "HQ" is the queen of hearts.
TRICKS = 3
State = dict[str, Any]


class BuryGame:
    """The engine. RLCard's env gives it a seeded `np_random`."""

    np_random: np.random.RandomState

    def init_game(self) -> tuple[State, int]:
        order = self.np_random.permutation(len(DECK))
        self.hands = [[DECK[card] for card in sorted(order[seat::SEATS])] for seat in range(SEATS)]
        self.buried: dict[int, str] = {}
        self.played: list[str] = []
        self.trick: dict[int, str] = {}
        self.tricks_won = [0] * SEATS
        self.seat = int(self.np_random.randint(SEATS))
        return self.get_state(self.seat), self.seat

    @property
    def burying(self) -> bool:
        return len(self.buried) < SEATS

    def step(self, card: str) -> tuple[State, int]:
        self.hands[self.seat].remove(card)
        if self.burying:
            self.buried[self.seat] = card
        else:
            self.trick[self.seat] = card
            self.played.append(card)
        if len(self.trick) == SEATS:
            self.seat = max(self.trick, key=lambda seat: self.power(self.trick[seat]))
            self.tricks_won[self.seat] += 1
            self.trick = {}
        else:
            self.seat = (self.seat + 1) % SEATS
        return self.get_state(self.seat), self.seat

    def suit_led(self) -> str | None:
        return next((card[0] for card in self.trick.values()), None)

    def power(self, card: str) -> tuple[bool, bool, int]:
        """Trumps beat the suit led, which beats the rest."""
        return card[0] == TRUMPS, card[0] == self.suit_led(), RANKS.index(card[1])

    def get_state(self, seat: int) -> State:
        """Only what `seat` may see. Each entry becomes a line of the prompt."""
        hand = self.hands[seat]
        following = [card for card in hand if card[0] == self.suit_led()]
        return {
            "tricks_won_by_each_player": self.tricks_won[:],
            "cards_played": self.played[:],
            "this_trick": list(self.trick.values()),
            "you_buried": self.buried.get(seat),
            "your_hand": hand[:],
            "you_must": "bury a card" if self.burying else "play a card",
            "legal_actions": following or hand[:],
        }

    def get_player_id(self) -> int:
        return self.seat

    def is_over(self) -> bool:
        return sum(self.tricks_won) == TRICKS

    def get_num_players(self) -> int:
        return SEATS

    def get_num_actions(self) -> int:
        return len(DECK)


class Bury(Env):
    name = "bury"
    unit = "tricks"
    public_moves = True  # Except those that `private_move` marks.
    rules = (
        "The game is Bury, for three players. The deck has the jack, queen, king and ace of spades, hearts "
        "and diamonds; aces are high. Each player gets four cards, and first buries one face down. Three "
        "tricks follow. You must follow the suit led if you can. The highest spade wins the trick, or else "
        "the highest card of the suit led, and the winner leads next. You score your tricks minus 1."
    )

    def __init__(self, config: dict[str, Any]) -> None:
        self.game = BuryGame()
        super().__init__(config)

    def _extract_state(self, state: State) -> State:
        piles = state["your_hand"], state["this_trick"][:1], state["this_trick"], state["cards_played"]
        cards = [card in pile for pile in piles for card in DECK]
        return {
            "obs": np.array([*cards, self.game.burying, len(state["this_trick"])], float),  # For networks.
            "raw_obs": state,  # For language models.
            "legal_actions": dict.fromkeys(DECK.index(card) for card in state["legal_actions"]),
            "raw_legal_actions": state["legal_actions"],
        }

    def _decode_action(self, action_id: int) -> str:
        return DECK[action_id]

    def get_payoffs(self) -> np.ndarray:
        return np.array(self.game.tricks_won) - TRICKS / SEATS

    # The methods above are plain RLCard. The two below are for agentpro.

    def private_move(self, action: str) -> str | None:
        """Asked before each move: what the other seats see of it, if they do not see it all."""
        return "buries a card" if self.game.burying else None

    def describe_end(self, seat: int | None) -> str:
        """What the end of the hand showed to `seat`. Buried cards stay face down."""
        return " ".join(
            f"P{other} won {won} of the tricks." for other, won in enumerate(self.game.tricks_won)
        )
