"""The final score of a trained network, on deals that its training never saw."""

from collections.abc import Sequence

from pydantic import BaseModel

from agentpro.core.agent import Agent
from agentpro.core.game import Game
from agentpro.core.policy import Estimate
from agentpro.core.stats import estimate
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.games.bots import RandomBot
from agentpro.runtime.monitor import Monitor


class Score(BaseModel, frozen=True):
    """An agent's payoff per hand with `opponent` in all the other seats; None in a game of one seat."""

    agent: str
    opponent: str | None
    payoff: Estimate


def score_network(
    game: Game, network: Agent, pool: Sequence[Agent], hands: int, seed: int, monitor: Monitor
) -> list[Score]:
    """The network against each bot of the pool, then random play as a baseline. All share their deals."""
    if not hands:
        return []
    opponents = list({bot.name: bot for bot in pool}.values()) if game.seats > 1 else [RandomBot()]
    pairs = [*((network, opponent) for opponent in opponents), (RandomBot(), RandomBot())]
    tables = [
        Table(game, agent, (other,) * (game.seats - 1), seed, rotation="seats") for agent, other in pairs
    ]
    total = sum(len(table.games(hands)) for table in tables)
    with monitor.progress("test", total, 0, lambda: "hands", hidden=False):
        return [wait(_score(table, hands, monitor)) for table in tables]


async def _score(table: Table, hands: int, monitor: Monitor) -> Score:
    payoffs, deals = [], []
    for number in table.games(hands):
        hand = await table.play(number)
        payoffs.append(hand.payoff)
        deals.append(hand.deal)
        monitor.advance()
    opponent = table.opponents[0].name if table.opponents else None
    return Score(agent=table.agent.name, opponent=opponent, payoff=estimate(payoffs, deals))
