"""Blackjack's bots, apart from the optimal one, which is with the solver."""

from collections.abc import Callable, Mapping
from functools import partial

from agentpro.core.agent import Agent, Bot
from agentpro.core.files import DATA
from agentpro.core.game import Game
from agentpro.core.observation import Observation
from agentpro.games.networks import NetworkBot


class RuleBot(Bot):
    """Hits below 17, as the dealer does."""

    name = "rule"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        return {"hit" if int(observation.features["total"]) < 17 else "stand": 1.0}


def blackjack_bots(game: Game) -> dict[str, Callable[[], Agent]]:
    """The bots that play any variant of Blackjack."""
    return {"rule": RuleBot, "dqn": partial(NetworkBot, "dqn", DATA / "dqn-blackjack.safetensors", game)}
