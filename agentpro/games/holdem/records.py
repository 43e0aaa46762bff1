"""Stored Hold'em hands as a reader wants them: statistics such as VPIP, scenes, and PHH histories."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from agentpro.core import stats
from agentpro.core.game import UNKNOWN_CARD, Scene, Spot
from agentpro.core.records import Hand
from agentpro.core.text import counted
from agentpro.games.cards import FROM_CODE, RANKS, codes
from agentpro.games.holdem.state import BIG_BLIND, HoldemState
from agentpro.games.holdem.strength import starting_class
from agentpro.games.holdem.view import STREETS

MEANINGS = {
    "VPIP": "hands in which it called or raised before the flop",
    "Pre-flop raise": "hands in which it raised before the flop",
    "Aggression": "raises among its calls, raises and folds after the flop",
    "Went to showdown": "hands that it played to a showdown",
    "Showdowns won": "showdowns at which it won chips",
}

_STACK = 200  # More chips than the capped betting of one hand can take.


class Habits:
    """How an agent played Hold'em, summed up over its hands."""

    def __init__(self, *, standard: bool) -> None:
        self._standard = standard
        self._seen = {name: (array("b"), array("q")) for name in MEANINGS}
        self._starts: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])

    def add_hand(self, hand: Hand) -> None:
        state = HoldemState.from_cards(hand.cards, standard=self._standard)
        state.play(decision.action for decision in hand.decisions)
        own = [move for move in state.moves if move.seat == hand.seat]
        early = {move.action for move in own if move.street == 0}
        played, raised = bool(early & {"call", "raise"}), "raise" in early
        noted = [("VPIP", played), ("Pre-flop raise", raised)]
        later = [move.action for move in own if move.street and move.action != "check"]
        noted += [("Aggression", action == "raise") for action in later]
        if all(hand.cards["holes"]):  # An imported log stops at the agent's last turn.
            showdown = len(state.live) > 1 and hand.seat in state.live
            noted.append(("Went to showdown", showdown))
            if showdown:
                noted.append(("Showdowns won", hand.payoff > 0))
        for name, happened in noted:
            self._seen[name][0].append(happened)
            self._seen[name][1].append(hand.seed)

        high, low, suited = starting_class([FROM_CODE[code] for code in hand.cards["holes"][hand.seat]])
        counts = self._starts[RANKS[high] + RANKS[low] + ("" if high == low else "s" if suited else "o")]
        counts[:] = counts[0] + 1, counts[1] + played, counts[2] + raised

    def describe(self) -> dict[str, Any]:
        """`rates` has each statistic's name, meaning and estimate.

        `starts` has, for each starting hand such as "AKs", the times that it was dealt, played and raised.
        """
        rates = [
            [name, MEANINGS[name], stats.rate(*seen).model_dump() if seen[0] else None]
            for name, seen in self._seen.items()
        ]
        return {"rates": rates, "starts": dict(self._starts)}


def scene_of(state: HoldemState) -> Scene:
    """The table as it stands, with the blinds and the dealer's button as badges."""
    seats, over = len(state.holes), state.actor is None
    badges = ["D SB", "BB"] if seats == 2 else ["SB", "BB", *[""] * (seats - 3), "D"]
    return poker_scene(
        holes=[codes(hole) or [UNKNOWN_CARD] * 2 for hole in state.holes],
        chips=state.chips,
        live=state.live,
        over=over,
        board=codes(state.shown_board),
        board_size=5,
        badges=[badges[(seat - state.small_blind) % seats] for seat in range(seats)],
        big_blind=BIG_BLIND,
        stage="" if over else STREETS[state.street].capitalize(),
    )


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


def poker_scene(
    *,
    holes: Sequence[Sequence[str]],
    chips: Sequence[int],
    live: Collection[int],
    over: bool,
    board: Sequence[str] = (),
    board_size: int = 0,
    badges: Sequence[str] = (),
    big_blind: int | None = None,
    stage: str = "",
) -> Scene:
    """One moment of any poker hand. `chips` is what each seat has put in, and `live` lists those still in."""
    shown = live if over and len(live) > 1 else ()
    seats = []
    for seat, hole in enumerate(holes):
        hidden, caption = 0 if seat in shown else len(hole), f"{counted(chips[seat], 'chip')} in"
        seats.append(Spot(tuple(hole), hidden, caption, badges[seat] if badges else "", seat not in live))
    pot = f"Pot: {counted(sum(chips), 'chip')}"
    if big_blind:
        pot += f" = {sum(chips) / big_blind:g} big blinds"
    return Scene(tuple(seats), (Spot(tuple(board), caption=pot, empty=board_size - len(board)),), stage)
