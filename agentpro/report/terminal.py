"""Results in the terminal. Every cell is a `Text`, so that nothing a model wrote is read as markup."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from agentpro.core.results import Summary, all_scores
from agentpro.core.text import plain
from agentpro.forecasts.view import forecast_grid
from agentpro.report import words
from agentpro.report.phases import side_by_side
from agentpro.report.tables.model import Grid
from agentpro.report.tables.runs import curve_table, seat_table
from agentpro.storage.runs import Run


def say(text: str, style: str = "") -> None:
    """Print a line, in a `rich` style."""
    Console(highlight=False).print(Text(plain(text), style), soft_wrap=True)


def show_grid(grid: Grid) -> None:
    """Print a table, with its caption and notes."""
    columns = (Column(Text(plain(title)), overflow="fold") for title in grid.header)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_header=any(grid.header))
    for row in grid.printed():
        table.add_row(*(Text(plain(str(cell)), "bold" if cell.bold else "") for cell in row))
    console = Console(highlight=False)
    if not console.is_terminal:  # A file or a pipe has no edge to wrap at.
        console.width = 240
    console.print(table)
    if grid.caption:
        say(grid.caption)
    for note in grid.footnotes():
        say(note, "bold red" if "FALLBACKS" in note else "yellow" if note.startswith("(!)") else "dim")


def show_run(run: Run) -> None:
    """Print a run's result: what it learned, its estimates, its counts, its verdict and its files."""
    summary = run.summary
    say(f"\n{words.title(summary)}", "bold")
    if "learning" in summary and run.policy and run.policy.lessons:
        lessons = (lesson.model_dump() for lesson in run.policy.lessons)
        rows = [[one["trigger"], one["action"], words.figure(one["gain"]), one["author"]] for one in lessons]
        note = "The first lesson that applies is shown to the model. Its gain is over the next best action."
        show_grid(Grid(["Lesson: when", "Play", "Measured gain", "Author"], rows, [note]))
    if "learning" in summary and run.policy and run.policy.guideline:
        say(f"The model wrote: {run.policy.guideline.strategy}")
    show_grid(_estimates(summary))
    if "seats" in summary:
        show_grid(seat_table(summary))
    if "forecasts" in summary:
        show_grid(forecast_grid(summary["forecasts"]))
    if mistakes := summary.get("mistakes"):
        rows = [
            [" ".join(made["situation"].split()), made["action"], f"{made['cost']:.3f}", str(made["times"])]
            for made in mistakes
        ]
        show_grid(Grid(["Costliest mistakes", "Played", "Cost", "Times"], rows))
    if "learning" in summary and "curve" in summary["learning"]:
        show_grid(curve_table(summary))
    for name, fact in words.facts(summary).items():
        say(f"{name}: {fact}")
    for warning in summary["warnings"]:
        say(warning, "bold red" if warning.startswith("FALLBACKS") else "yellow")
    say(words.headline(summary), "bold")
    if "learning" in summary and summary["learning"].get("unchanged"):
        say(f"Why nothing was learned: {words.why_unchanged(run)}", "yellow")
    for name, file in ("Policy", "policy.json"), ("Curve", "curve.png"), ("Report", "report.html"):
        if (run.folder / file).exists():
            say(f"{name}: {run.folder / file}")
    say(f"Run: {run.folder}")


def _estimates(summary: Summary) -> Grid:
    columns = side_by_side(summary)
    rows = []
    for score in all_scores(summary):
        figures = (words.figure(all_scores(part).get(score), score) for part in columns.values())
        rows.append([words.score_title(score), *figures])
    rows.append(["Actions", *(words.counts(part["actions"]) for part in columns.values())])
    for count in "fallbacks", "hands":
        rows.append([count.capitalize(), *(f"{part[count]:,}" for part in columns.values())])
    return Grid([f"In {summary['unit']} per hand (95%)", *columns], rows)
