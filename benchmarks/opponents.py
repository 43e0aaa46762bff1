"""The shipped opponents against random and rule: python benchmarks/opponents.py"""

import tempfile

import agentpro
from agentpro.report.words import figure

HANDS = 20_000


def result(game: str, agent: str, metric: str = "payoff", **table: object) -> str:
    with tempfile.TemporaryDirectory() as folder:
        options = {"hands": HANDS, "seed": 7, "adjust": False, "report": False, "out": folder}
        return figure(agentpro.evaluate(game, agent=agent, **options, **table).summary[metric], metric)


if __name__ == "__main__":
    print("| Agent | Seats | Against random | Against rule |\n| --- | --- | --- | --- |")
    for seats in 2, 4:
        for agent in "dqn", "dmc", "rule":
            table = {"seats": seats, "rotation": "seats"}
            cells = (result("limit-holdem", agent, opponents=other, **table) for other in ("random", "rule"))
            print(f"| {agent} | {seats} | {' | '.join(cells)} |", flush=True)
    print("\n| Blackjack agent | Payoff | Regret |\n| --- | --- | --- |")
    for agent in "dqn", "rule", "random":
        print(f"| {agent} | {result('blackjack', agent)} | {result('blackjack', agent, 'regret')} |")
