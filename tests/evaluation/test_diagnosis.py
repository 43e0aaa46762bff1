import re
from pathlib import Path

import pytest
from helpers import ROOT, fill, total

from agentpro import AgentProError, Field, ScriptedModel, learn, run_experiment
from agentpro.report import words

RIGHT, WRONG = "When your total is 25 or less, hit.", "When your total is 4 or less, hit."


def player(obeys=True):
    def play(request):
        if request.purpose == "reflect" or "Your total" not in request.prompt:
            return fill(request)
        limit = re.search(r"total is (\d+) or less, hit", request.prompt) if obeys else None
        return fill(request, Action="hit" if total(request) <= int(limit[1] if limit else 16) else "stand")

    return ScriptedModel(play, greedy=True)


def learner(tries, keeps, shows=lambda hand: True):
    async def planted(lab, policy):
        hands = await lab.play(policy, range(30))
        await lab.reflect("Reflect.", [lab.record(hand) for hand in hands if shows(hand)], [Field("Note")])
        for advice in tries:
            await lab.play(policy.changed(instructions=advice), range(30))
        if keeps:
            yield policy.changed(instructions=keeps)

    return planted


def diagnose(method, model=None, game="blackjack-31-24", **options):
    options = {"hands": 40, "report": False, "ceiling": True} | options
    run = learn(game, method=method, model=model or player(), **options)
    return run.summary["learning"], words.diagnosis(run.summary)


def stood_on_a_hard_26(hand):
    last = hand.decisions[-1].features
    return last["total"] == 26 and not last["soft"]


@pytest.mark.parametrize(
    ("step", "method", "obeys"),
    [
        ("following", learner([RIGHT], RIGHT), False),
        ("evidence", learner([WRONG], None, shows=stood_on_a_hard_26), True),
        ("writing", learner([WRONG], None), True),
        ("selection", learner([RIGHT, WRONG], None), True),
    ],
)
def test_each_planted_stall_is_named(step, method, obeys):
    _, lines = diagnose(method, player(obeys))
    assert lines["Stalled at"].startswith(step)


def test_a_learner_that_is_right_scores_near_all_and_the_placebo_none():
    learning, lines = diagnose(learner([WRONG, RIGHT], RIGHT), seeds=[1, 2])
    assert learning["share_learned"]["low"] > 0.9
    assert lines["Policies tried"] == "4, of which 2 beat their parent"
    assert lines["Policies kept"] == "2 better, 0 worse"
    assert "Stalled at" not in lines
    assert diagnose("placebo")[0]["share_learned"]["mean"] == 0


def test_near_the_optimum_there_is_nothing_to_learn():
    _, lines = diagnose("placebo", game="blackjack", hands=200)
    assert lines["Share learned"] == "there was nothing to learn"
    assert "Stalled at" not in lines


def test_the_ceiling_is_refused_where_no_advice_is_known():
    with pytest.raises(AgentProError, match="Leave out --ceiling"):
        diagnose("placebo", game="leduc-holdem")


def test_the_benchmark_gives_the_share_learned_by_task():
    text = (ROOT / "train_examples" / "benchmark.toml").read_text(encoding="utf-8")
    Path("small.toml").write_text(
        text.partition("[[rows]]")[0] + '[[rows]]\nmethod = "history"', encoding="utf-8"
    )
    run_experiment("small.toml", model=player(), hands=4, seeds=[1], train_deals=4, out="b")
    header, _, row = Path("b/table.md").read_text(encoding="utf-8").splitlines()[:3]
    assert header.startswith("| Share learned | blackjack-31-24 | blackjack-31-24-hidden |")
    assert row.startswith("| History | 0% | 0% | 0% |")
    assert row.count("%") == 6
