"""The Results view of an experiment, a tournament or any several runs: plots first, and then tables."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from agentpro.core.errors import InputError
from agentpro.evaluation.comparison import mismatch
from agentpro.evaluation.estimates import joint_level, verdict
from agentpro.evaluation.scores import Scores
from agentpro.report import words
from agentpro.report.page.naming import model_name, run_address
from agentpro.report.page.packing import Json
from agentpro.report.tables.entries import Entry, Place
from agentpro.report.tables.questions import curve_plots, dot_plots, experiment_tables
from agentpro.report.tables.runs import every_score, verdict_table
from agentpro.report.tournament import Tournament
from agentpro.storage.runs import Run


def experiment_results(title: str, entries: Sequence[Entry], score: str | None = None) -> Json:
    """The view of an experiment's entries, by that score or else by the most precise."""
    return {
        "title": title,
        "dots": [plot.as_data() for plot in dot_plots(entries, score)],
        "curves": curve_plots(entries, score),
        "tables": [grid.as_data() for grid in experiment_tables(entries, score)],
    }


def tournament_results(tournament: Tournament, link: Callable[[Run], str]) -> Json:
    """The view of a tournament. `link` gives the address of a pair's run."""
    return {
        "title": f"A tournament at {tournament.runs[0].summary['game']}",
        "dots": [tournament.plot().as_data()] if tournament.standings else [],
        "curves": [],
        "tables": [grid.as_data() for grid in tournament.grids(link) if grid.rows],
    }


def results_of(runs: Sequence[Run], names: Sequence[str], page: Path) -> Json | None:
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
    return experiment_results(title, entries) | pairwise_results(runs, names)


def pairwise_results(runs: Sequence[Run], names: Sequence[str]) -> Json:
    """Every score of each run, and a verdict on every pair that can have one."""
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
    grid = verdict_table(found, words.units(runs))
    grid.notes.extend(left_out)
    return {"verdicts": grid, "diagnostics": every_score(runs, names)}
