"""Ending a test early: --precision, --versus and compare --sequential."""

import json
from pathlib import Path

import numpy as np
import pytest
from calibration import sequential_false_alarms, stopped_coverage
from helpers import fill, refusal

import agentpro
from agentpro import ScriptedModel, evaluate
from agentpro.core import stats


def half_width(estimate):
    return (estimate["high"] - estimate["low"]) / 2


def test_precision_stops_at_the_first_look_that_is_narrow_enough_and_pays_for_no_more():
    model = ScriptedModel("Action: stand", greedy=False)
    run = evaluate("blackjack", model=model, precision=0.03, report=False)
    hands = run.summary["hands"]
    assert 100 < hands == len(model.requests) < 1000
    assert half_width(run.summary["regret"]) <= 0.03
    shorter = evaluate("blackjack", model=model, hands=int(hands / 1.2), report=False)
    assert half_width(shorter.summary["regret"]) > 0.03

    evaluate("blackjack", model=model, hands=2 * hands, report=False)
    again = evaluate("blackjack", model=model, precision=0.03, concurrency=3, report=False)
    assert (again.summary["regret"], again.summary["model_calls"]) == (run.summary["regret"], 0)


def test_a_precision_that_is_not_reached_is_said():
    run = evaluate("blackjack", agent="random", precision=0.001, hands=130, report=False)
    assert run.summary["hands"] == 130
    assert "still wider than ±0.001" in run.summary["warnings"][0]


def test_each_row_of_a_table_stops_by_itself():
    optimal, random = agentpro.table("blackjack", methods="optimal,random", precision=0.06, report=False)
    assert optimal.summary["hands"] == 100 < random.summary["hands"] < 900


def test_versus_stops_at_a_verdict_and_otherwise_at_the_rivals_last_hand(cli):
    evaluate("blackjack", agent="rule", hands=300, out="rule", report=False)
    worse = json.loads(cli("play blackjack --agent random --versus rule --no-report --json").out)
    assert (worse["hands"], worse["versus"]["verdict"]) == (100, "worse")
    same = cli("play blackjack --agent rule --versus rule --no-report")
    assert "Over 300 hands" in same.out
    assert "Against rule: cannot tell yet" in same.out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--seed 1", "differ in seed"), ("--agent rule --out rule", "itself"), ("--precision 0", "precision")],
)
def test_a_rival_that_cannot_be_compared_is_refused_before_any_hand(flags, cause, cli):
    evaluate("blackjack", agent="rule", hands=3, out="rule", report=False)
    assert cause in refusal(cli(f"play blackjack --agent random --versus rule {flags}"))
    assert not Path("save").exists()


def test_a_dry_run_allows_for_stopping_at_the_first_look():
    model = ScriptedModel(fill, greedy=False)
    calls = evaluate("blackjack", model=model, precision=1, hands=2000, dry_run=True).total["calls"]
    assert calls["low"] <= 100 < 2000 <= calls["high"]


def test_a_sequential_comparison_is_wider_by_the_sequences_factor():
    runs = [evaluate("blackjack", agent=agent, hands=500, report=False) for agent in ("rule", "random")]
    [once], [anytime] = agentpro.compare(*runs), agentpro.compare(*runs, sequential=True)
    assert half_width(anytime["difference"]) / half_width(once["difference"]) == pytest.approx(1.55, abs=0.01)


def test_stopping_early_keeps_the_error_rate_that_looking_with_plain_intervals_breaks(monkeypatch):
    values = np.random.default_rng(0).normal(size=5000)
    assert stopped_coverage(values, "payoff", 1, 200, runs=300) > 0.92
    assert sequential_false_alarms(values, 1, 2000, runs=200) <= 0.05
    monkeypatch.setattr(stats, "anytime_level", lambda _: 0.95)
    assert sequential_false_alarms(values, 1, 2000, runs=200) > 0.12
