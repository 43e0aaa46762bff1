"""Poker's usual statistics of a player, such as VPIP, and how each starting hand was played."""

from array import array
from collections import defaultdict
from typing import Any

from agentpro.core import stats
from agentpro.core.records import Hand
from agentpro.games.cards import FROM_CODE, RANKS
from agentpro.games.holdem.state import HoldemState
from agentpro.games.holdem.strength import starting_class

MEANINGS = {
    "VPIP": "hands in which it called or raised before the flop",
    "Pre-flop raise": "hands in which it raised before the flop",
    "Aggression": "raises among its calls, raises and folds after the flop",
    "Went to showdown": "hands that it played to a showdown",
    "Showdowns won": "showdowns at which it won chips",
}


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
        self._note("VPIP", played, hand)
        self._note("Pre-flop raise", raised, hand)
        for move in own:
            if move.street and move.action != "check":
                self._note("Aggression", move.action == "raise", hand)
        if all(hand.cards["holes"]):  # An imported log stops at the agent's last turn.
            showdown = len(state.live) > 1 and hand.seat in state.live
            self._note("Went to showdown", showdown, hand)
            if showdown:
                self._note("Showdowns won", hand.payoff > 0, hand)

        high, low, suited = starting_class([FROM_CODE[code] for code in hand.cards["holes"][hand.seat]])
        counts = self._starts[RANKS[high] + RANKS[low] + ("" if high == low else "s" if suited else "o")]
        counts[:] = counts[0] + 1, counts[1] + played, counts[2] + raised

    def _note(self, name: str, happened: bool, hand: Hand) -> None:
        self._seen[name][0].append(happened)
        self._seen[name][1].append(hand.seed)

    def describe(self) -> dict[str, Any]:
        """`rates` has each statistic's name, meaning and estimate.

        `starts` has, for each starting hand such as "AKs", the times that it was dealt, played and raised.
        """
        rates = [
            [name, MEANINGS[name], stats.rate(*seen).model_dump() if seen[0] else None]
            for name, seen in self._seen.items()
        ]
        return {"rates": rates, "starts": dict(self._starts)}
