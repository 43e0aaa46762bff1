"""What luck removal saves at the table dqn,dmc,rule: python benchmarks/luck.py [PART ...]

In `long-runs` and `short-runs`, bots stand in for a model.
`model` reads the hands that `make results` replays.
"""

import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from agentpro import Bot, Decision, Observation, open_run
from agentpro.core import stats
from agentpro.core.policy import Estimate
from agentpro.core.sync import together, wait
from agentpro.core.table import Table, known_strategies
from agentpro.evaluation.estimates import estimate_values
from agentpro.games import load_game
from agentpro.games.bots import find_bot
from agentpro.games.holdem.bots import RuleBot
from agentpro.games.holdem.strength import strength

GAME = load_game("limit-holdem", 4)
OPPONENTS = tuple(find_bot(GAME, name) for name in ("dqn", "dmc", "rule"))
SEED = 7
LONG_RUN, SHORT_RUN, SHORT_RUNS = 2000, 100, 200


class Tight(Bot):
    """Calls down with that share of the best starting hands, and gives up the rest."""

    name = "tight"

    def __init__(self, share: float) -> None:
        self.share = share

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        if "check" in observation.legal:
            return {"check": 1.0}
        return {"call" if strength(observation.hole, ()) > 1 - self.share else "fold": 1.0}


class Careless(RuleBot):
    """Makes a fifth of its moves at random."""

    def strategy(self, view: Observation) -> Mapping[str, float]:
        [usual] = super().strategy(view)
        return {action: 0.2 / len(view.legal) + 0.8 * (action == usual) for action in view.legal}


class CarelessAndSilent(Careless):
    """Does not give the chances of its moves, as a sampled model does not."""

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        return Decision((await super().act(observation, earlier, seed)).action)


AGENTS = {
    "`rule`": RuleBot(),
    "`rule`, with a fifth of its moves at random": Careless(),
    "The same, not giving its chances": CarelessAndSilent(),
    **{f"`{name}`": find_bot(GAME, name) for name in ("dqn", "dmc", "always-call", "always-fold")},
    "Calls with its best 10% of hands": Tight(0.1),
    "Calls with its best 2% of hands": Tight(0.02),
}


def run(agent: Bot, hands: int, seed: int) -> tuple[np.ndarray, float]:
    """Each hand's payoff and adjusted payoff, and the milliseconds that adjusting one took."""
    table = Table(GAME, agent, OPPONENTS, seed)
    played = wait(together(map(table.play, range(hands))))
    [scorer] = GAME.scorers()
    remover, began = scorer.unfitted(), time.process_time()
    for hand, players in table.seatings(played):
        strategies = known_strategies(players, hand.seat)
        hand.adjusted_payoff = remover.score(hand, strategies)["adjusted_payoff"]
        remover.fit([(hand, strategies)])
    scores = np.array([(hand.payoff, hand.adjusted_payoff) for hand in played])
    return scores, 1000 * (time.process_time() - began) / hands


def saving(scores: np.ndarray) -> str:
    """The variance of raw payoffs over that of adjusted ones, with a bootstrap interval on the first axis."""
    random = np.random.default_rng(0)

    def ratio(sample: np.ndarray) -> float:
        return np.divide(*sample.reshape(-1, 2).var(0))

    low, high = np.percentile([ratio(random.choice(scores, len(scores))) for _ in range(1000)], [2.5, 97.5])
    return f"{ratio(scores):.2f} ({low:.2f} to {high:.2f})"


def covers(scores: np.ndarray, truth: float) -> bool:
    """Whether the interval that a run would give holds the truth."""
    estimate = Estimate(**estimate_values(scores, stake=GAME.stake))
    return estimate.low <= truth <= estimate.high


def long_runs() -> None:
    print("| Agent | Times fewer games (95%) | ms a hand |\n| --- | --- | --- |")
    for title, agent in AGENTS.items():
        scores, milliseconds = run(agent, LONG_RUN, SEED)
        print(f"| {title} | {saving(scores)} | {milliseconds:.0f} |", flush=True)


def short_run(title: str, seed: int) -> np.ndarray:
    return run(AGENTS[title], SHORT_RUN, seed)[0]


def short_runs() -> None:
    """Whole runs, each of which starts with nothing fitted. The truth is the mean of them all."""
    print("| Agent | Times fewer games (95%) | Interval covers (95%) |\n| --- | --- | --- |")
    seeds = range(SEED, SEED + SHORT_RUNS)
    with ProcessPoolExecutor() as workers:
        for title in AGENTS:
            runs = np.array(list(workers.map(partial(short_run, title), seeds)))
            adjusted = runs[..., 1]
            covered = stats.rate([covers(scores, adjusted.mean()) for scores in adjusted])
            share = f"{covered.mean:.1%} ({covered.low:.1%} to {covered.high:.1%})"
            print(f"| {title} | {saving(runs)} | {share} |", flush=True)


def recorded_model() -> None:
    [folder] = Path("save/results/holdem-long").glob("vanilla*")
    hands = open_run(folder).hands()
    print("SmolLM3-3B:", saving(np.array([(hand.payoff, hand.adjusted_payoff) for hand in hands])))


if __name__ == "__main__":
    parts = {"long-runs": long_runs, "short-runs": short_runs, "model": recorded_model}
    for name in sys.argv[1:] or parts:
        parts[name]()
