"""RLCard's Leduc Hold'em, with the two methods that grounded reflection needs."""

from random import Random
from typing import Any

from rlcard.envs.leducholdem import LeducholdemEnv

from agentpro.records import Features

_RANKS = {"J": "jack", "Q": "queen", "K": "king"}


class Leduc(LeducholdemEnv):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config | {"game_num_players": 2})  # RLCard crashes with three.

    def features(self, state: dict[str, Any]) -> Features:
        raw = state["raw_obs"]
        card, board = raw["hand"][1], (raw["public_card"] or "  ")[1]
        return {
            "card": _RANKS[card],
            "board": _RANKS.get(board, "none"),
            "pair": card == board,
            "to_call": max(raw["all_chips"]) - raw["my_chips"],
            "pot": sum(raw["all_chips"]),
        }

    def redeal(self, seat: int, random: Random) -> None:
        opponent, dealer = self.game.players[1 - seat], self.game.dealer
        unseen = sorted([opponent.hand, *dealer.deck], key=str)
        random.shuffle(unseen)
        opponent.hand, *dealer.deck = unseen
