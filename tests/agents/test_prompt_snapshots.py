"""What a model is told, kept as text so that any change to it is read in review.

To accept a change: UPDATE_SNAPSHOTS=1 pytest tests/agents/test_prompt_snapshots.py
"""

import os
from pathlib import Path

import pytest
from helpers import stay_in

from agentpro import ScriptedModel, learn

FOLDER = Path(__file__).parent / "prompts"
SEARCH = {"method": "agent-pro", "candidates": 1, "rewrites": 1, "depth": 1, "dev_deals": 1, "accept": "any"}
CASES = {
    "agent-pro-hidden-rules": ("blackjack-27-20-hidden", {**SEARCH, "reflect_on": "tally"}),
    "grounded-leduc": (
        "leduc-holdem",
        {"method": "grounded", "reflect_on": "tally", "rounds": 1, "train_deals": 60},
    ),
    "ace-blackjack": ("blackjack", {"method": "ace", "train_deals": 2}),
    "agent-pro-paper-holdem": ("limit-holdem", {**SEARCH, "train_deals": 4, "reflect_on": "loss"}),
    "placebo-house-rules": ("blackjack-27-20", {"method": "placebo", "agent": "vanilla"}),
    "reflexion-leduc": ("leduc-holdem", {"method": "reflexion", "train_deals": 4, "trials": 2}),
    "erl-blackjack": ("blackjack", {"method": "erl", "train_deals": 3, "k": 2}),
}


@pytest.mark.parametrize("name", CASES)
def test_the_prompts_are_those_on_file(name):
    game, options = CASES[name]
    model = ScriptedModel(stay_in)
    learn(game, model=model, hands=2, report=False, before=False, **options)
    longest = {
        request.kind: request
        for request in sorted(model.requests, key=lambda one: (len(one.prompt), one.prompt))
    }
    text = "".join(
        f"===== {' / '.join(kind)}: {message['role']}\n{message['content']}\n\n"
        for kind, request in sorted(longest.items())
        for message in request.messages
    )
    snapshot = FOLDER / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8")
