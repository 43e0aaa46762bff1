import pytest
from helpers import KUHN, refusal, stay_in

from agentpro import ScriptedModel, evaluate, table


@pytest.mark.parametrize(
    ("game", "bot", "actions"),
    [
        ("limit-holdem", "always-call", {"call", "check"}),
        ("limit-holdem", "Always Raise", {"raise", "call"}),
        ("limit-holdem", "always_fold", {"fold"}),
        ("limit-holdem-standard", "always-fold", {"fold", "check"}),
        ("no-limit-holdem", "always-call", {"check call"}),
        (KUHN, "always-raise", {"bet", "call"}),
        (KUHN, "always-fold", {"check", "fold"}),
    ],
)
def test_a_trivial_bot_plays_its_action_or_the_nearest(game, bot, actions):
    assert set(evaluate(game, agent=bot, hands=40, adjust=False, report=False).summary["actions"]) == actions


def test_a_game_without_the_action_has_no_such_bot(cli):
    assert "has no raise action" in refusal(cli("play blackjack --agent always-raise"))


def test_a_poker_table_ends_with_the_trivial_bot_that_does_best_there():
    options = {"opponents": "always-fold", "hands": 20, "rotation": "seats", "report": False}
    assert [row.name for row in table(KUHN, methods="random", **options)] == ["random", "always-raise"]
    assert [row.name for row in table(KUHN, methods="always-raise", **options)] == ["always-raise"]


def test_the_baseline_can_be_left_out_and_blackjack_has_none(cli):
    assert "always" not in cli("table leduc-holdem --methods random --hands 2 --no-baseline").out
    assert [row.name for row in table("blackjack", methods="rule", hands=2)] == ["rule"]


def test_the_baseline_ignores_what_agents_are_told_and_comes_last_in_a_budget():
    options = {"methods": "vanilla", "opponents": "vanilla", "hints": True, "hands": 4, "adjust": False}
    whole = table("limit-holdem-standard", models=ScriptedModel(stay_in), out="whole", **options)
    assert whole[1].name.startswith("always-")
    calls = whole[0].summary["total_calls"]
    [row] = table(
        "limit-holdem-standard", models=ScriptedModel(stay_in), out="short", max_calls=calls, **options
    )
    assert row.summary["hands"] == 4
