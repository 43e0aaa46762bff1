"""Whether estimates are unbiased and intervals keep their promise: python benchmarks/calibration.py"""

from collections.abc import Callable

import numpy as np

from agentpro.api.resolve import make_job
from agentpro.api.spec import RunSpec
from agentpro.core import stats
from agentpro.core.policy import Estimate
from agentpro.core.results import as_interval
from agentpro.core.sync import wait
from agentpro.core.table import FittedScoring, Table
from agentpro.evaluation.comparison import difference
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.stopping import Stopping

SEED, PAYOFF, ADJUSTED, REGRET = range(4)


def population(game: str, agent: str, opponents: str, hands: int, attempt: int = 0) -> np.ndarray:
    """Real hands, as rows of seed, payoff, adjusted payoff and regret."""
    job = make_job(RunSpec.of(game, {"agent": agent, "opponents": opponents}), print)
    scorers = tuple(job.game.scorers())
    table = Table(job.game, job.agent, job.opponents, seed=7, scorers=scorers, attempt=attempt)

    scoring = FittedScoring(table)

    async def play() -> list[tuple]:
        rows = []
        async for hand in scoring.table.play_in_turn(range(hands)):
            scoring.score([hand])
            rows.append((hand.seed, hand.payoff, hand.adjusted_payoff, hand.regret))
        return rows

    return np.array(wait(play()), dtype=float)


def coverage(values: np.ndarray, estimator: Callable[[np.ndarray], Estimate], hands: int, runs: int) -> float:
    """The share of runs, drawn from the population, whose interval holds the population's mean."""
    random, truth = np.random.default_rng(0), values.mean()
    estimates = (estimator(random.choice(values, hands)) for _ in range(runs))
    return sum(estimate.low <= truth <= estimate.high for estimate in estimates) / runs


def as_scores(rows: np.ndarray) -> Scores:
    """Some of a population's hands, as a run's scores."""
    columns = {"payoff": PAYOFF, "adjusted_payoff": ADJUSTED, "regret": REGRET}
    present = {name: None for name, column in columns.items() if not np.isnan(rows[:, column]).any()}
    results = {**present, "hands": len(rows), "deals": len(rows), "fallbacks": 0, "actions": {}}
    return Scores("sample", results, [lambda name: rows[:, [SEED, columns[name]]]])


def false_alarms(first: np.ndarray, second: np.ndarray, hands: int, runs: int) -> float:
    """How often `compare` tells apart two copies of an agent. Each deal gives either copy either role."""
    random, alarms = np.random.default_rng(0), 0
    for _ in range(runs):
        deals, swap = random.choice(len(first), hands, replace=False), random.random((hands, 1)) < 0.5
        a, b = np.where(swap, first[deals], second[deals]), np.where(swap, second[deals], first[deals])
        alarms += difference(as_scores(a), as_scores(b))["verdict"] != "cannot tell yet"
    return alarms / runs


def pooled_coverage(seed_spread: float, seeds: int, deals: int, runs: int) -> float:
    """How often a pooled interval holds the true mean, 0, of scores that vary by seed, deal and both."""
    random, covered = np.random.default_rng(0), 0
    for _ in range(runs):
        by_seed = random.normal(0, seed_spread, (seeds, 1))
        estimate = stats.pooled(by_seed + random.normal(size=deals) + random.normal(size=(seeds, deals)))
        covered += estimate.low <= 0 <= estimate.high
    return covered / runs


def stopped_coverage(values: np.ndarray, score: str, hands: int, runs: int) -> float:
    """How often the interval holds the mean, for a --precision that takes about that many hands."""
    random, truth, covered = np.random.default_rng(0), values.mean(), 0
    stopping = Stopping(precision=1.96 * values.std() / np.sqrt(hands))
    estimator = stats.cost if score == "regret" else stats.estimate
    for _ in range(runs):
        sample = random.choice(values, 10 * hands)
        for deals in stopping.looks(len(sample)):
            estimate = estimator(sample[:deals])
            if stopping.is_precise({score: as_interval(estimate)}):
                break
        covered += estimate.low <= truth <= estimate.high
    return covered / runs


def sequential_false_alarms(gaps: np.ndarray, hands: int, runs: int) -> float:
    """How often --versus gives a verdict at any look up to that many hands, where the true gap is 0."""
    random, alarms, centred = np.random.default_rng(0), 0, gaps - gaps.mean()
    looks = list(Stopping(precision=1).looks(hands))
    for _ in range(runs):
        sample = random.choice(centred, hands)
        estimates = (stats.estimate(sample[:deals], level=stats.anytime_level(deals)) for deals in looks)
        alarms += any(not estimate.low <= 0 <= estimate.high for estimate in estimates)
    return alarms / runs


def main(runs: int = 4000) -> None:
    blackjack = population("blackjack", "rule", "", 100_000)
    holdem = population("limit-holdem", "rule", "dqn,dmc,rule", 12_000)
    print("Blackjack regret of rule, exactly 0.0376:", stats.cost(blackjack[:, REGRET]))
    print("Hold'em luck removed, exactly 0:", stats.estimate(holdem[:, PAYOFF] - holdem[:, ADJUSTED]))
    print("\n| Share of runs | 200 hands | 2,000 hands |\n| --- | --- | --- |")
    for name, values, estimator in (
        ("Blackjack payoff", blackjack[:, PAYOFF], stats.estimate),
        ("Blackjack win rate", blackjack[:, PAYOFF] > 0, stats.rate),
        ("Blackjack regret", blackjack[:, REGRET], stats.cost),
        ("Hold'em payoff", holdem[:, PAYOFF], stats.estimate),
        ("Hold'em adjusted payoff", holdem[:, ADJUSTED], stats.estimate),
    ):
        shares = (f"{coverage(values, estimator, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| {name} is covered | {' | '.join(shares)} |", flush=True)
    for game, opponents in ("blackjack", ""), ("limit-holdem", "dqn,dmc,rule"):
        copies = [population(game, "random", opponents, 6000, attempt) for attempt in (0, 1)]
        shares = (f"{false_alarms(*copies, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| Two copies of random at {game} are told apart | {' | '.join(shares)} |", flush=True)
    for score, values in ("regret", blackjack[:, REGRET]), ("adjusted_payoff", holdem[:, ADJUSTED]):
        shares = (f"{stopped_coverage(values, score, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| {score} is covered after --precision | {' | '.join(shares)} |", flush=True)
        shares = (f"{sequential_false_alarms(values, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| --versus gives a false verdict by {score} | {' | '.join(shares)} |", flush=True)
    for spread in 0, 0.1, 1:
        shares = (f"{pooled_coverage(spread, 3, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| Three seeds with a spread of {spread} are covered | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
