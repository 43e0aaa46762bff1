import pytest
from helpers import KUHN, refusal

from agentpro import evaluate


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
