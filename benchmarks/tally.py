"""What the tally learns with no model, and how often it is fooled by noise: python benchmarks/tally.py

The seeds start at 101. None of them was used while the tally was tuned.
"""

import sys
import tempfile
from collections.abc import Iterator
from random import Random

import agentpro
from agentpro.core import stats
from agentpro.core.records import Decision, Hand
from agentpro.learners.tally.table import Tally
from agentpro.learners.tally.values import own_samples
from agentpro.report.words import figure

TRIVIAL = ("always-call", "always-raise", "always-fold")

# The game, its opponents, the hands to learn from, the seeds, the test hands, and the bots to beat.
TASKS = {
    "calls": ("leduc-holdem", "calls-too-much", 2000, 5, 100, TRIVIAL),
    "bluffs": ("leduc-holdem", "bluffs-too-much", 2000, 5, 100, TRIVIAL),
    "folds": ("leduc-holdem", "folds-too-much", 2000, 5, 100, TRIVIAL),
    "blackjack": ("blackjack", None, 4000, 5, 2000, ("rule",)),
    "heads-up": ("limit-holdem", "calls-too-much", 4000, 3, 2000, TRIVIAL),
    "four-seat": ("limit-holdem", "dqn,dmc,rule", 4000, 8, 2000, ("always-fold",)),
}


def learned(name: str) -> str:
    """A row of the table: the tally alone, beside the best of the bots."""
    game, opponents, learn_hands, seeds, hands, bots = TASKS[name]
    table = {"opponents": opponents, "hands": hands, "seed": 100, "report": False}
    with tempfile.TemporaryDirectory() as folder:
        learning = {"learn_hands": learn_hands, "seeds": range(101, 101 + seeds), "before": False}
        run = agentpro.learn(game, method="tally", out=f"{folder}/tally", **learning, **table)
        score, sign = ("regret", -1) if "regret" in run.summary else ("adjusted_payoff", 1)
        each = ", ".join(f"{one.summary[score]['mean']:.3f}" for one in run.repeats)
        table["hands"] = 2000
        baselines = {
            bot: agentpro.evaluate(game, agent=bot, out=f"{folder}/{bot}", **table).summary for bot in bots
        }
        best = max(baselines, key=lambda bot: sign * baselines[bot][score]["mean"])
        cells = game, opponents or "", learn_hands, score, figure(run.summary[score]), each
        return f"| {' | '.join(map(str, cells))} | {best}: {figure(baselines[best][score])} |"


def noise_verdicts(runs: int, hands: int = 400) -> Iterator[tuple[int, bool]]:
    """For each situation in many tallies of coin flips: its run, and whether it is called clear."""
    for run in range(runs):
        random = Random(f"noise {run}")
        played = [_coin_hand(random, number) for number in range(hands)]
        tally = Tally.of(own_samples(played, _none_certain), played, _none_certain, agentpro.Prompts.load())
        yield from ((run, situation.clear) for situation in tally.situations)


def _none_certain(features: object) -> dict[str, float]:
    return {}


def _coin_hand(random: Random, number: int) -> Hand:
    decisions = [
        Decision(
            random.choice(["hit", "stand"]),
            legal=("hit", "stand"),
            features={
                "total": random.randint(4, 21),
                "soft": random.random() < 0.2,
                "up": random.randint(2, 11),
            },
        )
        for _ in range(random.randint(1, 2))
    ]
    return Hand(number, number, 0, (random.choice([-1.0, 1.0]),), decisions, id=f"noise/{number}")


if __name__ == "__main__":
    for name in sys.argv[1:] or [*TASKS, "noise"]:
        if name == "noise":
            runs, clear = zip(*noise_verdicts(200), strict=True)
            rate = stats.rate(clear, runs)
            print(f"Noise, {len(clear)} situations: {rate.mean:.1%} ({rate.low:.1%} to {rate.high:.1%})")
        else:
            print(learned(name), flush=True)
