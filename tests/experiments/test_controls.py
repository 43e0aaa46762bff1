"""What follows learning: its controls, other tables, curves over hands, and exact regret."""

import pytest
from helpers import fill, stay_in

from agentpro import Lesson, ScriptedModel, evaluate, learn
from agentpro.experiments.phases import roles_of
from agentpro.report import words
from agentpro.report.terminal import show_run
from agentpro.storage.store import reading

LEDUC = {"opponents": "calls-too-much", "report": False}


def rules(policy, *lines):
    lessons = [
        Lesson(trigger=trigger, action=action, reason="r", author="mined") for trigger, action in lines
    ]
    return policy.changed(lessons=tuple(lessons))


async def with_controls(lab, policy):
    await lab.play(policy, range(5), phase="playbook-of-mine")
    lab.controls["tally"] = rules(policy, (f"total <= {14 + lab.seed % 2}", "hit"))
    lab.controls["first_playbook"] = rules(policy, ("total <= 20", "hit"))
    yield rules(policy, ("total <= 15", "hit"), ("total >= 16", "stand"))


async def in_two_steps(lab, policy):
    for step in 1, 2:
        await lab.play(policy, range(10 * step, 10 * step + 10))
        yield policy.changed(instructions=f"Step {step} of seed {lab.seed}.")


@pytest.mark.parametrize("seeds", [None, [1, 2]])
def test_each_control_is_tested_with_no_model_on_the_test_deals(seeds, capsys):
    run = learn("blackjack", method=with_controls, model=ScriptedModel(fill), hands=60, seeds=seeds)
    learning, one = run.summary["learning"], (run.repeats or [run])[0]
    assert (learning["hands"], learning["rollouts"]) == (5 * len(seeds or [0]), 0)
    for name, control in learning["controls"].items():
        hands = list(one.hands(one.summary["learning"]["controls"][name]["phase"]))
        assert [hand.seed for hand in hands] == [hand.seed for hand in one.hands()]
        assert not any(decision.calls for hand in hands for decision in hand.decisions)
        gap = control["results"]["regret"]["mean"] - run.summary["regret"]["mean"]
        assert control["comparison"]["difference"]["mean"] == pytest.approx(gap)
    assert learning["controls"]["first_playbook"]["comparison"]["verdict"] == "better"
    show_run(run)
    shown = capsys.readouterr().out
    assert "What the model added to the tally: " in shown
    assert "What it learned, apart from what it knew: +" in shown


def test_a_phases_role_is_stored_and_not_guessed_from_its_name():
    options = {"method": with_controls, "model": ScriptedModel(fill), "hands": 2, "ceiling": True}
    with reading(learn("blackjack", **options).folder) as store:
        roles = roles_of(store)
    assert (roles["playbook-of-mine"], roles["playbook"], roles["ceiling"]) == (
        "training",
        "control",
        "ceiling",
    )


def test_each_table_of_test_opponents_is_played_and_pooled():
    options = {"method": in_two_steps, "model": ScriptedModel(stay_in), "hands": 30, "seeds": [1, 2], **LEDUC}
    run = learn("leduc-holdem", test_opponents="always-raise,folds-too-much", **options)
    transfers = run.summary["learning"]["transfers"]
    assert [transfer["opponents"] for transfer in transfers] == [["always-raise"], ["folds-too-much"]]
    for number, transfer in enumerate(transfers):
        by_seed = [seed.summary["learning"]["transfers"][number]["after"]["payoff"] for seed in run.repeats]
        assert transfer["after"]["payoff"]["mean"] == pytest.approx(sum(one["mean"] for one in by_seed) / 2)
        assert transfer["comparison"]["deals"] == 30
    assert "Against folds-too-much, never met in learning" in words.facts(run.summary)


def test_a_curve_runs_over_hands_where_they_are_the_budget():
    options = {"method": in_two_steps, "model": ScriptedModel(fill), "hands": 3, "report": False}
    run = learn("blackjack", learn_hands=100, curve=[9, 10], **options)
    phases = {point["hands"]: point["phase"] for point in run.summary["learning"]["curve"]}
    assert (phases[0], phases[9], phases[10][:10]) == ("before", "before", "checkpoint")
    assert list(words.curve(run.summary)) == [0, 9, 10, 20]


def test_a_deterministic_policy_gets_its_exact_regret_if_that_is_no_dearer_than_the_test():
    options = {"method": in_two_steps, "model": ScriptedModel(stay_in, greedy=True), "before": False, **LEDUC}
    assert "exact_regret" not in learn("leduc-holdem", hands=5, **options).summary
    summary = learn("leduc-holdem", hands=400, **options).summary
    assert summary["regret"] == pytest.approx(dict.fromkeys(["mean", "low", "high"], summary["exact_regret"]))
    sampled = evaluate("leduc-holdem", agent="always-call", hands=3000, **LEDUC).summary["regret"]
    assert sampled["low"] < summary["exact_regret"] < sampled["high"]
