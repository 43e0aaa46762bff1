"""Write all that an experiment gives: its tables, diagnostics, tidy data, figures and pages."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentpro.core.errors import StoreError
from agentpro.core.files import write_text
from agentpro.core.results import Learning, Results, all_scores, state_of, transfers_of
from agentpro.evaluation.pooling import first_seed, seeds_of, whole_curve
from agentpro.experiments.spec import protocol_of
from agentpro.report import figures, words
from agentpro.report.page import write_page
from agentpro.report.page.naming import keep_row_names, run_address, run_names
from agentpro.report.page.results import experiment_results, pairwise_results
from agentpro.report.tables import latex
from agentpro.report.tables.entries import Entry
from agentpro.report.tables.model import Grid
from agentpro.report.tables.questions import curve_plots, dot_plots
from agentpro.report.tables.runs import every_score, stall_table
from agentpro.report.tables.writers import as_csv, as_markdown
from agentpro.storage.runs import Run

Record = dict[str, Any]

_NOT_ALWAYS_WRITTEN = ("table.pdf", "curve.csv", "curve.pdf", "curve.png")


def write_tables(
    tables: Sequence[Grid], entries: Sequence[Entry], folder: Path, tell: Callable[[str], None]
) -> list[Path]:
    """Write the tables, their diagnostics and the tidy data, and a PDF if pdflatex is installed."""
    runs, names = [entry.run for entry in entries], [entry.name for entry in entries]
    diagnostics = [grid for grid in (every_score(runs, names), stall_table(runs, names)) if grid.rows]
    texts = {
        "table.md": as_markdown(*tables),
        "table.tex": latex.as_latex(*tables),
        "table.csv": as_csv(list(_result_records(entries))),
        "diagnostics.md": as_markdown(*diagnostics),
    }
    if curves := list(_curve_records(entries)):
        texts["curve.csv"] = as_csv(curves)
    for stale in _NOT_ALWAYS_WRITTEN:
        (folder / stale).unlink(missing_ok=True)
    for name, text in texts.items():
        write_text(folder / name, text)
    written = [folder / name for name in texts]
    try:
        if latex.compile_table(folder / "table.tex", folder / "table.pdf"):
            written.append(folder / "table.pdf")
    except StoreError as problem:
        tell(str(problem))
    return written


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
    runs, given = [entry.run for entry in entries], []
    for entry in entries:  # A name that is only a folder's is left for the page to make.
        row, column = entry.place.row, entry.place.column
        given.append("" if row.endswith(entry.run.name) else " · ".join(filter(None, [row, column])))
    keep_row_names(runs, given, folder)
    here, names = [replace(entry, link=run_address(entry.run)) for entry in entries], run_names(runs, given)
    title = f"Methods at {entries[0].game or runs[0].summary['game']}"
    results = experiment_results(title, here, score) | pairwise_results(runs, names)
    return write_page(runs, folder / "report.html", names, results)


def _result_records(entries: Sequence[Entry]) -> Iterator[Record]:
    """Tidy data: a record for each seed of each row."""
    for _, run, record in _seeds(entries):
        summary: Any = run.summary
        record |= {count: summary[count] for count in ("hands", "total_calls", "fallbacks", "cost")}
        record["cost_per_hand"] = summary.get("cost_per_hand")
        record |= {f"learning_{what}": words.per_seed(summary, what) for what in ("cost", *words.USED)}
        if state_of(summary) != "not started":
            record |= _figures(summary) | (_learning(summary["learning"]) if "learning" in summary else {})
        remarks = {"status": words.status(summary), "warnings": " ".join(summary["warnings"])}
        yield record | {"state": state_of(summary)} | remarks


def _curve_records(entries: Sequence[Entry]) -> Iterator[Record]:
    for entry, run, record in _seeds(entries):
        if "curve" in run.summary.get("learning", {}):
            unit = "calls" if words.curve_unit(run.summary) == "calls" else "learning_hands"
            for budget, (_, point) in whole_curve(run, first_seed(entry.run)).items():
                yield record | {unit: budget, "hands": point["results"]["hands"]} | _figures(point["results"])


def _seeds(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Run, Record]]:
    """Each run, or each seed of a pooled one, with the columns that say which it is."""
    varied = list(dict.fromkeys(name for entry in entries for name in entry.place.varied))
    for entry in entries:
        for run in seeds_of(entry.run) or [entry.run]:
            settings = run.settings
            record = {
                **({"game": entry.game} if entry.game else {}),
                "run": run.name if run is entry.run else f"{entry.run.name}/{run.name}",
                "method": settings.get("method") or run.summary["agent"],
                "model": run.summary["model"],
                "row": entry.place.row,
                **{option: entry.place.varied.get(option) for option in varied},
                "seed": settings.get("learn_seed", settings.get("seed")),
                "protocol": protocol_of(settings),
            }
            yield entry, run, record


def _learning(learning: Learning) -> Record:
    """The share learned, the gain over each control, the other tests, and the count of each step."""
    record = _ends({"share_learned": learning.get("share_learned")})
    for name, control in learning.get("controls", {}).items():
        record |= _ends({f"gain_over_{name}": control.get("comparison", {}).get("difference")})
    for transfer in transfers_of(learning).values():
        against, ends = "+".join(transfer["opponents"]), _ends(all_scores(transfer["after"]))
        record |= {f"against_{against}_{name}": end for name, end in ends.items()}
    steps = learning.get("steps", {})
    return record | {f"steps_{name}": count for name, count in steps.items() if name != "last_ungraded"}


def _figures(results: Results) -> Record:
    seats = {f"seat_{seat}_payoff": payoff for seat, payoff in enumerate(results["opponent_payoffs"])}
    return _ends(all_scores(results) | seats)


def _ends(estimates: Mapping[str, Any]) -> Record:
    """The mean and each end of every interval, in a column of its own."""
    return {f"{name}_{end}": value for name, one in estimates.items() for end, value in (one or {}).items()}
