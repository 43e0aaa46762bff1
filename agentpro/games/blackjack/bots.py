"""Blackjack's bots, apart from the optimal one, which is with the solver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from agentpro.core.agent import Agent, Bot
from agentpro.core.files import DATA
from agentpro.core.game import Game
from agentpro.core.observation import Observation
from agentpro.games.blackjack.rules import STANDARD, Rules
from agentpro.games.networks import NetworkBot


@dataclass
class ThresholdBot(Bot):
    """Hits below a total, and stands from there on."""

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
