"""A stored hand of games/kuhn_poker.py, drawn from its record, since a report runs no game file."""

import re

from agentpro.core.records import Hand
from agentpro.core.scene import Scene
from agentpro.games.poker_scene import poker_scene

NAME = "kuhn-poker"

_HELD = re.compile(r"P0 held the (jack|queen|king)\. P1 held the (jack|queen|king)\.")
_CHIPS = {"check": 0, "bet": 1, "call": 1, "fold": 0}


def kuhn_scenes(hand: Hand) -> list[Scene] | None:
    """The table before each decision and at the end. None if the hand was played by other rules."""
    held = _HELD.search(hand.revealed)
    if not held or len(hand.payoffs) != 2 or any(made.action not in _CHIPS for made in hand.decisions):
        return None
    holes = [[card[0].upper()] for card in held.groups()]
    chips, live, scenes = [1, 1], {0, 1}, []
    for decision in hand.decisions:
        scenes.append(poker_scene(holes=holes, chips=chips, live=live, over=False))
        chips[decision.seat] += _CHIPS[decision.action]
        if decision.action == "fold":
            live.discard(decision.seat)
    if max(hand.payoffs) != min(chips):
        return None
    return [*scenes, poker_scene(holes=holes, chips=chips, live=live, over=True)]
