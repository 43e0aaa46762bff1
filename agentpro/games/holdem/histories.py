"""Hands of standard Limit Hold'em in the PHH format."""

from collections.abc import Iterable, Iterator, Sequence

from agentpro.core.records import Hand
from agentpro.games.holdem.state import HoldemState

_STACK = 200  # More chips than the capped betting of one hand can take.


def hand_histories(hands: Iterable[Hand], names: Sequence[str]) -> Iterator[str]:
    """One section of a .phhs file for each hand. `names` has the agent, then its opponents.

    PHH counts the sections from 1. Each one's `hand` is the number in its id, as in the report.
    """
    from pokerkit import HandHistory

    for number, hand in enumerate(hands, 1):
        state = HoldemState.from_cards(hand.cards, standard=True)
        order = state.after_button(range(len(hand.payoffs)))
        history = HandHistory(
            variant="FT",
            antes=[0] * len(order),
            blinds_or_straddles=[1, 2] + [0] * (len(order) - 2),
            small_bet=2,
            big_bet=4,
            starting_stacks=[_STACK] * len(order),
            actions=list(_actions(hand, state, order)),
            hand=int(hand.id.rpartition("/")[2] or hand.deal),
            players=[f"P{seat} {names[seat - hand.seat]}" for seat in order],
            finishing_stacks=[_STACK + round(2 * hand.payoffs[seat]) for seat in order],
        )
        yield f"[{number}]\n{history.dumps()}\n\n"


def _actions(hand: Hand, state: HoldemState, order: list[int]) -> Iterator[str]:
    """PHH numbers the players from the button's left, and gives a raise as the street's total."""
    holes, board = hand.cards["holes"], hand.cards["board"]
    player = {seat: f"p{place}" for place, seat in enumerate(order, 1)}
    yield from (f"d dh {player[seat]} {''.join(holes[seat])}" for seat in order)
    shown = carried = 0
    for decision in hand.decisions:
        if len(state.shown_board) > shown:
            yield f"d db {''.join(board[shown : len(state.shown_board)])}"
            shown, carried = len(state.shown_board), max(state.chips)
        state.apply(decision.action)
        move = {"fold": "f", "raise": f"cbr {max(state.chips) - carried}"}.get(decision.action, "cc")
        yield f"{player[decision.seat]} {move}"
    if len(state.live) > 1:
        yield from (f"{player[seat]} sm {''.join(holes[seat])}" for seat in order if seat in state.live)
