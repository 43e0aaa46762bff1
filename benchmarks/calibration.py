"""Whether estimates are unbiased and intervals keep their promise: python benchmarks/calibration.py"""

import numpy as np

from agentpro.api.resolve import make_job
from agentpro.core import stats
from agentpro.core.sync import wait
from agentpro.core.table import FittedScoring, Table
from agentpro.evaluation.estimates import estimate_values, interval, sign, verdict
from agentpro.evaluation.scores import Scores, Series
from agentpro.evaluation.stopping import Stopping
from agentpro.experiments.spec import RunSpec
from agentpro.games import load_game

SEED, PAYOFF, ADJUSTED, REGRET = range(4)
BET, HOLDEM_STAKE = 1.0, load_game("limit-holdem").stake


def population(game: str, agent: str, opponents: str, hands: int, attempt: int = 0) -> np.ndarray:
    """Real hands, as rows of seed, payoff, adjusted payoff and regret."""
    job = make_job(RunSpec(game, {"agent": agent, "opponents": opponents}), print)
    scorers = tuple(job.game.scorers())
    table = Table(job.game, job.agent, job.table.opponents, seed=7, scorers=scorers, attempt=attempt)

    scoring = FittedScoring(table)

    async def play() -> list[tuple]:
        rows = []
        async for hand in scoring.table.play_in_turn(range(hands)):
            scoring.score([hand])
            rows.append((hand.seed, hand.payoff, hand.adjusted_payoff, hand.regret))
        return rows

    return np.array(wait(play()), dtype=float)


def holds(estimate: dict, truth: float) -> bool:
    return estimate["low"] <= truth <= estimate["high"]


def coverage(values: np.ndarray, score: str, stake: float, hands: int, runs: int) -> float:
    """The share of runs, drawn from the population, whose interval holds the population's mean."""
    random, truth = np.random.default_rng(0), values.mean()
    estimates = (estimate_values(random.choice(values, hands), stake=stake, score=score) for _ in range(runs))
    return sum(holds(estimate, truth) for estimate in estimates) / runs


def as_scores(rows: np.ndarray, stake: float = BET) -> Scores:
    """Some of a population's hands, as a run's scores."""
    columns = {"payoff": PAYOFF, "adjusted_payoff": ADJUSTED, "regret": REGRET}
    present = {name: None for name, column in columns.items() if not np.isnan(rows[:, column]).any()}
    results = {
        **present,
        "hands": len(rows),
        "deals": len(rows),
        "fallbacks": 0,
        "actions": {},
        "stake": stake,
    }
    return Scores("sample", results, [Series(lambda name, _: rows[:, [SEED, columns[name]]])])


def false_alarms(first: np.ndarray, second: np.ndarray, stake: float, hands: int, runs: int) -> float:
    """How often `compare` tells apart two copies of an agent. Each deal gives either copy either role."""
    random, alarms = np.random.default_rng(0), 0
    for _ in range(runs):
        deals, swap = random.choice(len(first), hands, replace=False), random.random((hands, 1)) < 0.5
        a, b = np.where(swap, first[deals], second[deals]), np.where(swap, second[deals], first[deals])
        alarms += verdict(as_scores(a, stake), as_scores(b, stake))["verdict"] != "cannot tell yet"
    return alarms / runs


def pooled_coverage(seed_spread: float, seeds: int, deals: int, runs: int) -> float:
    """How often a pooled interval holds the true mean, 0, of scores that vary by seed, deal and both."""
    random, covered = np.random.default_rng(0), 0
    for _ in range(runs):
        by_seed = random.normal(0, seed_spread, (seeds, 1))
        scores = by_seed + random.normal(size=deals) + random.normal(size=(seeds, deals))
        covered += holds(interval([scores], BET), 0)
    return covered / runs


def stopped_coverage(values: np.ndarray, score: str, stake: float, hands: int, runs: int) -> float:
    """How often the interval holds the mean, for a --precision that takes about that many hands."""
    random, truth, covered = np.random.default_rng(0), values.mean(), 0
    stopping = Stopping(precision=1.96 * values.std() / np.sqrt(hands))
    for _ in range(runs):
        sample = random.choice(values, 10 * hands)
        for deals in stopping.looks(len(sample)):
            estimate = estimate_values(sample[:deals], stake=stake, score=score)
            if stopping.is_precise({score: estimate}):
                break
        covered += holds(estimate, truth)
    return covered / runs


def sequential_false_alarms(gaps: np.ndarray, stake: float, hands: int, runs: int) -> float:
    """How often --versus gives a verdict at any look up to that many hands, where the true gap is 0."""
    random, alarms, centred = np.random.default_rng(0), 0, gaps - gaps.mean()
    looks = list(Stopping(precision=1).looks(hands))
    for _ in range(runs):
        sample = random.choice(centred, hands)
        estimates = (
            estimate_values(sample[:deals], None, stake, stats.anytime_level(deals)) for deals in looks
        )
        alarms += any(map(sign, estimates))
    return alarms / runs


def main(runs: int = 4000) -> None:
    blackjack = population("blackjack", "rule", "", 100_000)
    holdem = population("limit-holdem", "rule", "dqn,dmc,rule", 12_000)
    print("Blackjack regret of rule, exactly 0.0376:", stats.cost(blackjack[:, REGRET]))
    print("Hold'em luck removed, exactly 0:", stats.t_interval(holdem[:, PAYOFF] - holdem[:, ADJUSTED]))
    print("\n| Share of runs | 200 hands | 2,000 hands |\n| --- | --- | --- |")
    for name, values, score, stake in (
        ("Blackjack payoff", blackjack[:, PAYOFF], "payoff", BET),
        ("Blackjack win rate", blackjack[:, PAYOFF] > 0, "win_rate", 0),
        ("Blackjack regret", blackjack[:, REGRET], "regret", BET),
        ("Blackjack regret of dqn", population("blackjack", "dqn", "", 30_000)[:, REGRET], "regret", BET),
        ("Hold'em payoff", holdem[:, PAYOFF], "payoff", HOLDEM_STAKE),
        ("Hold'em adjusted payoff", holdem[:, ADJUSTED], "adjusted_payoff", HOLDEM_STAKE),
    ):
        shares = (f"{coverage(values, score, stake, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| {name} is covered | {' | '.join(shares)} |", flush=True)
    for game, opponents, stake in ("blackjack", "", BET), ("limit-holdem", "dqn,dmc,rule", HOLDEM_STAKE):
        copies = [population(game, "random", opponents, 6000, attempt) for attempt in (0, 1)]
        shares = (f"{false_alarms(*copies, stake, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| Two copies of random at {game} are told apart | {' | '.join(shares)} |", flush=True)
    for score, values, stake in (
        ("regret", blackjack[:, REGRET], BET),
        ("adjusted_payoff", holdem[:, ADJUSTED], HOLDEM_STAKE),
    ):
        shares = (f"{stopped_coverage(values, score, stake, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| {score} is covered after --precision | {' | '.join(shares)} |", flush=True)
        shares = (f"{sequential_false_alarms(values, stake, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| --versus gives a false verdict by {score} | {' | '.join(shares)} |", flush=True)
    for spread in 0, 0.1, 1:
        shares = (f"{pooled_coverage(spread, 3, hands, runs):.1%}" for hands in (200, 2000))
        print(f"| Three seeds with a spread of {spread} are covered | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
