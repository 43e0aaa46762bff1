"""RLCard's Leduc Hold'em, able to deal its unseen cards again."""

from random import Random
from typing import Any, Self

from rlcard.envs.leducholdem import LeducholdemEnv

from agentpro.games.engines import shallow


class Leduc(LeducholdemEnv):
    cards_dealt = 3  # From the end of the deck. The order of the rest need not be listed.

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config | {"game_num_players": 2})  # RLCard crashes with three.

    def copy_for_rollout(self) -> Self:
        """A copy of a hand in progress. It shares the cards and the generator, which play leaves alone."""
        game = self.game
        game = shallow(
            game,
            dealer=shallow(game.dealer, deck=game.dealer.deck[:]),
            players=[shallow(player) for player in game.players],
            round=shallow(game.round, raised=game.round.raised[:]),
        )
        return shallow(self, game=game, action_recorder=self.action_recorder[:])

    def redeal(self, seat: int, random: Random) -> None:
        opponent, dealer = self.game.players[1 - seat], self.game.dealer
        unseen = sorted([opponent.hand, *dealer.deck], key=str)
        random.shuffle(unseen)
        opponent.hand, *dealer.deck = unseen
