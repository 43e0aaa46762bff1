"""Draw the stored hands of any game that can be drawn. No user's code is run."""

import re
from functools import cache
from typing import cast

from agentpro.core.errors import AgentProError
from agentpro.core.game import Scene
from agentpro.core.records import Hand
from agentpro.games import load_game, stored_game
from agentpro.games.holdem.records import poker_scene
from agentpro.games.rlcard.bundled import READERS
from agentpro.games.rlcard.instances import BUILT_IN
from agentpro.games.rlcard.state import EnvState

_stock_game = cache(load_game)

_KUHN_CARDS = re.compile(r"P0 held the (jack|queen|king)\. P1 held the (jack|queen|king)\.")
_KUHN_CHIPS = {"check": 0, "bet": 1, "call": 1, "fold": 0}


def scenes_of(hand: Hand, name: str, *, own_code: bool = False) -> list[Scene] | None:
    """The table before each decision and at the end. `own_code` marks a user's game of that name."""
    if name == "kuhn-poker":
        return _kuhn_scenes(hand)
    try:
        if name in READERS.keys() - BUILT_IN.keys():
            return _replayed(hand, name, own_code)
        return stored_game(name, len(hand.payoffs)).scenes(hand)
    except AgentProError:  # A changed game may bear the name of ours, which then refuses its seats or moves.
        return None


def _replayed(hand: Hand, name: str, own_code: bool) -> list[Scene] | None:
    """Deal the hand again from its seed. None if it then goes otherwise than its record says."""
    draw = READERS[name].scene
    state = cast(EnvState, _stock_game(name, len(hand.payoffs)).deal(hand.seed))
    scenes: list[Scene] = []
    for decision in hand.decisions:
        if state.actor != decision.seat or tuple(decision.legal) not in ((), state.observe().legal):
            return None
        # Our own words for a stock game may have changed since the hand was stored.
        if own_code and decision.situation not in ("", state.observe().text):
            return None
        scenes.append(draw(state.env, scenes))
        state.apply(decision.action)
    if state.actor is not None or state.payoffs() != hand.payoffs:
        return None
    return [*scenes, draw(state.env, scenes)]


def _kuhn_scenes(hand: Hand) -> list[Scene] | None:
    """A hand of games/kuhn_poker.py, drawn from its record. None if it was played by other rules."""
    held = _KUHN_CARDS.search(hand.revealed)
    if not held or len(hand.payoffs) != 2 or any(made.action not in _KUHN_CHIPS for made in hand.decisions):
        return None
    holes = [[card[0].upper()] for card in held.groups()]
    chips, live, scenes = [1, 1], {0, 1}, []
    for decision in hand.decisions:
        scenes.append(poker_scene(holes=holes, chips=chips, live=live, over=False))
        chips[decision.seat] += _KUHN_CHIPS[decision.action]
        if decision.action == "fold":
            live.discard(decision.seat)
    if max(hand.payoffs) != min(chips):
        return None
    return [*scenes, poker_scene(holes=holes, chips=chips, live=live, over=True)]
