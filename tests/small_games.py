"""Small games for the solver's tests. A tree is listed once for each game object."""

from functools import cache

from helpers import KUHN

from agentpro.games import load_game
from agentpro.games.bots import find_bot
from agentpro.games.solving.walk import game_tree

game = cache(load_game)
KuhnPoker = type(game(KUHN).deal(0).env)
KuhnGame = type(game(KUHN).deal(0).env.game)


def behaviours(name, bot):
    return [seat.behaviour(find_bot(game(name), bot).strategy) for seat in game_tree(game(name)).seats]


def kuhn_with(**methods):
    """Kuhn poker with those methods of its engine replaced."""

    class Changed(KuhnPoker):
        def __init__(self, config):
            super().__init__(config)
            self.game = type("ChangedGame", (KuhnGame,), methods)()
            self.seed(config["seed"])

    return load_game(Changed)
