"""The table of a poker game."""

from collections.abc import Collection, Sequence

from agentpro.core.game import Scene, Spot
from agentpro.core.text import counted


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
    """One moment of a hand. `chips` is what each seat has put in, and `live` lists those still in."""
    shown = live if over and len(live) > 1 else ()
    seats = tuple(
        Spot(
            cards=tuple(hole),
            hidden=0 if seat in shown else len(hole),
            caption=f"{counted(chips[seat], 'chip')} in",
            badge=badges[seat] if badges else "",
            folded=seat not in live,
        )
        for seat, hole in enumerate(holes)
    )
    pot = f"Pot: {counted(sum(chips), 'chip')}"
    if big_blind:
        pot += f" = {sum(chips) / big_blind:g} big blinds"
    return Scene(seats, (Spot(tuple(board), caption=pot, empty=board_size - len(board)),), stage)
