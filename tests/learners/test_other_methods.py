import re
import threading

from helpers import fill, prompts, total

from agentpro import ScriptedModel, learn

GAME = "blackjack-27-20"


def obedient(request):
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


def test_ace_counts_marks_and_edits_its_playbook_one_point_at_a_time():
    additions = iter(["hit below 12", "hit below 22", "None.", "hit below 22"])

    def reflect(request):
        if request.form[0].label != "Add":
            return fill(request, Helpful="point 2", Harmful="1, 7")
        return fill(request, Add=next(additions), Remove="1" if "harmful 8" in request.prompt else "none")

    run, _, reflector = run_of("ace", reflect, train_deals=16)
    [point] = run.policy.points
    assert (point.number, point.text, point.helpful, point.harmful) == (2, "hit below 22", 8, 0)
    assert any("Points used: 1" in prompt for prompt in prompts(reflector, "reflect"))
    assert run.summary["learning"]["comparison"]["verdict"] == "better"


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
