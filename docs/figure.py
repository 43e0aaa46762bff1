"""Draw the README's figure from the recorded results: make results && python docs/figure.py"""

from pathlib import Path

from matplotlib.figure import Figure

from agentpro import open_run
from agentpro.core.results import Interval

RESULTS = Path("save/results")
MODEL = "SmolLM3-3B"
LEDUC = {"caller": "calls too much", "bluffer": "bluffs too much", "folder": "folds too much"}
TRIVIAL = ("always-call", "always-raise", "always-fold")
ROWS = {"Untaught model": "C1", "Best trivial bot": "C7", "Tally alone, no model": "C4", "Taught model": "C0"}


def best_trivial(folder: Path, score: str) -> Interval:
    bots = [open_run(folder / bot).summary[score] for bot in TRIVIAL]
    return (min if score == "regret" else max)(bots, key=lambda estimate: estimate["mean"])


def summary_of(folder: Path, pattern: str) -> dict:
    [run] = folder.glob(pattern)
    return open_run(run).summary


def leduc_rows(folder: Path) -> list[Interval]:
    """The regret of each of `ROWS` against one opponent."""
    taught = summary_of(folder, f"grounded-{MODEL}")
    untaught, tally = taught["learning"]["before"], taught["learning"]["controls"]["tally"]["results"]
    return [untaught["regret"], best_trivial(folder, "regret"), tally["regret"], taught["regret"]]


def holdem_rows() -> list[Interval]:
    """The adjusted payoff of each of `ROWS`. Only the untaught model has no long test."""
    score, long_test = "adjusted_payoff", RESULTS / "holdem-long"
    untaught = summary_of(RESULTS / "holdem", f"grounded*-{MODEL}")["learning"]["before"]
    tally, taught = summary_of(long_test, "playbook*"), summary_of(long_test, f"vanilla*-{MODEL}")
    return [untaught[score], best_trivial(long_test, score), tally[score], taught[score]]


def draw(axes, title: str, rows: list[Interval]) -> None:
    for place, (row, colour) in enumerate(zip(rows, ROWS.values(), strict=True)):
        errors = [[row["mean"] - row["low"]], [row["high"] - row["mean"]]]
        axes.errorbar(row["mean"], place, xerr=errors, marker="o", capsize=3, color=colour)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_title(title, fontsize="medium")
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)


if __name__ == "__main__":
    figure = Figure((10, 2.5), layout="constrained")
    panels = figure.subplots(1, 4, sharey=True, width_ratios=[1, 1, 1, 1.4])
    for axes, (name, habit) in zip(panels, LEDUC.items(), strict=False):
        draw(axes, f"Leduc, against a bot that\n{habit}", leduc_rows(RESULTS / "leduc" / name))
    draw(panels[3], "Limit Hold'em, against\nDQN, DMC and a rule bot", holdem_rows())
    panels[1].set_xlabel("Regret, in big blinds a hand (lower is better)")
    panels[3].set_xlabel("Big blinds won a hand, luck-adjusted")
    panels[0].set_yticks(range(len(ROWS)), ROWS)
    panels[0].set_ylim(len(ROWS) - 0.5, -0.5)
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=130)
