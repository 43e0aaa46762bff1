"""Scripted models, and logs in the paper's formats, from which the tests make their pages."""

import json
import re
from pathlib import Path

from helpers import fill, stay_in, total

from agentpro import ScriptedModel

PARAGRAPHS = "My hand is fair, and the pot is small.\n\nA raise would be called only by better hands."
GUIDELINE = "Hit below {} and stand otherwise, whatever the dealer shows."
LONG_WORD = "x" * 300


def wordy(request):
    """Never folds, and gives beliefs of several paragraphs."""
    action = stay_in(request).rpartition("Action: ")[2]
    return fill(request, **{"Self-belief": PARAGRAPHS, "World-belief": LONG_WORD, "Action": action})


def improving(request):
    """Hits below the total that its guideline names. Each rewrite brings that total nearer to 17."""
    named = [int(number) for number in re.findall(r"Hit below (\d+)", request.prompt)]
    if request.purpose == "act":
        return fill(request, Action="hit" if total(request) < min(named, default=22) else "stand")
    return fill(request, Strategy=GUIDELINE.format(17 if named else 20), Goal="Win.")


def drafting(request):
    """Follows its lessons. Its playbooks are worse than the tally's, and have a rule that cannot be read."""
    if request.purpose == "act":
        return fill(request)
    return f"{request.form[0].label}:\nWhen total <= 19: hit\nWhen luck = yes: hit\nWhen always: stand"


def breaking_after(calls):
    def script(request):
        if len(model.requests) > calls:
            raise RuntimeError("the power went")
        return fill(request)

    model = ScriptedModel(script)
    return model


def blackjack_log(path, hands):
    """Each hand is the player's cards. The dealer has 19, and shows a nine."""
    records = [
        {"final hands": {"player": cards, "dealer": "ST S9"}, "settlement": "player lose"} for cards in hands
    ]
    Path(path).write_text(json.dumps(records), encoding="utf-8")
    return path


def holdem_log(path):
    chat = [
        {"role": "system", "content": "Your identity is player 1."},
        {"role": "user", "content": "Now your hand is ['HA', 'SK'], and the board is []. Please act."},
        {"role": "assistant", "content": "Action: raise"},
    ]
    Path(path).write_text(json.dumps([chat, {"result": "[-2.0, 2.0]"}]), encoding="utf-8")
    return path
