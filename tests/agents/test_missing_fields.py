from helpers import fill

from agentpro import ScriptedModel, evaluate


def test_beliefs_that_are_never_read_are_counted_and_warned_of():
    terse = ScriptedModel("Self-belief: low.\nAction: stand")
    run = evaluate("blackjack", agent="belief", model=terse, hands=4, report=False)
    assert (run.summary["missing_fields"], run.summary["fallbacks"]) == (4, 0)
    assert {made.notes["Unread"] for hand in run.hands() for made in hand.own_decisions} == {"World-belief"}
    assert "100% of the agent's moves" in run.summary["warnings"][0]
    assert "most often World-belief" in run.summary["warnings"][0]


def test_an_opponents_missing_fields_are_warned_of_too():
    options = {"opponents": "cot", "model": ScriptedModel("Action: call"), "hands": 4, "report": False}
    summary = evaluate("leduc-holdem", **options).summary
    assert summary["missing_fields"] == 0
    assert any(
        "opponents' moves" in warning and "often Thought" in warning for warning in summary["warnings"]
    )


def test_a_whole_reply_has_no_missing_field():
    summary = evaluate("blackjack", agent="belief", model=ScriptedModel(fill), hands=4, report=False).summary
    assert summary["missing_fields"] == 0
    assert "MISSING" not in str(summary["warnings"])
