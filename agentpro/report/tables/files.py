"""Write all that an experiment gives: its tables, diagnostics, tidy data, figures and pages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agentpro.core.errors import StoreError
from agentpro.core.files import write_text
from agentpro.report import figures
from agentpro.report.page import write_page
from agentpro.report.page.naming import keep_row_names, run_address, run_names
from agentpro.report.page.results import experiment_results, with_comparisons
from agentpro.report.tables import latex
from agentpro.report.tables.entries import Entry
from agentpro.report.tables.model import Grid
from agentpro.report.tables.plotted import curve_plots, dot_plots
from agentpro.report.tables.records import curve_records, result_records
from agentpro.report.tables.runs import every_score, stalls
from agentpro.report.tables.writers import as_csv, as_markdown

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


def write_figures(entries: Sequence[Entry], score: str | None, folder: Path) -> list[Path]:
    """Draw the learning curves, if there are any, and the dot plots."""
    curves = curve_plots(entries, score)
    drawn = figures.draw_curves(curves, folder / "curve") if curves else []
    return drawn + figures.draw_table(dot_plots(entries, score), folder / "figure")


def write_games_page(entries: Sequence[Entry], score: str | None, folder: Path) -> Path:
    """Write the page of an experiment at several games, whose figures link to the games' own pages."""
    results = experiment_results("Methods by games", entries, score)
    return write_page([], folder / "report.html", results=results)


def write_runs_page(entries: Sequence[Entry], score: str | None, folder: Path) -> Path:
    """Write the page of one game's runs."""
    runs, given = [entry.run for entry in entries], list(map(_page_name, entries))
    keep_row_names(runs, given, folder)
    here, names = [replace(entry, link=run_address(entry.run)) for entry in entries], run_names(runs, given)
    title = f"Methods at {entries[0].game or runs[0].summary['game']}"
    results = with_comparisons(experiment_results(title, here, score), runs, names)
    return write_page(runs, folder / "report.html", names, results)


def _page_name(entry: Entry) -> str:
    """A row's name in the page. One that is only a folder's is left for the page to name."""
    row, column = entry.place.row, entry.place.column
    return "" if row.endswith(entry.run.name) else " · ".join(filter(None, [row, column]))


def write_pdf(folder: Path, tell: Callable[[str], None]) -> list[Path]:
    """Typeset table.tex, if pdflatex is installed."""
    try:
        return [folder / "table.pdf"] * latex.compile_table(folder / "table.tex", folder / "table.pdf")
    except StoreError as problem:
        tell(str(problem))
        return []
