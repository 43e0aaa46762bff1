"""The bots' strength: python benchmarks/opponents.py [heads-up] [four-seats] [leduc] [blackjack]"""

import asyncio
import sys
from collections.abc import Callable, Sequence

from agentpro.core.stats import cost, t_interval
from agentpro.core.table import Table
from agentpro.games import load_game
from agentpro.games.bots import find_bot
from agentpro.games.solving.walk import game_tree

GAMES = 20_000
SEED = 7
NETWORKS = ("dqn", "dmc")
TRIVIAL = ("always-raise", "always-call", "always-fold")


def play(name: str, agent: str, opponents: Sequence[str], metric: str = "payoff") -> str:
    """The figure that `agentpro play --rotation seats` gives, without the cost of storing the hands."""
    game = load_game(name, len(opponents) + 1)
    players = [find_bot(game, bot) for bot in (agent, *opponents)]
    scorers = tuple(game.scorers()) if metric == "regret" else ()
    table = Table(game, players[0], tuple(players[1:]), SEED, rotation="seats", scorers=scorers)

    async def scores() -> list[float]:
        return [getattr(await table.play(number), metric) for number in range(GAMES)]

    deals = [number // game.seats for number in range(GAMES)]
    result = (cost if metric == "regret" else t_interval)(asyncio.run(scores()), deals)
    form = ".4f" if metric == "regret" else "+.3f" if game.seats == 1 else "+.2f"
    return f"{result.mean:{form}} ({result.low:{form}} to {result.high:{form}})".replace("-", "−")


def print_table(
    corner: str, rows: Sequence[str], columns: Sequence[str], cell: Callable[[str, str], str]
) -> None:
    print(f"\n| {corner} | {' | '.join(f'`{column}`' for column in columns)} |")
    print("| --- " * (1 + len(columns)) + "|")
    for row in rows:
        print(f"| `{row}` | {' | '.join(cell(row, column) for column in columns)} |", flush=True)


def heads_up() -> None:
    bots = ["cfr", *NETWORKS, "rule", *TRIVIAL]

    def cell(opponent: str, agent: str) -> str:
        return play("limit-holdem", agent, [opponent]) if bots.index(agent) < bots.index(opponent) else ""

    print_table("Against", bots[1:], bots[:3], cell)


def four_seats() -> None:
    agents = ["always-raise", "always-call", "always-fold", "rule"]
    tables = ["dqn,dmc,rule"]
    print_table("Agent", agents, tables, lambda agent, table: play("limit-holdem", agent, table.split(",")))


def leduc() -> None:
    game = load_game("leduc-holdem")
    tree = game_tree(game)
    bots = ["equilibrium", *NETWORKS, *TRIVIAL, "random"]
    behaviours = {bot: [seat.behaviour(find_bot(game, bot).strategy) for seat in tree.seats] for bot in bots}

    def cell(opponent: str, agent: str) -> str:
        if bots.index(agent) >= bots.index(opponent):
            return ""
        payoffs = [
            tree.payoff(seat, behaviours[agent][seat], behaviours[opponent][1 - seat]) for seat in (0, 1)
        ]
        return f"{sum(payoffs) / 2:+.3f}".replace("-", "−")

    print_table("Against", bots[1:], bots[:3], cell)
    print_table("Bot", bots, ["exploitability"], lambda bot, _: f"{tree.exploitability(behaviours[bot]):.4f}")


def blackjack() -> None:
    agents = ["dqn", "rule", "random"]
    print_table(
        "Blackjack", agents, ["payoff", "regret"], lambda bot, metric: play("blackjack", bot, [], metric)
    )


if __name__ == "__main__":
    tables = {"heads-up": heads_up, "four-seats": four_seats, "leduc": leduc, "blackjack": blackjack}
    for name in sys.argv[1:] or tables:
        tables[name]()
