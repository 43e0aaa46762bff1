import re
import shutil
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
    placebo, lines = diagnose("placebo")
    assert placebo["share_learned"]["mean"] == 0
    assert lines["Stalled at"].startswith("writing")  # It is meant to see no evidence.


def test_a_budget_that_ends_before_a_policy_is_tried_is_no_stall():
    learning, lines = diagnose("agent-pro", learn_calls=5)
    assert learning["stopped"]
    assert "Stalled at" not in lines


def test_near_the_optimum_there_is_nothing_to_learn():
    _, lines = diagnose("placebo", game="blackjack", hands=200)
    assert lines["Share learned"] == "there was nothing to learn"
    assert "Stalled at" not in lines


def test_the_ceiling_is_refused_where_no_advice_is_known():
    with pytest.raises(AgentProError, match="Leave out --ceiling"):
        diagnose("placebo", game="leduc-holdem")


GAMES = """
score = "regret"
hands = 30
before = true
train_deals = 2
[[games]]
game = "blackjack-31-24-hidden"
[[games]]
name = "Rule changes"
game = "blackjack-26-17-hidden"
after = " Blackjack-31-24-hidden"
[[games]]
game = "blackjack"
[[rows]]
method = "mine.py:stubborn"
[[rows]]
method = "placebo"
"""
STUBBORN = f"""
async def stubborn(lab, policy):
    yield policy.changed(instructions=policy.instructions or "{RIGHT}")
"""


@pytest.mark.draws
@pytest.mark.slow
def test_an_experiment_at_several_games_gives_shares_stalls_and_curves():
    Path("games.toml").write_text(GAMES, encoding="utf-8")
    Path("mine.py").write_text(STUBBORN, encoding="utf-8")
    first, _, changed, *_ = run_experiment("games.toml", model=player(), out="b")

    habit, stale = (run.summary["learning"]["before"]["actions"]["hit"] for run in (first, changed))
    assert stale > 2 * habit
    assert changed.summary["learning"]["unchanged"]

    markdown = Path("b/table.md").read_text(encoding="utf-8")
    assert "| Method | blackjack-31-24-hidden | Rule changes | blackjack | Mean |" in markdown
    assert re.search(r"\| stubborn \| 100% .* \| unchanged \| nothing to learn \| 50% ", markdown)
    diagnostics = Path("b/diagnostics.md").read_text(encoding="utf-8")
    assert re.search(r"\| Rule changes, Placebo.* \| 0, of which 0 held a real mistake \|", diagnostics)
    assert "nothing to learn" in Path("b/table.tex").read_text(encoding="utf-8")
    assert "steps_better_kept" in Path("b/table.csv").read_text(encoding="utf-8")
    assert Path("b/curve.png").exists()
    assert Path("b/table.pdf").exists() == bool(shutil.which("pdflatex"))
    assert diagnostics.count("Protocol: default") == 1


def test_a_game_can_only_come_after_an_earlier_one():
    Path("games.toml").write_text('[[games]]\ngame = "blackjack"\nafter = "uno"', encoding="utf-8")
    with pytest.raises(AgentProError, match="earlier game"):
        run_experiment("games.toml", model=player())


def test_a_better_policy_that_leaves_half_of_the_regret_still_names_a_stall():
    steps = {"hands": 9, "mistaken": 9, "proposed": 2, "better": 1, "better_kept": 1, "worse_kept": 0}
    learning = {"before": {}, "steps": steps, "share_learned": {"mean": 0.49, "low": 0.4, "high": 0.6}}
    assert words.diagnosis({"learning": learning})["Stalled at"].startswith("refining")


def test_the_shipped_benchmark_is_priced():
    text = (ROOT / "train_examples" / "benchmark.toml").read_text(encoding="utf-8")
    Path("small.toml").write_text(text.partition('[[rows]]\nmethod = "reflexion"')[0], encoding="utf-8")
    plan = run_experiment("small.toml", model=player(), seeds=[1], hands=4, dry_run=True)
    assert "rule-changes/agent-pro-reflect-on-tally" in str(plan)


def test_a_ceiling_can_be_added_to_a_row_that_has_run():
    def run(more):
        text = f'game = "blackjack-31-24"\nhands = 30\n[[rows]]\nmethod = "placebo"\n{more}'
        Path("row.toml").write_text(text, encoding="utf-8")
        return run_experiment("row.toml", model=player(), report=False)[0]

    first, second = run(""), run("ceiling = true")
    assert first.folder == second.folder
    assert "ceiling" in second.summary["learning"]
