"""A stored hand of Limit Hold'em, drawn move by move."""

from agentpro.core.records import Hand
from agentpro.core.scene import UNKNOWN_CARD, Scene
from agentpro.games.cards import codes
from agentpro.games.holdem.state import BIG_BLIND, HoldemState
from agentpro.games.holdem.view import STREETS
from agentpro.games.poker_scene import poker_scene


def holdem_scenes(hand: Hand, *, standard: bool) -> list[Scene]:
    """The table before each decision and at the end."""
    state = HoldemState.from_cards(hand.cards, standard=standard)
    scenes = [_scene(state)]
    for decision in hand.decisions:
        state.apply(decision.action)
        scenes.append(_scene(state))
    return scenes


def _scene(state: HoldemState) -> Scene:
    over = state.actor is None
    return poker_scene(
        holes=[codes(hole) or [UNKNOWN_CARD] * 2 for hole in state.holes],
        chips=state.chips,
        live=state.live,
        over=over,
        board=codes(state.shown_board),
        board_size=5,
        badges=_badges(len(state.holes), state.small_blind),
        big_blind=BIG_BLIND,
        stage="" if over else STREETS[state.street].capitalize(),
    )


def _badges(seats: int, small_blind: int) -> list[str]:
    """The blinds and the dealer's button, by seat.

    >>> _badges(4, small_blind=1)
    ['D', 'SB', 'BB', '']
    """
    in_order = ["D SB", "BB"] if seats == 2 else ["SB", "BB", *[""] * (seats - 3), "D"]
    return [in_order[(seat - small_blind) % seats] for seat in range(seats)]
