import re
import threading

from helpers import fill, phases, prompts, total

from agentpro import ScriptedModel, learn

GAME = "blackjack-27-20"


def obedient(request):
    if request.purpose == "rank":
        return "Selected: 1, 2"
    limits = re.findall(r"hit below (\d+)", request.messages[-1]["content"])
    action = "hit" if total(request) < int(limits[-1] if limits else 17) else "stand"
    return fill(request, Action=action, **{"Points used": "1"})


def run_of(method, reflect=fill, **options):
    player, reflector = ScriptedModel(obedient, greedy=True), ScriptedModel(reflect, name="reflector")
    options = {"model": player, "reflector": reflector, "hands": 60, "report": False} | options
    return learn(GAME, method=method, **options), player, reflector


def test_history_shows_the_latest_hands_that_fit_and_never_reflects():
    run, player, reflector = run_of("history", train_deals=40, context_tokens=2048, hands=1)
    shown = [memory.sources[0] for memory in run.policy.summaries]
    assert 1 < len(shown) < 40
    assert shown == [f"history/{deal}" for deal in range(40 - len(shown), 40)]
    assert all(memory.text in prompts(player)[-1] for memory in run.policy.summaries)
    assert not reflector.requests


def test_ace_marks_only_the_points_that_were_used_and_retries_a_lost_deal():
    additions = iter(["hit below 12\nhit below 22"])

    def reflect(request):
        if request.form[0].label != "Add":
            return fill(request, Helpful="points 1 and 2", Harmful="7")
        return fill(request, Add=next(additions, "none"))

    run, _, reflector = run_of("ace", reflect, train_deals=16)
    reviews = [request.prompt for request in reflector.requests if request.form[0].label == "Helpful"]
    used, unused = run.policy.points
    assert (used.helpful, used.harmful, unused.helpful) == (len(reviews), 0, 0)
    assert all("Point 1 (" in prompt and "Point 2 (" not in prompt for prompt in reviews)
    assert sum(request.form[0].label == "Add" for request in reflector.requests) == 16
    lost = {hand.deal for hand in run.hands("playbook-training") if hand.result == "lost"}
    assert {hand.deal for hand in run.hands("playbook-retry-1")} == lost
    assert max(phases(run), key=lambda phase: ("retry" in phase, phase)) == "playbook-retry-3"
    assert run.summary["learning"]["comparison"]["verdict"] == "better"


def test_ace_tests_the_playbook_that_did_best_on_validation():
    additions = iter(["hit below 22", *["none"] * 15, "hit below 5"])
    run, *_ = run_of(
        "ace", lambda request: fill(request, Add=request.form[0].label == "Add" and next(additions, "none"))
    )
    assert "dev-after-32" in phases(run)
    assert [point.text for point in run.policy.points] == ["hit below 22"]


def test_erl_shows_the_ranker_and_the_player_where_each_heuristic_came_from():
    _, player, _ = run_of("erl", train_deals=6, k=2, hands=1, before=False)
    for purpose in "rank", "act":
        prompt = prompts(player, purpose)[-1]
        assert re.search(r"From a hand that you (lost|did not lose), which began: .*Your total", prompt)


def test_gepa_keeps_the_best_child_and_resumes_after_a_spent_budget():
    def reflect(request):
        return fill(request, Instructions=f"hit below {5 if 'current instr' in request.prompt else 22}")

    threads = threading.active_count()
    whole, *_ = run_of("gepa", reflect, generations=4, out="whole")
    assert whole.policy.instructions == "hit below 22"
    assert whole.summary["learning"]["comparison"]["verdict"] == "better"

    part, *_ = run_of("gepa", reflect, generations=4, max_calls=50)
    assert (part.summary["total_calls"], part.policy.instructions) == (50, "")
    rest, *_ = run_of("gepa", reflect, generations=4)
    assert rest.policy == whole.policy
    assert rest.summary["total_calls"] == whole.summary["total_calls"]
    assert threading.active_count() <= threads + 1  # The last thread may not have unwound yet.
