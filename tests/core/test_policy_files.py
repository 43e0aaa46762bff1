"""The files that users write and edit."""

import json
from pathlib import Path

import pytest
from helpers import STYLES, fill, prompts, refusal

from agentpro import AgentProError, Policy, ScriptedModel, evaluate, learn

CLEAN = {"game": "blackjack", "lessons": [{"trigger": "total >= 17 and soft = no", "action": "stand"}]}


def lessons(**changes):
    return json.dumps(CLEAN | {"lessons": [CLEAN["lessons"][0] | changes]})


def test_a_policy_as_people_save_it_is_the_same_run():
    Path("clean.json").write_text(json.dumps(CLEAN), encoding="utf-8")
    messy = {"game": " BlackJack", "lessons": [{"trigger": "Total>=17  AND soft is No ", "action": "Stand "}]}
    Path("messy.json").write_text(
        f"\n{json.dumps(messy, indent=2)}\n\n", encoding="utf-8-sig", newline="\r\n"
    )
    clean, messy = (
        evaluate("blackjack", agent="playbook", policy=name) for name in ("clean.json", "messy.json")
    )
    assert clean.folder == messy.folder


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ('{"game": "blackjack",}', "trailing comma"),
        ('{"game": "uno"}', "is for uno, not blackjack"),
        ('{"game": "blackjack", "format": 2}', "upgrade"),
        ('{"game": "blackjack", "lesson": []}', "lesson: unknown name"),
        (lessons(trigger="totl > 3"), "'totl' is not a feature"),
        (lessons(trigger="soft = 3"), "needs yes or no"),
        (lessons(trigger="__import__('os')"), "cannot read"),
        (lessons(action="split"), "'split' is not an action"),
        ('{"game": ' + "[" * 100_000, "recursion limit"),
        (" " * 10_000_001, "limit of 10 MB"),
        (b"\xff\xfe{\x00", "not UTF-8"),
    ],
    ids=lambda value: str(value)[:24].strip(),
)
def test_a_damaged_policy_is_refused_with_the_cause(text, cause, cli):
    Path("policy.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert cause in refusal(cli("play blackjack --policy policy.json"))
    assert not Path("save").exists()


@pytest.mark.parametrize("style", STYLES)
def test_every_style_plays_by_an_edited_policy(style):
    edited = {"game": "blackjack", "guideline": {"goal": "Größe zeigen"}, "memory": [{"text": "be calm"}]}
    Path("policy.json").write_text(json.dumps(edited, ensure_ascii=False), encoding="utf-8")
    evaluate("blackjack", agent=style, model=(model := ScriptedModel(fill)), policy="policy.json", hands=2)
    assert all("Goal: Größe zeigen" in prompt and "be calm" in prompt for prompt in prompts(model))


def test_a_rerun_does_not_overwrite_an_edited_policy():
    options = {"method": "erl", "model": ScriptedModel(fill), "train_deals": 2, "hands": 1, "out": "run"}
    learned = learn("blackjack", **options).policy
    edited = learned.changed(heuristics=learned.heuristics[:1])
    edited.save("run/policy.json")
    learn("blackjack", **options)
    [aside] = Path("run").glob("policy.edited-*.json")
    assert (Policy.load("run"), Policy.load(aside)) == (learned, edited)


def test_rules_text_replaces_the_games_own_however_it_was_saved():
    Path("a.txt").write_text("High card wins.\nNo bluffing.", encoding="utf-8")
    Path("b.txt").write_text("\nHigh  card wins. \n\nNo bluffing.\n", encoding="utf-8-sig", newline="\r\n")
    model = ScriptedModel(fill)
    first, second = (
        evaluate("leduc-holdem", model=model, rules=name, hands=3) for name in ("a.txt", "b.txt")
    )
    assert first.folder == second.folder
    assert all(
        "High card wins.\nNo bluffing." in prompt and "Leduc" not in prompt for prompt in prompts(model)
    )


def test_a_word_that_no_situation_has_is_refused():
    policy = Policy(game="limit-holdem", lessons=[{"trigger": "street = pre-flop", "action": "call"}])
    with pytest.raises(AgentProError, match="street is one of: preflop"):
        evaluate("limit-holdem", agent="playbook", policy=policy)
