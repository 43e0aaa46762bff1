"""Verdicts on different deals, and on several learning seeds."""

import re

import numpy as np
import pytest
from calibration import as_scores, pooled_coverage, population
from helpers import fill, total

from agentpro import AgentProError, ScriptedModel, compare, evaluate, learn
from agentpro.evaluation.estimates import verdict


@pytest.mark.parametrize("short", [30, 100])
def test_a_short_run_is_seldom_told_from_a_long_one_of_the_same_agent(short):
    hands, random = population("blackjack", "rule", "", 2000), np.random.default_rng(0)

    def sample(size):
        rows = hands[random.integers(len(hands), size=size)]
        rows[:, 0] = np.arange(size)
        return as_scores(rows)

    verdicts = [verdict(sample(short), sample(5000), paired=False)["verdict"] for _ in range(400)]
    assert verdicts.count("cannot tell yet") > 0.93 * 400


def test_runs_with_and_without_rotation_are_not_compared():
    runs = [evaluate("leduc-holdem", agent="random", rotation=kind, hands=4) for kind in ("none", "seats")]
    with pytest.raises(AgentProError, match="rotation"):
        compare(*runs, unpaired=True)


def test_a_run_of_fallbacks_gets_no_verdict():
    mute = evaluate("blackjack", model=ScriptedModel("no idea"), hands=200, report=False)
    [found] = compare(mute, evaluate("blackjack", agent="optimal", hands=200, report=False))
    assert found["difference"]["high"] < 0
    assert (found["verdict"], "fallbacks" in found["problem"]) == ("cannot tell yet", True)


@pytest.mark.parametrize("seed_spread", [0, 0.1, 1])
def test_a_pooled_interval_covers_the_mean_over_seeds(seed_spread):
    assert pooled_coverage(seed_spread, seeds=3, deals=100, runs=1000) > 0.935


def test_seeds_repeat_the_learning_and_share_the_test():
    async def guess(lab, policy):
        yield policy.changed(instructions=f"Stand from {12 + lab.seed % 9}.")

    def obedient(request):
        limit = re.search(r"Stand from (\d+)", request.prompt)
        return fill(request, Action="stand" if limit and total(request) >= int(limit[1]) else "hit")

    options = {"method": guess, "model": ScriptedModel(obedient, greedy=True), "hands": 100, "report": False}
    run = learn("blackjack", seeds="1, 2,3", **options)
    assert len({repeat.policy.instructions for repeat in run.repeats}) > 1
    assert len({tuple(hand.seed for hand in repeat.hands()) for repeat in run.repeats}) == 1

    pooled, regrets = run.summary["regret"], [repeat.summary["regret"] for repeat in run.repeats]
    assert pooled["mean"] == pytest.approx(np.mean([regret["mean"] for regret in regrets]))
    assert pooled["high"] - pooled["low"] > min(regret["high"] - regret["low"] for regret in regrets)
    more = learn("blackjack", seeds=[1, 2, 3, 4], **options)
    *earlier, added = (repeat.summary for repeat in more.repeats)
    assert ([summary["model_calls"] for summary in earlier], added["hands"]) == ([0, 0, 0], 100)
