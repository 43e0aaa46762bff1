"""What a person at the terminal is shown."""

import io
import re
import sys

import pytest
from helpers import stay_in

from agentpro import ScriptedModel, evaluate


@pytest.mark.parametrize(
    "players", [{"agent": "human", "opponents": "always-call"}, {"agent": "belief", "opponents": "human"}]
)
def test_a_person_is_the_only_you_and_keeps_their_score_across_reruns(players, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("call\ncheck\n" * 50))
    for hands in 1, 2:
        run = evaluate("limit-holdem", model=ScriptedModel(stay_in), hands=hands, adjust=False, **players)
    shown, seat = capsys.readouterr().err, int(players["agent"] == "human")
    first, second = (hand.payoffs[seat] for hand in run.hands())
    assert f"Your score: {second:+g} big blinds in this hand, {first + second:+g} after 2 hands." in shown
    assert re.search(r"\n  You +\w+", shown)
    assert "You showed" in shown
    assert f"P{seat}" not in shown
    assert "You are P" not in shown
