"""An agent's Blackjack strategy chart beside the optimal one, in the terminal and as an image."""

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
_UP_NAMES = ["A" if up == 11 else str(up) for up in UP_CARDS]

Mark = tuple[str, tuple[int, int, int]]


def _rows(cells: Sequence[dict[str, Any]]) -> dict[str, list[Mark]]:
    """For each total, hard before soft, the letter and the colour at each up card."""
    rows: dict[str, list[Mark]] = {}
    for cell in sorted(cells, key=lambda cell: (cell["soft"], cell["total"], cell["up_card"])):
        letter, colour = ("H", (255, 255, 255)) if cell["hit"] >= 0.5 else ("S", (214, 226, 238))
        if cell["cost"]:
            pale = round(215 - 150 * min(1, cell["cost"] / _DARKEST))
            letter, colour = letter.lower(), (255, pale, pale)
        rows.setdefault(f"{'soft' if cell['soft'] else 'hard'} {cell['total']}", []).append((letter, colour))
    return rows


def show_chart(chart: dict[str, Any]) -> None:
    """Print what chart.json holds."""
    ups, optimal = "".join(f"{name:^3}" for name in _UP_NAMES), _rows(chart["optimal"])
    text = Text(f"{plain(chart['agent'])}\n{'':9}{'Agent':<33}Optimal\n{'':9}{ups}   {ups}\n")
    for name, played in _rows(chart["cells"]).items():
        text.append(f"{name:<9}")
        for side in played, optimal[name]:
            for letter, colour in side:
                text.append(f" {letter} ", "black on rgb({},{},{})".format(*colour))
            text.append("   ")
        text.append("\n")
    wrong = sum(bool(cell["cost"]) for cell in chart["cells"])
    text.append(f"{_KEY}\n{wrong} of {len(chart['cells'])} answers are mistakes.")
    if chart["fallbacks"]:
        text.append(f"\nFALLBACKS: {chart['fallbacks']} answers were fallbacks, not choices.", "bold red")
    Console(highlight=False).print(text, soft_wrap=True)


def draw_chart(chart: dict[str, Any], path: Path) -> None:
    """Draw what chart.json holds."""
    from matplotlib.figure import Figure

    figure = Figure((8, 8.5), layout="constrained")
    sides = {"Agent": _rows(chart["cells"]), "Optimal": _rows(chart["optimal"])}
    for axes, (title, rows) in zip(figure.subplots(1, 2), sides.items(), strict=True):
        axes.imshow([[colour for _, colour in row] for row in rows.values()], aspect="auto")
        for y, row in enumerate(rows.values()):
            for x, (letter, _) in enumerate(row):
                axes.text(x, y, letter, ha="center", va="center", fontsize=9)
        axes.set_xticks(range(len(_UP_NAMES)), _UP_NAMES)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set(title=title, xlabel="Dealer's up card")
    fallbacks = f" ({chart['fallbacks']} FALLBACKS)" if chart["fallbacks"] else ""
    figure.suptitle(chart["agent"] + fallbacks, parse_math=False)
    figure.supxlabel(_KEY, fontsize=9)
    save_figure(figure, path)
