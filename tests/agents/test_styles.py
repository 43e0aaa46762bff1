"""What each style and flag puts in the prompt, and what becomes of a bad reply."""

import json
from pathlib import Path

import pytest
from helpers import STYLES, fill, prompts, stay_in

from agentpro import Prompts, Reply, ScriptedModel, evaluate, learn


@pytest.mark.parametrize("game", ["blackjack", "limit-holdem"])
@pytest.mark.parametrize("style", STYLES)
def test_a_style_asks_for_its_own_lines(game, style):
    model = ScriptedModel(fill)
    run = evaluate(game, agent=style, model=model, hands=10, report=False)
    notes = {"cot": {"Thought"}, "react": {"Thought"}, "self-check": {"Thought", "Check"}}
    notes["belief"] = {"Self-belief", "World-belief"}
    decisions = [decision for hand in run.hands() for decision in hand.own_decisions]
    assert {frozenset(decision.notes) for decision in decisions} == {frozenset(notes.get(style, ()))}
    assert len(model.requests) == len(decisions) * (2 if style == "self-check" else 1)
    assert all(
        (Prompts.load().text("play.radical") in prompt) == (style == "radical") for prompt in prompts(model)
    )


@pytest.mark.parametrize(
    ("style", "label", "reach"),
    [("belief", "Self-belief", 1), ("react", "Thought", 9), ("cot", "Thought", 0)],
)
def test_notes_carry_within_a_hand_and_never_beyond_it(style, label, reach):
    run = evaluate("limit-holdem", agent=style, model=ScriptedModel(stay_in), hands=12, report=False)
    turns = [(hand.id, turn, made) for hand in run.hands() for turn, made in enumerate(hand.own_decisions)]
    assert max(turn for _, turn, _ in turns) >= 2
    for hand, turn, decision in turns:
        prompt = str(run.call(decision.calls[0])["messages"])
        shown = {(other, at) for other, at, made in turns if made.notes[label] in prompt}
        assert shown == {(hand, at) for at in range(max(0, turn - reach), turn)}


def test_self_check_may_revise_the_answer():
    model = ScriptedModel(["Thought: a\nAction: hit", "Check: too risky\nAction: stand"])
    [hand] = evaluate("blackjack", agent="self-check", model=model, hands=1).hands()
    assert [decision.action for decision in hand.decisions] == ["stand"]
    assert "Thought: a" in model.requests[1].prompt


@pytest.mark.parametrize(
    ("game", "hint"), [("blackjack", "takes you over 21:"), ("limit-holdem", "of all hands")]
)
def test_hints_are_shown_only_on_request(game, hint):
    for hints in False, True:
        evaluate(game, agent="cot", model=(model := ScriptedModel(fill)), hints=hints, hands=5)
        assert {hint in prompt for prompt in prompts(model)} == {hints}


@pytest.mark.parametrize(
    "bad", ["I might hit.", "Action: split", Reply("Action: hit", problem="it was cut off")]
)
def test_a_bad_reply_is_asked_again_with_the_reason(bad):
    model = ScriptedModel(lambda request: bad if len(request.messages) == 2 else "Action: stand")
    [hand] = evaluate("blackjack", model=model, hands=1).hands()
    [decision] = hand.decisions
    assert (decision.action, decision.fallback, len(decision.calls)) == ("stand", False, 2)
    assert "cannot be used" in model.requests[1].prompt


def test_three_bad_replies_give_a_counted_fallback():
    summary = evaluate("blackjack", model=ScriptedModel("Hmm."), hands=4).summary
    assert (summary["fallbacks"], summary["model_calls"], summary["actions"]) == (4, 12, {"stand": 4})
    assert summary["warnings"][0].startswith("FALLBACKS: 100%")


def test_an_endless_reply_is_cut_and_not_read():
    run = evaluate("blackjack", model=ScriptedModel("Action: hit\n" + "x" * 300_000), hands=1)
    [decision] = next(run.hands()).decisions
    assert decision.fallback
    assert len(run.call(decision.calls[0])["reply"]) == 200_000


def test_a_forced_move_costs_no_call():
    run = evaluate("uno", model=(model := ScriptedModel(fill)), hands=2)
    own = [decision for hand in run.hands() for decision in hand.decisions if decision.seat == hand.seat]
    assert len(model.requests) == sum(not decision.forced for decision in own) < len(own)


def test_the_example_that_the_model_picks_is_shown_in_full():
    examples = [{"summary": f"short {name}", "record": f"whole {name}"} for name in ("one", "two")]
    Path("bank.json").write_text(json.dumps({"game": "Blackjack", "examples": examples}), encoding="utf-8")
    model = ScriptedModel(lambda request: fill(request, Example="2"))
    evaluate("blackjack", model=model, analogy_bank="bank.json", hands=3)
    assert all("1. short one\n2. short two" in prompt for prompt in prompts(model, "analogy"))
    assert {("whole one" in prompt, "whole two" in prompt) for prompt in prompts(model)} == {(False, True)}


@pytest.mark.parametrize("game", ["blackjack", "limit-holdem", "leduc-holdem"])
def test_all_four_flags_work_together(game):
    model = ScriptedModel(stay_in)
    flags = {"self_model": "I am shy.", "belief": True, "analogy": True, "summarize": True}
    run = evaluate(game, model=model, hands=4, **flags)
    for part in "I am shy.", "Self-belief", "A finished hand like this one", run.policy.summaries[0].text:
        assert part in prompts(model)[-1]


@pytest.mark.parametrize(
    ("method", "own_options"),
    [("agent-pro", {"dev_deals": 2, "accept": "any"}), ("reflexion", {}), ("erl", {"k": 3})],
)
def test_prompts_stay_inside_the_context_however_long_the_model_talks(method, own_options):
    speech = " ".join(f"word{number}" for number in range(2000))
    model = ScriptedModel(
        lambda request: fill(request, **{f.label: speech for f in request.form if not f.choices})
    )
    options = {"train_deals": 8, "hands": 4, "report": False} | own_options
    run = learn("blackjack", method=method, model=model, context_tokens=2048, analogy=True, **options)
    assert run.summary["learning"]["reflections"] > run.summary["learning"]["unusable_reflections"]
    assert max(len(request.prompt) for request in model.requests) <= 3 * 2048
