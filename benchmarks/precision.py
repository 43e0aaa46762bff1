"""How many games the low-variance scores save for the same precision: python benchmarks/precision.py"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import agentpro

TABLES = [
    ("blackjack", "", "none"),
    *(("limit-holdem", "dqn,dmc,rule", rotation) for rotation in ("none", "seats", "paper")),
]


def saving(scores: np.ndarray) -> float:
    """Given payoffs and scores by deal and game: a single raw game's variance over a scored game's."""
    return float(scores[..., 0].var() / (scores[..., 1].mean(1).var() * scores.shape[1]))


def measure(game: str, opponents: str, rotation: str, hands: int, folder: Path) -> str:
    options = {"opponents": opponents, "rotation": rotation, "hands": hands, "seed": 7, "report": False}
    run = agentpro.evaluate(game, agent="rule", out=folder, **options)
    rows = [
        (hand.payoff, hand.regret if game == "blackjack" else hand.adjusted_payoff) for hand in run.hands()
    ]
    scores = np.reshape(rows, (run.summary["deals"], -1, 2))
    random = np.random.default_rng(0)
    low, high = np.percentile([saving(random.choice(scores, len(scores))) for _ in range(500)], [2.5, 97.5])
    saved = f"{saving(scores):.1f} ({low:.1f} to {high:.1f})"
    return f"| {game} | {opponents or 'the dealer'} | {rotation} | {saved} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hands", type=int, default=4800)
    hands = parser.parse_args().hands
    print("| Game | Opponents | Rotation | Times fewer games (95%) |\n| --- | --- | --- | --- |")
    for table in TABLES:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(*table, hands, Path(folder)), flush=True)
