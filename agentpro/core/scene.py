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
    """The table before a move, or at the end: a spot for each seat, and those in the `middle`.

    `stage` is such as "Flop". `last_move` tells the move that led here, where its action's name does not.
    """

    seats: tuple[Spot, ...]
    middle: tuple[Spot, ...] = ()
    stage: str = ""
    last_move: str = ""
