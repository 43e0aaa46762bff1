"""A picture of the table at one moment of a hand, which the report page draws."""

from typing import NamedTuple

UNKNOWN_CARD = ""


class Spot(NamedTuple):
    """A place on the table: a player's seat, the board, or a pile.

    Attributes:
        cards: Each a code such as "Ah", a rank such as "K", other words such as "red 5", or `UNKNOWN_CARD`.
        hidden: How many of the cards, counted from the first, only their owner may see.
        caption: The words under the cards, such as a total or a number of chips.
        badge: A seat's position or role, or the name of a pile.
        empty: The places left for cards still to come.
    """

    cards: tuple[str, ...] = ()
    hidden: int = 0
    caption: str = ""
    badge: str = ""
    folded: bool = False
    empty: int = 0


class Scene(NamedTuple):
    """The table before a move, or at the end of the hand.

    Attributes:
        seats: A spot for each player, in seat order.
        middle: The spots that belong to no player.
        stage: The part of the hand, such as "Flop".
        last_move: The move that led here, where the name of its action does not tell all that happened.
    """

    seats: tuple[Spot, ...]
    middle: tuple[Spot, ...] = ()
    stage: str = ""
    last_move: str = ""
