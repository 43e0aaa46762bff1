"""RLCard's Leduc Hold'em, able to deal its unseen cards again."""

from random import Random
from typing import Any

from rlcard.envs.leducholdem import LeducholdemEnv


class Leduc(LeducholdemEnv):
    cards_dealt = 3  # From the end of the deck. The order of the rest need not be listed.

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config | {"game_num_players": 2})  # RLCard crashes with three.

    def redeal(self, seat: int, random: Random) -> None:
        opponent, dealer = self.game.players[1 - seat], self.game.dealer
        unseen = sorted([opponent.hand, *dealer.deck], key=str)
        random.shuffle(unseen)
        opponent.hand, *dealer.deck = unseen
