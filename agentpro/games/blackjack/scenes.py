"""A stored hand of Blackjack, drawn move by move."""

from collections.abc import Sequence

from agentpro.core.records import Hand
from agentpro.core.scene import Scene, Spot
from agentpro.games.blackjack.rules import count
from agentpro.games.cards import FROM_CODE


def blackjack_scenes(hand: Hand, limit: int) -> list[Scene]:
    """The table before each decision and at the end."""
    final, dealer = hand.cards["hands"], hand.cards["dealer"]
    waiting = Spot(tuple(dealer[:2]), hidden=1, caption=f"shows {_total(dealer[1:2], limit)}", badge="Dealer")
    held = [2] * len(final)
    scenes = []
    for decision in hand.decisions:
        seats = tuple(_spot(cards[:number], limit) for cards, number in zip(final, held, strict=True))
        scenes.append(Scene(seats, (waiting,)))
        held[decision.seat] += decision.action == "hit"
    seats = tuple(_spot(cards, limit) for cards in final)
    return [*scenes, Scene(seats, (_spot(dealer, limit, "Dealer"),))]


def _spot(cards: Sequence[str], limit: int, badge: str = "") -> Spot:
    return Spot(tuple(cards), caption=_total(cards, limit), badge=badge)


def _total(cards: Sequence[str], limit: int) -> str:
    """
    >>> _total(["Ah", "6c"], 21), _total(["Kh", "6c", "9d"], 21)
    ('soft 17', '25, bust')
    """
    total, soft = count([FROM_CODE[code] for code in cards], limit)
    if total > limit:
        return f"{total}, bust"
    return f"soft {total}" if soft else str(total)
