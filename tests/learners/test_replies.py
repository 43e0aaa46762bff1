"""What learners keep of a reflection, and what a reflector is shown."""

from random import Random

import pytest
from helpers import fill

from agentpro import Field, Policy, ScriptedModel, learn
from agentpro.agents.parser import read_fields, read_numbers
from agentpro.core.policy import Guideline, Point
from agentpro.playbooks.wording import read_playbook

QUICK = {"hands": 1, "before": False, "report": False}
LEDUC = {"card": ["jack", "queen", "king"], "pair": [True], "to_call": [0], "pot": [3]}
MOVES = ["call", "raise", "fold", "check"]


def strategy_kept(text):
    def reply(request):
        lines = (text if part.label == "Strategy" else f"{part.label}: Some words." for part in request.form)
        return "\n".join(lines) if request.purpose == "reflect" else fill(request)

    guideline = learn("blackjack", method="placebo", model=ScriptedModel(reply), **QUICK).policy.guideline
    return guideline.strategy if guideline else ""


@pytest.mark.parametrize(
    "rules",
    [
        [
            f"When you hold a {card} and there is {price} to call, raise."
            for card in ("king", "queen")
            for price in ("nothing", "a bet")
        ],
        [
            f"When your total is {total}, do hit."
            for total in ("11 or less", "12 to 16", "17 to 20", "21 to 23")
        ],
        [f"When your total is {total}, hit." for total in range(4, 27)],
        [
            f"When you are in the second round and you face a raise and you hold a {card}, then call."
            for card in "JQKA2"
        ],
    ],
)
def test_rules_that_differ_in_a_word_are_no_loop(rules):
    assert strategy_kept("Strategy: " + "\n".join(rules)) == " ".join(rules)


@pytest.mark.parametrize("loop", ["Raise a king. " * 20, "Think. " + "fold or call or " * 9, "no " * 5])
def test_a_loop_is_refused(loop):
    assert strategy_kept(f"Strategy: {loop}") == ""


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("Strategy 1: Raise.\nStrategy 2: Call.\nStrategy 3: Fold.", "Raise. Call. Fold."),
        ("Strategy (early): Raise.\nStrategy (late): Call.", "(early) Raise. (late) Call."),
        ("Strategy: Raise.\nStrategy: Call.", "Raise. Call."),
        ("Strategy: Raise.\nRevised strategy: Call.", "Call."),
    ],
)
def test_every_part_of_a_repeated_label_is_kept(reply, kept):
    assert strategy_kept(reply) == kept


def test_a_recap_does_not_replace_the_action_that_stands_with_its_trigger():
    form = [Field("Analysis"), Field("Trigger"), Field("Action")]
    reply = "Analysis: A jack lost.\nTrigger: A jack.\nAction: fold\n\nWhat I did\nAction: call"
    assert read_fields(reply, form)["Action"].startswith("fold")
    assert (
        read_fields(f"{reply}\n\nAnalysis: No.\nTrigger: A king.\nAction: raise", form)["Trigger"]
        == "A king."
    )


def points_after(*additions, policy=None):
    remaining = list(additions)

    def reply(request):
        if request.form[0].label == "Add":
            return remaining.pop(0)
        return fill(request, Action="call" if "call" in request.form[-1].choices else "")

    options = {"train_deals": len(additions), "opponents": "always-call", "policy": policy}
    run = learn("leduc-holdem", method="ace", model=ScriptedModel(reply), **options, **QUICK)
    return [point.text for point in run.policy.points]


def test_ace_adds_any_number_of_points_and_no_word_for_none():
    nothing = [
        "None (the playbook covers it).",
        "None needed.",
        "N/A",
        "No new points.",
        "**None**",
        "Nothing.",
    ]
    several = "Add:\n- Raise a king.\n- Narrow calls lose.\n\nI hope that helps."
    assert points_after(several, *(f"Add: {words}" for words in nothing)) == [
        "Raise a king.",
        "Narrow calls lose.",
    ]


def test_ace_removes_no_point_as_its_authors_code_does_not():
    policy = Policy(
        game="leduc-holdem", points=[Point(number=1, text="Raise."), Point(number=2, text="Call.")]
    )
    assert points_after("Add: none\nRemove: 1, 2", policy=policy) == ["Raise.", "Call."]


@pytest.mark.parametrize(
    ("listed", "numbers"),
    [
        ("1, 3", [1, 3]),
        ("\n- Point 1: too loose.\n- Point 3: repeats another.", [1, 3]),
        ("1-3", [1, 2, 3]),
        ("points 2 to 4", [2, 3, 4]),
        ("Point 2 is fine, so none.", []),
        ("none", []),
    ],
)
def test_the_points_that_a_reflection_lists(listed, numbers):
    reply = f"Harmful: {listed}\nLesson:\n5 is too many raises."
    assert read_numbers(reply, Field("Harmful"), 9, others=["Lesson"]) == numbers


@pytest.mark.parametrize(
    ("method", "part"), [("gepa", "instructions"), ("agent-pro", "guideline"), ("ace", "points")]
)
def test_the_policy_that_is_being_revised_is_never_cut(method, part):
    rules = [
        f"When your total is {total} and the dealer shows a low card, think it over and stand."
        for total in range(20)
    ]
    parts = {
        "instructions": " ".join(rules),
        "guideline": Guideline(strategy=" ".join(rules)),
        "points": [Point(number=number, text=rule) for number, rule in enumerate(rules, 1)],
    }
    model, policy = ScriptedModel(fill), Policy(game="blackjack", **{part: parts[part]})
    learn(
        "blackjack",
        method=method,
        model=model,
        policy=policy,
        learn_hands=150 if method != "ace" else 8,
        **QUICK,
    )
    first = next(one for one in model.requests if one.form[0].label in ("Instructions", "Strategy", "Add"))
    assert all(rule in first.prompt for rule in rules)


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("When card = king: raise", "card = king: raise"),
        (
            "3. **When card is King and to_call > 0:** Raise, because it is ahead.",
            "card = king and to_call > 0: raise",
        ),
        ("- If `pair = yes`, then raise (value)", "pair = yes: raise"),
        ("Rule 2: when pot >= 8, card = jack -> fold", "pot >= 8 and card = jack: fold"),
        (
            "When to_call <= 0: check. [too close to call: check +0.10 (9); raise -0.20 (8)]",
            "to_call <= 0: check",
        ),
        ("Playbook: Otherwise: call", "always: call"),
        ("When card: king and to_call: 2: call because it is best.", "card = king and to_call = 2: call"),
        ("When pair and pot > 4: raise", "pair = yes and pot > 4: raise"),
        ("When not pair: fold", "pair = no: fold"),
        ("card != jack: call", "card != jack: call"),
    ],
)
def test_a_rule_is_read_as_models_write_it(line, rule):
    lessons, problems = read_playbook(f"Here are my rules.\n\n{line}\r\n", LEDUC, MOVES)
    assert ([lesson.headline for lesson in lessons], problems) == ([rule], [])


@pytest.mark.parametrize(
    "line",
    [
        "When card = ace: raise",
        "When luck > 3: raise",
        "When card = king or pair = yes: raise",
        "When card > 2: raise",
        "When card = king: raise or call",
        "When __import__('os'): fold",
    ],
)
def test_a_rule_that_cannot_be_played_is_reported_and_left_out(line):
    lessons, [problem] = read_playbook(line, LEDUC, MOVES)
    assert (lessons, problem.startswith(line)) == ([], True)


def test_any_text_gives_only_rules_that_can_be_played():
    random = Random(0)
    words = [
        "When",
        "card",
        "=",
        "king",
        "pair",
        "yes",
        "pot",
        ">=",
        "3",
        "and",
        ":",
        ",",
        "raise",
        "fold",
        "\n",
        ".",
    ]
    rules = 0
    for _ in range(400):
        noise = random.choices(words, k=random.randrange(6))
        text = " ".join([*noise, "\nWhen pot >= 3", *random.choices(words, k=random.randrange(3)), ": fold"])
        for lesson in read_playbook(text, LEDUC, MOVES)[0]:
            rules += lesson.applies({"card": "king", "pair": True, "to_call": 0, "pot": 3}, MOVES)
    assert rules > 100
