"""Seeded simulations of the estimators; benchmarks/calibration.py runs larger ones."""

import numpy as np
import pytest
from calibration import ADJUSTED, BET, HOLDEM_STAKE, PAYOFF, REGRET, coverage, false_alarms, population

from agentpro import evaluate
from agentpro.core import stats

sizes = pytest.mark.parametrize("hands", [200, 2000])


@pytest.fixture(scope="module")
def blackjack():
    return population("blackjack", "rule", "", 12_000)


@pytest.fixture(scope="module")
def holdem():
    return population("limit-holdem", "rule", "dqn,dmc,rule", 1200)


@sizes
def test_blackjack_intervals_cover_the_truth(blackjack, hands):
    assert 0.93 <= coverage(blackjack[:, PAYOFF], "payoff", BET, hands, 2000) <= 0.97
    assert 0.93 <= coverage(blackjack[:, PAYOFF] > 0, "win_rate", 0, hands, 2000) <= 0.97
    assert 0.93 <= coverage(blackjack[:, REGRET], "regret", BET, hands, 2000) <= 0.98


@sizes
def test_holdem_intervals_cover_the_truth(holdem, hands):
    for column in PAYOFF, ADJUSTED:
        assert 0.93 <= coverage(holdem[:, column], "payoff", HOLDEM_STAKE, hands, 2000) <= 0.98


def test_taking_out_luck_keeps_the_mean_and_cuts_the_variance(holdem):
    removed = stats.t_interval(holdem[:, PAYOFF] - holdem[:, ADJUSTED], level=0.99)
    assert removed.low < 0 < removed.high
    assert holdem[:, PAYOFF].var() > 2 * holdem[:, ADJUSTED].var()


def test_two_copies_of_an_agent_are_seldom_told_apart():
    copies = [population("blackjack", "random", "", 4000, attempt) for attempt in (0, 1)]
    for hands in 200, 2000:
        assert 0.03 <= false_alarms(*copies, BET, hands, 1000) <= 0.065


def test_games_of_one_deal_count_once():
    values = np.random.default_rng(0).normal(size=50)
    repeated = stats.t_interval(np.repeat(values, 16), np.repeat(range(50), 16))
    assert repeated.model_dump() == pytest.approx(stats.t_interval(values).model_dump())


def test_too_few_deals_get_no_interval(cli):
    summary = evaluate("limit-holdem", agent="rule", rotation="paper", hands=100).summary
    assert (summary["deals"], summary["payoff"]["low"]) == (25, None)
    assert "too few deals" in cli("play blackjack --agent rule --hands 5").out
