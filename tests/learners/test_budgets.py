"""Methods are compared at equal budgets, and each part of Agent-Pro can be left out alone."""

import re
from collections import Counter

import pytest
from helpers import fill, phases, refusal

from agentpro import ScriptedModel, learn, run_experiment

QUICK = {"hands": 1, "before": False, "report": False}
METHODS = ["agent-pro", "reflexion", "erl", "ace", "gepa", "history", "grounded"]


def writes_rules(request):
    return fill(request, Playbook=f"When total < {12 + request.seed % 8}: hit")


@pytest.mark.parametrize("method", METHODS)
def test_a_budget_of_hands_is_used_and_never_passed(method):
    run = learn("blackjack", method=method, model=ScriptedModel(writes_rules), learn_hands=300, **QUICK)
    learning = run.summary["learning"]
    assert 270 <= learning["hands"] <= 300
    stored = [count for phase, count in phases(run).items() if not re.match("after|control|playbook$", phase)]
    assert 0.9 * learning["hands"] <= sum(stored) <= learning["hands"]  # GEPA plays some deals twice.


@pytest.mark.parametrize("method", METHODS)
def test_a_budget_of_calls_is_used_and_never_passed(method):
    options = {"reflect_on": "tally", "train_deals": 20, "rounds": 2} if method == "grounded" else {}
    calls = 30 if method == "grounded" else 400
    model = ScriptedModel(writes_rules)
    run = learn("blackjack", method=method, model=model, learn_calls=calls, **options, **QUICK)
    assert run.summary["learning"]["calls"] == calls


def test_agent_pro_fits_its_search_to_a_small_budget_in_holdem():
    def script(request):
        """It calls everything down until it is advised otherwise, and then folds, which loses less."""
        legal = request.form[-1].choices
        action = (
            "fold" if "Strategy: fold" in request.prompt else next(iter({"call", "check"} & {*legal}), "")
        )
        return fill(request, Action=action, Strategy="fold")

    options = {"opponents": "rule,rule,rule", "model": ScriptedModel(script), "learn_calls": 200, **QUICK}
    runs = [learn("limit-holdem", method="agent-pro", seed=seed, **options) for seed in range(4)]
    assert sum(bool(run.policy.guideline) for run in runs) >= 3  # So few dev deals can mislead.


def calls_by_step(**options):
    """The calls of a search whose first rewrite is verified and accepted, by what they were for."""

    def script(request):
        is_replay = "Strategy: stand" in request.prompt
        return fill(request, Strategy="stand", Action="stand" if is_replay else "hit")

    model = ScriptedModel(script)
    search = {"candidates": 1, "depth": 1, "rewrites": 1, "dev_deals": 30, "train_deals": 12, "seed": 1}
    run = learn("blackjack", method="agent-pro", model=model, **search, **options, **QUICK)
    steps = Counter(request.form[0].label for request in model.requests if request.purpose == "reflect")
    for phase in phases(run).keys() - {"after"}:
        steps[re.match("[a-z]+", phase)[0]] += sum(
            len(made.calls) for one in run.hands(phase) for made in one.decisions
        )
    return steps, any(request.form[0].label == "Self-belief" for request in model.requests)


@pytest.mark.parametrize(
    ("part", "removed"),
    [
        ("beliefs", None),
        ("checks", "Correctness"),
        ("world-model", "Rules"),
        ("verification", "verify"),
        ("gate", "dev"),
    ],
)
def test_an_ablation_removes_its_own_calls_and_no_others(part, removed):
    (whole, _), (ablated, believes) = calls_by_step(), calls_by_step(without=part)
    assert whole.keys() == {"train", "Correctness", "Rules", "Strategy", "verify", "dev"}
    assert ablated == {step: calls for step, calls in whole.items() if step != removed}
    assert believes == (part != "beliefs")


def test_without_the_search_a_node_has_one_candidate():
    def siblings(**options):
        search = {"candidates": 3, "depth": 1, "rewrites": 1, "train_deals": 12}
        model = ScriptedModel(lambda request: fill(request, Action="hit"))
        learn("blackjack", method="agent-pro", model=model, **search, **options, **QUICK)
        return Counter(request.form[0].label for request in model.requests if request.purpose == "reflect")

    assert siblings() == {"Correctness": 3, "Rules": 3, "Strategy": 3}
    assert siblings(without=" Search ") == {"Correctness": 1, "Rules": 1, "Strategy": 1}


def test_no_belief_is_obeyed_by_learn():
    assert not calls_by_step(belief=False)[1]


def test_a_dry_run_refuses_too_few_dev_deals_and_an_unknown_part(cli):
    assert "--dev-deals 30" in refusal(cli("learn blackjack --dev-deals 20 --dry-run"))
    assert "world-model" in refusal(cli("learn blackjack --without world --dry-run"))


def test_the_rows_of_an_experiment_share_a_style_and_evidence_unless_their_names_say_otherwise(tmp_path):
    rows = [
        "method = 'agent-pro'",
        "method = 'erl'",
        "method = 'erl'\nreflect_on = 'tally'",
        "method = 'tally'",
    ]
    rows += ["method = 'ace'\nagent = 'cot'", "name = 'Mine'\nmethod = 'history'\nreflect_on = 'redeals'"]
    file = tmp_path / "rows.toml"
    file.write_text(
        "\n[[rows]]\n".join(["game = 'blackjack'\nhands = 1\nlearn_hands = 20", *rows]), encoding="utf-8"
    )
    table = run_experiment(file, model=ScriptedModel(fill), report=False)
    assert [run.settings["agent"] for run in table][:6] == [
        "belief",
        "belief",
        "belief",
        "random",
        "cot",
        "belief",
    ]
    names = re.findall(r"(?m)^\| (.+?)[ *†‡§¶]*\|", str(table))
    assert {"Agent-Pro", "ERL", "ERL + tally", "Tally alone", "ACE, agent cot", "Mine + re-deals"} <= set(
        names
    )
