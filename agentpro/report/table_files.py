"""Write all that an experiment gives: its table, its tidy data, its figures and its page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from agentpro.core.errors import StoreError
from agentpro.core.files import write_text
from agentpro.core.results import Interval, Learning, Results, all_scores
from agentpro.evaluation.comparison import distinct_names
from agentpro.evaluation.pooling import whole_curve
from agentpro.report import figures, grids, latex, words
from agentpro.report.authors_results import authors_results
from agentpro.report.page import write_page
from agentpro.report.page.naming import keep_row_names
from agentpro.report.results_table import Place, ResultsTable, as_grid
from agentpro.storage.runs import Run

Record = dict[str, Any]


def write_table_files(
    table: ResultsTable,
    runs: Sequence[Run],
    places: Sequence[Place],
    folder: Path,
    tell: Callable[[str], None],
) -> list[Path]:
    """Write the tables, the data and the page, and return their paths."""
    texts = {
        "table.md": as_markdown(table, runs),
        "table.csv": as_csv(list(result_records(runs, places))),
        "table.tex": latex.as_latex(table),
    }
    if curves := list(_curve_records(runs, places)):
        texts["curve.csv"] = as_csv(curves)
    for stale in "table.pdf", "curve.csv":
        (folder / stale).unlink(missing_ok=True)
    for name, text in texts.items():
        write_text(folder / name, text)
    names = list(map(_page_name, runs, places))
    keep_row_names(runs, names, folder)
    write_page(runs, folder / "report.html", names)
    files = [folder / name for name in (*texts, "report.html")]
    try:
        files += [folder / "table.pdf"] * latex.compile_table(folder / "table.tex", folder / "table.pdf")
    except StoreError as problem:
        tell(str(problem))
    return files


def write_figures(
    table: ResultsTable, runs: Sequence[Run], places: Sequence[Place], folder: Path
) -> list[Path]:
    """Draw the table and any learning curves, and return the paths."""
    for stale in "curve.pdf", "curve.png":
        (folder / stale).unlink(missing_ok=True)
    files = figures.draw_table(table, figures.axis_title(runs[0], table.score), folder / "figure")
    named = {
        ", ".join(filter(None, [place.row, place.column * (len(table.columns) > 1)])): run
        for run, place in zip(runs, places, strict=True)
        if _has_curve(run)
    }
    if named:
        files += figures.draw_curves({"": named}, table.score, folder / "curve")
    return files


def as_markdown(table: ResultsTable, runs: Sequence[Run]) -> str:
    """The table, and under it every score of every run, and at Blackjack the authors' own."""
    details = grids.results(runs)
    details = grids.Grid(details.header, details.rows, details.notes[:1])
    return "\n".join(map(grids.as_markdown, filter(None, [as_grid(table), details, authors_results(runs)])))


def _page_name(run: Run, place: Place) -> str:
    """A row's name in the page. One that is only a folder's is left for the page to name."""
    return "" if place.row.endswith(run.name) else " · ".join(filter(None, [place.row, place.column]))


def _has_curve(run: Run) -> bool:
    return "curve" in run.summary.get("learning", {})


def _observations(runs: Sequence[Run], places: Sequence[Place]) -> Iterator[tuple[Run, Record]]:
    """Each run, or each seed of a pooled one, with the columns that say which it is."""
    varied = list(dict.fromkeys(name for place in places for name in place.varied))
    for name, pooled, place in zip(distinct_names(runs), runs, places, strict=True):
        for run in pooled.repeats or [pooled]:
            settings = run.settings
            record = {
                "run": f"{name}/{run.name}" if pooled.repeats else name,
                "method": settings.get("method") or run.summary["agent"],
                "model": run.summary["model"],
                "row": place.row,
                **{option: place.varied.get(option) for option in varied},
                "seed": settings.get("learn_seed", settings.get("seed")),
                "protocol": grids.protocol_of(run),
            }
            yield run, record


def result_records(runs: Sequence[Run], places: Sequence[Place]) -> Iterator[Record]:
    for run, record in _observations(runs, places):
        summary: Any = run.summary
        counts = {count: summary[count] for count in ("hands", "total_calls", "fallbacks", "cost")}
        costs = {
            "cost_per_hand": summary.get("cost_per_hand"),
            "learning_cost": words.cost_of_learning(summary),
        }
        remarks = {"status": words.status(summary), "warnings": " ".join(summary["warnings"])}
        yield (
            record
            | counts
            | costs
            | _figures(summary, share_learned=summary.get("learning", {}).get("share_learned"))
            | _steps(summary.get("learning"))
            | remarks
        )


def _steps(learning: Learning | None) -> Record:
    """In a solved game, the count of each step of learning."""
    counts = dict(learning.get("steps", {})) if learning else {}
    return {f"steps_{name}": count for name, count in counts.items() if name != "last_ungraded"}


def _curve_records(runs: Sequence[Run], places: Sequence[Place]) -> Iterator[Record]:
    first_seed = {seed.folder: run.repeats[0] for run in runs for seed in run.repeats}
    for run, record in _observations(runs, places):
        curve = whole_curve(run, first_seed.get(run.folder, run)) if _has_curve(run) else {}
        for calls, (_, point) in curve.items():
            yield record | {"calls": calls, "hands": point["results"]["hands"]} | _figures(point["results"])


def _figures(results: Results, **more: Interval | None) -> Record:
    """The mean and each end of every interval, in a column of its own."""
    seats = {f"seat_{seat}_payoff": payoff for seat, payoff in enumerate(results["opponent_payoffs"])}
    estimates: Mapping[str, Any] = all_scores(results) | seats | more
    return {
        f"{score}_{end}": value
        for score, estimate in estimates.items()
        for end, value in (estimate or {}).items()
    }


def as_csv(records: Sequence[Record]) -> str:
    header = list(dict.fromkeys(name for record in records for name in record))
    return "".join(grids.csv_lines(header, records))
