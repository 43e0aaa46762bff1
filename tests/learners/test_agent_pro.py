import re
from functools import partial

import pytest
from acceptance import false_acceptances, true_acceptances
from helpers import KUHN, fill, prompts, stay_in, total

from agentpro import ScriptedModel, learn


def obedient(request):
    """Stands where its guideline says, and always hits without one."""
    limit = re.search(r"Strategy: stand from (\d+)", request.prompt)
    return fill(request, Action="stand" if limit and total(request) >= int(limit[1]) else "hit")


def search(reflect, **options):
    player, reflector = ScriptedModel(obedient, greedy=True), ScriptedModel(reflect, name="reflector")
    options = {
        "dev_deals": 600,
        "hands": 200,
        "report": False,
        "prompts": "brief",
    } | options
    return learn("blackjack", method="agent-pro", model=player, reflector=reflector, **options), reflector


def mixed_advice():
    """From no guideline: first "always stand", a dead end from which only harm is offered; then better."""
    reflections = []

    def reflect(request):
        current = re.search(r"(?s)current guideline.*?Strategy: stand from (\d+)", request.prompt)
        reflections.append(bool(current))
        return fill(request, Strategy=f"stand from {21 if current else 16 if any(reflections) else 4}")

    return reflect


def test_the_search_keeps_the_good_rejects_the_harmful_and_backtracks():
    run, _ = search(mixed_advice(), candidates=16, rewrites=1, dev_deals=300, depth=2)
    candidates = [event for event in run.events if event["kind"] == "candidate" and "gain" in event]
    judged = {(event["attempts"][-1]["reflection"]["Strategy"], event["verdict"]) for event in candidates}
    assert judged == {
        ("stand from 4", "accepted"),
        ("stand from 21", "dropped early"),
        ("stand from 16", "accepted"),
    }

    dead_end = next(event["node"] for event in candidates if event["verdict"] == "accepted")
    later = run.events[run.events.index({"kind": "backtrack", "node": dead_end}) + 1]
    assert (later["kind"], later["parent"]) == ("candidate", "root")
    assert run.policy.guideline.strategy == "stand from 16"
    assert run.summary["learning"]["comparison"]["verdict"] == "better"


def test_train_dev_and_test_deals_never_overlap():
    run, _ = search(mixed_advice(), depth=1, dev_deals=100)
    node = next(event["node"] for event in run.events if event["kind"] == "best")
    phases = "train-0", f"dev-{node}-candidate", "after"
    seeds = [{hand.seed for hand in run.hands(phase)} for phase in phases]
    assert len(set.union(*seeds)) == sum(map(len, seeds)) == 32 + 100 + 200


def test_a_revision_must_do_better_in_the_lost_hand():
    run, reflector = search(lambda request: fill(request, Strategy="stand from 22"), candidates=2, rewrites=3)
    assert [event["verdict"] for event in run.events if event["kind"] == "candidate"] == ["unverified"] * 2
    rewrites = [request for request in reflector.requests if request.form[0].label == "Strategy"]
    assert ["did no better" in request.prompt for request in rewrites] == [False, True, True] * 2
    for part in "Correctness", "Consistency", "Rationality", "Reasons", "Self-belief: note", "you lost":
        assert part in reflector.requests[0].prompt


def test_an_unusable_reflection_is_counted_and_never_stored():
    run, reflector = search(lambda request: "Strategy: stand from 16", candidates=2, rewrites=1, hands=1)
    assert run.summary["learning"]["unusable_reflections"] == len(reflector.requests) > 0
    assert run.policy.guideline is None


def test_the_checks_the_world_model_and_the_guideline_are_calls_of_their_own():
    def reflect(request):
        return fill(request, Strategy="stand from 22", Reasons="I drew once too often")

    run, reflector = search(reflect, prompts="full", candidates=1, rewrites=2, hands=1)
    checks, world_model, first, second = reflector.requests
    assert [field.label for field in checks.form] == ["Correctness", "Consistency", "Rationality", "Reasons"]
    assert [field.label for field in world_model.form] == ["Rules", "Opponents"]
    assert first.form[0].label == second.form[0].label == "Strategy"
    assert "Reasons: I drew once too often" in first.prompt
    assert ("did no better" in first.prompt, "did no better" in second.prompt) == (False, True)
    assert len(run.events[1]["attempts"][0]["reflection"]) == 9


def test_a_reflection_that_lacks_a_part_is_asked_for_it():
    def reflect(request):
        reply = fill(request, Strategy="stand from 16")
        return re.sub(r"Goal: .*", "", reply) if len(request.messages) == 2 else reply

    run, reflector = search(reflect, prompts="full", depth=1, dev_deals=100, hands=1)
    assert [field.label for field in reflector.requests[3].form] == ["Goal"]
    assert run.policy.guideline.goal
    assert run.summary["learning"]["unusable_reflections"] == 0


@pytest.mark.parametrize(("gate", "says"), [("redeal", True), ("paired", False)])
def test_a_run_says_when_its_gate_used_the_simulator(gate, says):
    run, _ = search(lambda request: fill(request, Strategy="stand from 16"), gate=gate, dev_deals=30, depth=1)
    learning = run.summary["learning"]
    assert ("re-deals" in learning.get("simulator", ""), learning["rollouts"] > 0) == (says, says)


def test_the_re_dealing_gate_takes_a_small_true_gain():
    assert sum(true_acceptances({"gate": "redeal"}, 4)) >= 3


@pytest.mark.parametrize("trials", [20, pytest.param(100, marks=pytest.mark.slow)])
def test_noise_is_seldom_accepted_by_default_and_often_by_the_papers_rule(trials):
    assert sum(false_acceptances({"dev_deals": 40}, trials)) < 0.1 * trials
    assert sum(false_acceptances({"dev_deals": 40, "accept": "any"}, trials)) > 0.3 * trials


def test_a_spent_budget_keeps_the_best_so_far_and_a_larger_one_goes_on():
    def steady(request):
        return fill(request, Strategy=f"stand from {16 if 'current guideline' in request.prompt else 4}")

    search_twice = partial(search, steady, depth=2, dev_deals=100, accept="any", hands=30)
    whole, _ = search_twice(out="whole")
    first = next(event["calls"] for event in whole.events if event["kind"] == "policy")
    part, _ = search_twice(max_calls=first + 20)
    assert (part.summary["total_calls"], part.policy.guideline.strategy) == (first + 20, "stand from 4")
    assert "--max-calls" in part.summary["learning"]["stopped"]
    rest, _ = search_twice()
    assert rest.policy == whole.policy != part.policy
    assert part.summary["model_calls"] + rest.summary["model_calls"] == whole.summary["model_calls"]


def test_the_reflector_sees_more_than_the_seat_only_on_request():
    for wanted in False, True:
        options = {"reveal": wanted, "candidates": 1, "dev_deals": 1, "accept": "any", "depth": 1, "hands": 1}
        learn(
            "limit-holdem",
            method="agent-pro",
            model=(model := ScriptedModel(stay_in)),
            train_deals=6,
            **options,
        )
        assert any("With every card shown" in prompt for prompt in prompts(model, "reflect")) == wanted


@pytest.mark.parametrize("method", ["agent-pro", "reflexion", "erl"])
def test_a_plugged_in_game_can_be_learned(method):
    own = {"depth": 1, "candidates": 1} if method == "agent-pro" else {}
    run = learn(KUHN, method=method, model=ScriptedModel(fill), train_deals=8, hands=60, **own)
    assert run.policy.game == "kuhn-poker"
    assert run.summary["learning"]["reflections"] > 0
    assert run.summary["learning"]["comparison"]["deals"] == 30
