"""One set of hands has one estimate, wherever it is shown, and no figure claims more than its hands do."""

import csv
import os
from pathlib import Path
from random import Random

import pytest
from helpers import SilentRandom, fill, stay_in, total

import agentpro
from agentpro import AgentProError, Bot, Decision, ScriptedModel, compare, evaluate, learn, tournament
from agentpro.core.results import all_scores
from agentpro.evaluation.estimates import estimate
from agentpro.evaluation.scores import Scores
from agentpro.report import words


def obedient(request):
    """Hits up to the limit that its policy names, and otherwise always."""
    limit = int(request.prompt.partition("Stand from ")[2][:2] or 30)
    return fill(request, Action="stand" if total(request) >= limit else "hit")


def teaching(*limits):
    """A learner whose policy depends on its seed, which it takes in turn."""
    taken = {}

    async def teach(lab, policy):
        await lab.play(policy, range(2))
        limit = taken.setdefault(lab.seed, limits[len(taken) % len(limits)])
        yield policy.changed(instructions=f"Stand from {limit}.")

    teach.fingerprint = repr(limits)
    return teach


def taught(*limits, **options):
    options = {"model": ScriptedModel(obedient), "hands": 40, "report": False, **options}
    return learn("blackjack", method=teaching(*limits), **options)


def test_a_pooled_verdict_against_a_rival_is_that_of_all_the_seeds():
    rival = evaluate("blackjack", agent="random", hands=100, report=False)
    run = taught(16, 21, 21, seeds=[1, 2, 3], versus=rival.folder, hands=100, before=False)
    assert run.repeats[0].summary["versus"]["verdict"] == "better"
    gap = rival.summary["regret"]["mean"] - run.summary["regret"]["mean"]
    assert run.summary["versus"]["difference"]["mean"] == pytest.approx(gap)
    assert run.summary["versus"]["verdict"] == "cannot tell yet"


def test_a_pool_of_one_seed_has_that_seeds_intervals():
    run = taught(16, seeds=[1])
    [seed] = run.repeats
    assert all_scores(run.summary) == all_scores(seed.summary)
    for figure in "share_learned", "comparison":
        assert run.summary["learning"][figure] == seed.summary["learning"][figure]


@pytest.mark.parametrize("limits", [(16,), (21,), (16, 21), (19, 20, 21), (20, 20, 21), (30,)])
def test_a_share_learned_agrees_with_its_verdict(limits):
    learning = taught(*limits, seeds=list(range(len(limits)))).summary["learning"]
    share = learning["share_learned"]
    assert share["low"] < share["mean"] <= share["high"]
    assert (share["low"] > 0) == (learning["comparison"]["verdict"] == "better")


def test_a_tournament_allows_for_rare_hands_as_the_pairs_own_run_does():
    result = tournament("limit-holdem", "always-fold,dqn", hands=60, report=False)
    assert result.pairs[0].margin == pytest.approx(result.runs[0].summary["adjusted_payoff"])
    assert result.pairs[0].winner is None
    assert [(one.best_rank, one.worst_rank) for one in result.standings] == [(1, 2)] * 2


def test_a_run_that_shows_no_mistake_does_not_rule_one_out():
    regret = evaluate("blackjack", agent="dqn", seed=10, report=False).summary["regret"]
    assert regret["mean"] == regret["low"] == 0
    assert regret["high"] == pytest.approx(0.03, abs=0.001)


def test_a_score_that_never_varies_has_an_interval_of_some_width():
    run = evaluate("blackjack", agent="rule", scorer=lambda hand: {"one": 1}, hands=30, report=False)
    assert run.summary["scores"]["one"]["low"] < 1 < run.summary["scores"]["one"]["high"]


class Pretender(Bot):
    name = "pretender"

    def strategy(self, observation):
        return {"call" if "call" in observation.legal else "check": 1.0}

    async def act(self, observation, earlier, seed):
        return Decision("fold")


def test_a_bot_must_play_by_its_strategy():
    with pytest.raises(AgentProError, match="pretender played fold, to which its `strategy` gives no chance"):
        evaluate("limit-holdem", agent="always-raise", opponents=[Pretender()], hands=4)


def test_agents_that_play_alike_are_compared_by_the_score_that_pairing_makes_most_precise():
    runs = [evaluate("limit-holdem", agent=one, hands=40, report=False) for one in ("random", SilentRandom())]
    [found] = compare(*runs)
    assert (found["metric"], found["difference"]["mean"]) == ("payoff", 0)


class Moody(Bot):
    name = "moody"

    def strategy(self, observation):
        wanted = os.environ["MOOD"]
        return {wanted if wanted in observation.legal else observation.legal[0]: 1.0}


def test_runs_whose_opponent_changed_unseen_are_not_compared(monkeypatch):
    def run(mood, agent="rule"):
        monkeypatch.setenv("MOOD", mood)
        options = {"opponents": [Moody()], "hands": 10, "adjust": False, "report": False}
        return evaluate("limit-holdem", agent=agent, out=mood + agent, **options)

    with pytest.raises(AgentProError, match="opponents bear one name, but are not the same"):
        compare(run("raise"), run("fold"))
    assert compare(run("raise"), run("raise", "random"))[0]["deals"] == 10


def test_a_run_that_made_no_call_is_not_started_whatever_hands_needed_none():
    options = {"opponents": "always-fold", "seat": 1, "before": True, "max_calls": 0, "baseline": False}
    model = ScriptedModel(stay_in)
    made = agentpro.table("leduc-holdem", models=[model], methods=[teaching(1)], report=False, **options)
    assert made[0].summary["hands"] > 0
    assert made[0].summary["state"] == "not started"
    assert "share_learned" not in made[0].summary["learning"]
    assert {str(cell).partition(" [")[0] for _, cell in made.tables[0].printed()} == {"not started"}


@pytest.mark.parametrize("spare_calls", [3, 50])
def test_a_seed_that_was_cut_short_is_named_and_does_not_shorten_the_others(spare_calls):
    whole = taught(14, 15, 16, seeds=[1, 2], out="two")
    run = taught(14, 15, 16, seeds=[1, 2, 3], max_calls=whole.summary["total_calls"] + spare_calls)
    assert [seed["state"] for seed in run.summary["seeds"]] == ["finished", "finished", "partial"]
    assert (run.summary["state"], run.summary["regret"]) == ("partial", whole.summary["regret"])
    assert run.summary["total_calls"] == whole.summary["total_calls"] + spare_calls
    assert "40 unseen hands for each of 2 seeds" in words.headline(run.summary)
    assert f"seed-3 (partial, {run.summary['seeds'][2]['hands']} test hands)" in run.summary["warnings"][-1]


def test_a_simulator_that_played_nothing_is_not_said_to_have_been_used():
    async def boastful(lab, policy):
        lab.simulator_use = "to judge candidates"
        yield policy

    run = learn("blackjack", method=boastful, model=ScriptedModel(fill), hands=1, report=False)
    assert "simulator" not in run.summary["learning"]


def drawn_options(random):
    """A run of some shape: any game, seeds, rotation or matches, and perhaps too small a budget."""
    game, opponents = random.choice(
        [("blackjack", None), ("leduc-holdem", "random"), ("limit-holdem", "rule")]
    )
    options = {"opponents": opponents, "hands": 64, "adjust": False, "seed": random.randrange(100)}
    options |= random.choice(
        [{}, {"rotation": "seats"}, {"match": 2, "control": False}] if opponents else [{}]
    )
    options |= random.choice([{}, {"seeds": [1]}, {"seeds": [1, 2]}, {"seeds": [1, 2, 3]}])
    return game, options | random.choice([{}, {"max_calls": random.randrange(100, 300)}])


@pytest.mark.parametrize("seed", range(8))
def test_the_summary_compare_the_tables_and_the_page_give_one_estimate(seed):
    game, options = drawn_options(Random(seed))
    methods = ["random", teaching(12, 15, 19)]
    made = agentpro.table(
        game, models=[ScriptedModel(fill)], methods=methods, baseline=False, out="t", **options
    )
    page = Path("t/report.html").read_text(encoding="utf-8")
    records = list(csv.DictReader(Path("t/table.csv").read_text(encoding="utf-8").splitlines()))
    cells = dict(made.tables[0].rows)
    for run, cell in zip(made, [cells["random"], cells["teach"]], strict=True):
        assert cell.estimate == all_scores(run.summary)[cell.score]
        for one in [run, *run.repeats]:
            for score, stored in all_scores(one.summary).items():
                assert estimate(Scores.of_run(one, ""), score) == pytest.approx(stored)
                assert stored["low"] is None or stored["low"] < stored["high"]
                assert words.figure(stored, score) in page or words.interval(stored, score) in page
        for one in run.repeats or [run]:
            [record] = [record for record in records if record["run"].endswith(one.name)]
            assert float(record["payoff_mean"]) == one.summary["payoff"]["mean"]
    if made[0].summary["deals"] == made[1].summary["deals"]:
        gap = made[0].summary["payoff"]["mean"] - made[1].summary["payoff"]["mean"]
        assert compare(*made, score="payoff")[0]["difference"]["mean"] == pytest.approx(gap)


@pytest.mark.parametrize("seed", range(3))
def test_a_tournaments_margin_is_the_estimate_of_its_pairs_run(seed):
    random = Random(seed)
    options = {"hands": 120, "adjust": False, "report": False, **random.choice([{}, {"match": 2}])}
    result = tournament(
        ["leduc-holdem", "limit-holdem"][seed % 2], "always-call,random", seed=seed, **options
    )
    assert result.pairs[0].margin == pytest.approx(result.runs[0].summary["payoff"])
