"""The counting agent's table in docs/benchmarks.md: python benchmarks/matches.py [GAME]"""

import sys
from tempfile import TemporaryDirectory

import agentpro
from agentpro.core.results import best_metric
from agentpro.report.words import figure

MATCHES, LENGTH, SEED = 40, 50, 1
OPPONENTS = ("folds-too-much", "calls-too-much", "bluffs-too-much", "switches")


def main(name: str = "leduc-holdem") -> None:
    game = agentpro.load_game(name)
    print("| Opponent | Without memory | With memory | Gain |\n| --- | --- | --- | --- |")
    for opponent in (*OPPONENTS, "equilibrium" if name == "leduc-holdem" else "rule"):
        with TemporaryDirectory() as folder:
            summary = agentpro.evaluate(
                game,
                agent="counter",
                opponents=opponent,
                match=LENGTH,
                hands=MATCHES * LENGTH,
                seed=SEED,
                out=folder,
                report=False,
            ).summary
        match, metric = summary["match"], best_metric(summary)
        figures = match["control"][metric], summary[metric], match["comparison"]["difference"]
        print(
            f"| `{opponent}` | {' | '.join(map(figure, figures))} |".replace("(-", "(−").replace(" -", " −"),
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
