"""Draw the stored hands of any game that can be drawn. No user's code is run."""

from collections.abc import Callable
from functools import cache, partial
from typing import cast

from agentpro.core.errors import AgentProError
from agentpro.core.records import Hand
from agentpro.core.scene import Scene
from agentpro.games import load_game, stored_game
from agentpro.games.rlcard import kuhn
from agentpro.games.rlcard.drawings import DRAWINGS
from agentpro.games.rlcard.state import EnvState

SceneMaker = Callable[[Hand], list[Scene] | None]
"""Gives the table before each of a hand's decisions and at its end, or None if it cannot be drawn."""

_stock_game = cache(load_game)


def scene_maker(name: str, seats: int, *, own_code: bool = False) -> SceneMaker:
    """What draws the hands of a stored run of that game. `own_code` marks a user's game of the same name."""
    if name == kuhn.NAME:
        return kuhn.kuhn_scenes
    if name in DRAWINGS:
        return partial(_if_same_rules, partial(_replayed, name, seats, own_code))
    return partial(_if_same_rules, stored_game(name, seats).scenes)


def _if_same_rules(draw: SceneMaker, hand: Hand) -> list[Scene] | None:
    """A user's changed game may bear the name of one of ours, which then refuses its seats or its moves."""
    try:
        return draw(hand)
    except AgentProError:
        return None


def _replayed(name: str, seats: int, own_code: bool, hand: Hand) -> list[Scene] | None:
    """Deal the hand again from its seed. None if it then goes otherwise than its record says."""
    draw = DRAWINGS[name]
    state = cast(EnvState, _stock_game(name, seats).deal(hand.seed))
    scenes: list[Scene] = []
    for decision in hand.decisions:
        if state.actor != decision.seat or (
            decision.legal and tuple(decision.legal) != state.observe().legal
        ):
            return None
        # Our own words for a stock game may have changed since the hand was stored.
        if own_code and decision.situation not in ("", state.observe().text):
            return None
        scenes.append(draw(state.env, scenes))
        state.apply(decision.action)
    if state.actor is not None or state.payoffs() != hand.payoffs:
        return None
    return [*scenes, draw(state.env, scenes)]
