"""Draw an agent's Blackjack chart beside the optimal one, in the terminal and as an image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from agentpro.core.text import plain
from agentpro.games.blackjack.chart import UP_CARDS
from agentpro.report.figures import save_figure

_DARKEST = 0.5  # The cost that gets the deepest red.
_KEY = "H hits and S stands. A mistake is in lower case, and redder the more bets it costs."

Marks = list[list[tuple[str, float]]]


def _grid(cells: Sequence[dict[str, Any]]) -> Marks:
    """The letter and cost at each row and up card."""
    places = {(cell["total"], cell["soft"], cell["up_card"]): cell for cell in cells}

    def mark(cell: dict[str, Any]) -> tuple[str, float]:
        letter = "H" if cell["hit"] >= 0.5 else "S"
        return letter.lower() if cell["cost"] else letter, cell["cost"]

    return [[mark(places[total, soft, up]) for up in UP_CARDS] for total, soft in _rows(cells)]


def _rows(cells: Sequence[dict[str, Any]]) -> list[tuple[int, bool]]:
    """The totals that the game has, hard before soft."""
    return [(total, soft) for soft, total in sorted({(cell["soft"], cell["total"]) for cell in cells})]


def _row_names(cells: Sequence[dict[str, Any]]) -> list[str]:
    return [f"{'soft' if soft else 'hard'} {total}" for total, soft in _rows(cells)]


def _up_names() -> list[str]:
    return ["A" if up == 11 else str(up) for up in UP_CARDS]


def _shade(letter: str, cost: float) -> tuple[int, int, int]:
    if not cost:
        return (255, 255, 255) if letter == "H" else (214, 226, 238)
    pale = round(215 - 150 * min(1, cost / _DARKEST))
    return 255, pale, pale


def show_chart(chart: dict[str, Any]) -> None:
    ups = "".join(f"{name:^3}" for name in _up_names())
    text = Text(f"{plain(chart['agent'])}\n{'':9}{'Agent':<33}Optimal\n{'':9}{ups}   {ups}\n")
    for name, *sides in zip(
        _row_names(chart["cells"]), _grid(chart["cells"]), _grid(chart["optimal"]), strict=True
    ):
        text.append(f"{name:<9}")
        for side in sides:
            for letter, cost in side:
                text.append(f" {letter} ", "black on rgb({},{},{})".format(*_shade(letter, cost)))
            text.append("   ")
        text.append("\n")
    wrong = sum(bool(cell["cost"]) for cell in chart["cells"])
    text.append(f"{_KEY}\n{wrong} of {len(chart['cells'])} answers are mistakes.")
    if chart["fallbacks"]:
        text.append(f"\nFALLBACKS: {chart['fallbacks']} answers were fallbacks, not choices.", "bold red")
    Console(highlight=False).print(text, soft_wrap=True)


def draw_chart(chart: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((8, 8.5), layout="constrained")
    for axes, title, cells in zip(
        figure.subplots(1, 2), ("Agent", "Optimal"), ("cells", "optimal"), strict=True
    ):
        grid = _grid(chart[cells])
        axes.imshow([[_shade(*mark) for mark in row] for row in grid], aspect="auto")
        for y, row in enumerate(grid):
            for x, (letter, _) in enumerate(row):
                axes.text(x, y, letter, ha="center", va="center", fontsize=9)
        axes.set_xticks(range(len(UP_CARDS)), _up_names())
        axes.set_yticks(range(len(grid)), _row_names(chart["cells"]))
        axes.set(title=title, xlabel="Dealer's up card")
    fallbacks = f" ({chart['fallbacks']} FALLBACKS)" if chart["fallbacks"] else ""
    figure.suptitle(chart["agent"] + fallbacks, parse_math=False)
    figure.supxlabel(_KEY, fontsize=9)
    save_figure(figure, path)
