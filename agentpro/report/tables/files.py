"""Write all that an experiment gives: its tables, diagnostics, tidy data, figures and pages."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from agentpro.core.errors import StoreError
from agentpro.core.files import write_text
from agentpro.report import figures, words
from agentpro.report.page import render, write_page
from agentpro.report.page.naming import keep_row_names
from agentpro.report.tables import latex
from agentpro.report.tables.entries import Entry, by_column
from agentpro.report.tables.model import Grid
from agentpro.report.tables.records import curve_records, result_records
from agentpro.report.tables.runs import every_score, stalls
from agentpro.report.tables.writers import as_csv, as_data, as_markdown
from agentpro.storage.runs import Run

_NOT_ALWAYS_WRITTEN = ("table.pdf", "curve.csv", "curve.pdf", "curve.png")


def write_tables(tables: Sequence[Grid], entries: Sequence[Entry], folder: Path) -> list[Path]:
    """Write the tables, their diagnostics and the tidy data, and return their paths."""
    runs, names = [entry.run for entry in entries], [entry.name for entry in entries]
    diagnostics = [grid for grid in (every_score(runs, names), stalls(runs, names)) if grid.rows]
    texts = {
        "table.md": as_markdown(*tables),
        "table.tex": latex.as_latex(*tables),
        "table.csv": as_csv(list(result_records(entries))),
        "diagnostics.md": as_markdown(*diagnostics),
    }
    if curves := list(curve_records(entries)):
        texts["curve.csv"] = as_csv(curves)
    for stale in _NOT_ALWAYS_WRITTEN:
        (folder / stale).unlink(missing_ok=True)
    for name, text in texts.items():
        write_text(folder / name, text)
    return [folder / name for name in texts]


def write_runs_page(entries: Sequence[Entry], folder: Path) -> Path:
    """Write the page of one game's runs."""
    runs, names = [entry.run for entry in entries], list(map(_page_name, entries))
    keep_row_names(runs, names, folder)
    write_page(runs, folder / "report.html", names)
    return folder / "report.html"


def _page_name(entry: Entry) -> str:
    """A row's name in the page. One that is only a folder's is left for the page to name."""
    row, column = entry.place.row, entry.place.column
    return "" if row.endswith(entry.run.name) else " · ".join(filter(None, [row, column]))


def write_tables_page(tables: Sequence[Grid], folder: Path) -> Path:
    """Write the page of an experiment at several games, whose figures link to the games' own pages."""
    write_text(folder / "report.html", render("games.html", tables=list(map(as_data, tables))))
    return folder / "report.html"


def write_pdf(folder: Path, tell: Callable[[str], None]) -> list[Path]:
    """Typeset table.tex, if pdflatex is installed."""
    try:
        return [folder / "table.pdf"] * latex.compile_table(folder / "table.tex", folder / "table.pdf")
    except StoreError as problem:
        tell(str(problem))
        return []


def write_curves(entries: Sequence[Entry], scores: Mapping[str, str], folder: Path) -> list[Path]:
    """Draw a panel of learning curves for each game and model. `scores` has each game's score."""
    panels: dict[str, dict[str, Run]] = {}
    panel_scores = {}
    for title, column in by_column(entries).items():
        learners = [entry for entry in column if entry.learning and (entry.game or "curve" in entry.learning)]
        units = [words.curve_unit(entry.run.summary) for entry in learners]
        for entry, unit in zip(learners, units, strict=True):
            panel = title if len(set(units)) == 1 else f"{title}, by {unit}"
            panels.setdefault(panel, {})[entry.place.row] = entry.run
            panel_scores[panel] = scores[entry.game]
    return figures.draw_curves(panels, panel_scores, folder / "curve") if panels else []
