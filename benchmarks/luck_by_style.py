"""What luck removal does for agents unlike the bots it was trained on: python benchmarks/luck_by_style.py"""

import argparse
import tempfile
from collections.abc import Mapping

import numpy as np
from calibration import coverage

import agentpro
from agentpro.core import stats
from agentpro.games.holdem.strength import strength

SHORT_RUN = 100


class Tight(agentpro.Bot):
    """Calls down with that share of the best starting hands, and gives up the rest."""

    name = "tight"

    def __init__(self, share: float) -> None:
        self.share = share

    def strategy(self, observation: agentpro.Observation) -> Mapping[str, float]:
        if "check" in observation.legal:
            return {"check": 1.0}
        return {"call" if strength(observation.hole, ()) > 1 - self.share else "fold": 1.0}


def row(title: str, hands: int, **options: object) -> str:
    with tempfile.TemporaryDirectory() as folder:
        table = {"opponents": "dqn,dmc,random", "hands": hands, "seed": 7, "report": False}
        run = agentpro.evaluate("limit-holdem", out=folder, **table, **options)
        scores = np.array([(hand.payoff, hand.adjusted_payoff) for hand in run.hands()])
    random = np.random.default_rng(0)
    savings = [np.divide(*random.choice(scores, hands).var(0)) for _ in range(1000)]
    low, high = np.percentile(savings, [2.5, 97.5])
    saved = f"{np.divide(*scores.var(0)):.2f} ({low:.2f} to {high:.2f})"
    covered = " and ".join(f"{coverage(column, stats.estimate, SHORT_RUN, 4000):.0%}" for column in scores.T)
    return f"| {title} | {hands:,} | {saved} | {covered} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="Add a row for this model.")
    model = parser.parse_args().model
    print("| Agent | Hands | Times fewer games (95%) | Raw and adjusted intervals cover |")
    print("| --- | --- | --- | --- |")
    for share in 0.1, 0.02:
        print(row(f"Calls with its best {share:.0%} of hands", 2000, agent=Tight(share)), flush=True)
    if model:
        print(row(model, 100, model=model))
