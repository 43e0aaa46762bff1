"""The Results view of an experiment, a tournament or any several runs: plots first, and then tables."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

from agentpro.core.errors import InputError
from agentpro.evaluation.comparison import mismatch
from agentpro.evaluation.estimates import joint_level, verdict
from agentpro.evaluation.scores import Scores
from agentpro.report.page.naming import model_name, run_address
from agentpro.report.plots import CurvePlot
from agentpro.report.tables.entries import Entry, Place
from agentpro.report.tables.model import Grid
from agentpro.report.tables.plotted import curve_plots, dot_plots
from agentpro.report.tables.questions import experiment_tables
from agentpro.report.tables.runs import every_score, verdicts
from agentpro.report.tables.writers import as_data
from agentpro.report.tournament import Tournament
from agentpro.storage.runs import Run


@dataclass
class ResultsView:
    """What the view shows. The rows of `diagnostics` and `verdicts` name runs of the page."""

    title: str
    dots: list[dict[str, Any]]
    tables: list[dict[str, Any]]
    curves: list[CurvePlot] = field(default_factory=list)
    verdicts: Grid | None = None
    diagnostics: Grid | None = None


def experiment_results(title: str, entries: Sequence[Entry], score: str | None = None) -> ResultsView:
    dots = [plot.as_data() for plot in dot_plots(entries, score)]
    tables = list(map(as_data, experiment_tables(entries, score)))
    return ResultsView(title, dots, tables, curve_plots(entries, score))


def tournament_results(tournament: Tournament, link: Callable[[Run], str]) -> ResultsView:
    """`link` gives the address of a pair's run."""
    title = f"A tournament at {tournament.runs[0].summary['game']}"
    dots = [tournament.plot().as_data()] if tournament.standings else []
    return ResultsView(title, dots, [as_data(grid) for grid in tournament.grids(link) if grid.rows])


def results_of(runs: Sequence[Run], names: Sequence[str], page: Path) -> ResultsView | None:
    """The view of a tournament's runs, or of any others. None for a run alone."""
    if len(runs) == 1 and page.parent != runs[0].folder.parent:
        return None
    if tournament := Tournament.played_in(runs):
        return tournament_results(tournament, run_address)
    if len(runs) == 1:
        return None
    games = {run.summary["game"] for run in runs}
    entries = []
    for run, name in zip(runs, names, strict=True):
        place = Place(name.replace(f" · {model_name(run)}", "", 1), model_name(run))
        entries.append(Entry(run, place, run.summary["game"] * (len(games) > 1), run_address(run)))
    title = f"{len(runs)} runs at {', '.join(sorted(games))}"
    return with_comparisons(experiment_results(title, entries), runs, names)


def with_comparisons(view: ResultsView, runs: Sequence[Run], names: Sequence[str]) -> ResultsView:
    """Add every score of each run, and a verdict on every pair that can have one."""
    played = [(run, name) for run, name in zip(runs, names, strict=True) if run.summary["deals"]]
    tested = [name for _, name in played]
    left_out = [f"{name} is left out, as it has no test hands." for name in names if name not in tested]
    pairs = []
    for (first, first_name), (second, second_name) in combinations(played, 2):
        if problem := mismatch(first, second, deals=False):
            left_out.append(f"{first_name} and {second_name} are not compared: {problem}")
        else:
            scores = Scores.of_run(first, first_name), Scores.of_run(second, second_name)
            pairs.append((scores, not mismatch(first, second, deals=True)))

    found, level = [], joint_level(len(pairs) or 1)
    for scores, met_the_same_deals in pairs:
        paired = None
        with suppress(InputError):  # Two logs may share no deal.
            paired = verdict(*scores, level=level) if met_the_same_deals else None
        found.append(paired or verdict(*scores, level=level, paired=False))
    view.verdicts = verdicts(found, " or ".join(dict.fromkeys(run.summary["unit"] for run in runs)))
    view.verdicts.notes.extend(left_out)
    view.diagnostics = every_score(runs, names)
    return view
