"""Every pair on the same deals, and the ranking."""

import json
import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import KUHN, fill, prompts, refusal

from agentpro import AgentProError, Policy, ScriptedModel, evaluate, resume, tournament
from agentpro.evaluation.standings import cross_table, rank


def hold(agents, game="limit-holdem", **options):
    return tournament(game, agents, **{"hands": 8, "adjust": False, "report": False, **options})


@pytest.mark.draws
def test_the_command_ranks_and_writes_its_files(cli):
    result = cli(
        "tournament limit-holdem --hands 200 --no-adjust --no-report --json --agents",
        " Always_Fold, rule,best=always-raise",
    )
    found = json.loads(result.out)
    assert found["ranking"] == ["rule", "always-fold", "best"]
    assert (found["standings"][0]["best_rank"], found["standings"][0]["worst_rank"]) == (1, 1)
    assert found["level"] == pytest.approx(1 - 0.05 / 3)
    folder = Path("save/tournament-limit-holdem")
    assert json.loads((folder / "tournament.json").read_text()) == found
    assert "**+0.75 (+0.34 to +1.16)**" in (folder / "tournament.md").read_text()
    assert (folder / "ranking.png").is_file()


def test_a_pair_gets_what_play_gives_it_and_all_meet_the_same_deals():
    result = hold("rule,random,always-call")
    alone = evaluate(
        "limit-holdem", agent="random", opponents="rule", rotation="seats", hands=8, report=False
    )
    assert (result.pairs[0].first, result.pairs[0].second) == ("rule", "random")
    assert result.pairs[0].margin["mean"] == pytest.approx(-alone.summary["payoff"]["mean"])
    assert len({tuple(hand.seed for hand in run.hands()) for run in result.runs}) == 1


def test_adding_an_entrant_plays_only_the_new_pairs():
    first = hold("vanilla,rule", model=ScriptedModel(fill))
    second = hold("always-call,rule,renamed=vanilla", model=ScriptedModel(fill))
    sent = {run.folder: run.summary["model_calls"] for run in second.runs}
    assert sent.pop(first.runs[0].folder) == 0
    assert second.as_json()["model_calls"] == sum(sent.values()) > 0
    assert len(list(Path("save").rglob("run.db"))) == 3


@pytest.mark.parametrize("other", ["always-call", "vanilla"], ids=["as the opponent", "as the agent"])
def test_an_entrant_plays_by_its_policy_on_either_side(other):
    Policy(game="limit-holdem", instructions="Be brave.").save("brave.json")
    model = ScriptedModel(fill)
    hold(["cot+brave.json", other], model=model)
    assert {("Be brave." in prompt) == ("Thought:" in prompt) for prompt in prompts(model)} == {True}
    assert any("Be brave." in prompt for prompt in prompts(model))


def test_a_copied_folder_resumes_under_one_budget():
    Policy(game="limit-holdem", lessons=[{"trigger": "always", "action": "call"}]).save("calls.json")
    first = hold("playbook@calls.json,rule,random", out="here")
    shutil.move("here", "there")
    Path("calls.json").unlink()
    longer = resume("there", hands=12)
    assert sorted(longer.ranking) == sorted(first.ranking)
    assert [run.name for run in longer.runs] == [run.name for run in first.runs]
    assert [pair.deals for pair in longer.pairs] == [6, 6, 6]


def test_a_spent_budget_gives_no_ranking():
    result = hold("vanilla,radical,rule", model=ScriptedModel(fill), max_calls=5)
    assert (result.ranking, result.as_json()["total_calls"]) == ([], 5)
    assert "There is no ranking" in str(result)


def test_the_dry_run_leaves_nothing():
    assert len(hold("vanilla,rule,random", model=ScriptedModel(fill), dry_run=True).rows) == 3
    assert not Path("save").exists()


def test_with_more_seats_each_entrant_sits_among_the_other():
    result = hold("rule,always-fold", seats=3, hands=6)
    assert [run.summary["opponents"] for run in result.runs] == [["rule"] * 2, ["always-fold"] * 2]
    folder, rule = (run.summary["payoff"]["mean"] for run in result.runs)
    assert result.pairs[0].margin["mean"] == pytest.approx((rule - folder) / 2)


def test_in_matches_both_sides_remember():
    model = ScriptedModel(fill)
    result = hold("vanilla,cot", KUHN, model=model, match=3, hands=6)
    assert result.pairs[0].deals == 1
    assert {"Thought:" in prompt for prompt in prompts(model) if "hands of a match" in prompt} == {
        True,
        False,
    }


def test_equal_entrants_are_seldom_told_apart():
    names, generator = list("abcde"), np.random.default_rng(0)
    wins = ranks = 0
    for _ in range(200):
        margins = {pair: dict(enumerate(generator.normal(size=40))) for pair in combinations(names, 2)}
        wins += any(pair.winner for pair in cross_table(margins, 1))
        ranks += any((one.best_rank, one.worst_rank) != (1, 5) for one in rank(names, margins, 1))
    assert 0 < wins <= 16
    assert 0 < ranks <= 16


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("limit-holdem --agents rule", "from 2 to 45"),
        ("limit-holdem --agents rule,RULE", "Two entrants are called rule"),
        ("limit-holdem --agents rule,nobody", "Unknown agent"),
        ("limit-holdem --agents rule,random --rotation none", "every seat"),
        ("blackjack --agents rule,random", "agentpro table"),
    ],
)
def test_a_bad_tournament_is_refused_before_any_work(cli, line, cause):
    assert cause in refusal(cli(f"tournament {line}"))
    assert not Path("save").exists()


def test_an_option_for_one_side_is_refused():
    with pytest.raises(AgentProError, match="hints"):
        hold("vanilla,cot", hints=True)


def test_a_dry_run_needs_no_key():
    plan = tournament("leduc-holdem", "random,cot@openai:m", hands=2, dry_run=True)
    assert plan.total["calls"]["likely"]
