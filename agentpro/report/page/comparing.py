"""The Comparison view: each run's results, and a verdict on every pair that can have one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from agentpro.core.errors import InputError
from agentpro.core.results import Comparison
from agentpro.evaluation.comparison import mismatch
from agentpro.evaluation.estimates import joint_level, verdict
from agentpro.evaluation.scores import Scores
from agentpro.report.page.overview import is_imported
from agentpro.report.tables.model import Grid
from agentpro.report.tables.runs import COST_TITLES, every_score, verdicts
from agentpro.storage.runs import Run

_NOT_IN_A_LOG = ("Calls", "Fallbacks", *COST_TITLES)


@dataclass
class Comparisons:
    """What the Comparison view shows. Each row of `results` starts with the name of its run."""

    results: Grid
    verdicts: Grid
    left_out: list[str]


def compare_all(runs: Sequence[Run], names: Sequence[str]) -> Comparisons:
    """Compare the runs in pairs. One that cannot be compared takes no other pair with it."""
    played = [(run, name) for run, name in zip(runs, names, strict=True) if run.summary["deals"]]
    left_out = [
        f"{name} is left out, as it has no test hands."
        for run, name in zip(runs, names, strict=True)
        if not run.summary["deals"]
    ]
    pairs = []
    for (first, first_name), (second, second_name) in combinations(played, 2):
        if problem := mismatch(first, second, deals=False):
            left_out.append(f"{first_name} and {second_name} are not compared: {problem}")
        else:
            pairs.append((first, first_name, second, second_name))
    found = [_compare(*pair, level=joint_level(len(pairs))) for pair in pairs]
    units = " or ".join(dict.fromkeys(run.summary["unit"] for run in runs))
    return Comparisons(_results(runs, names), verdicts(found, units), left_out)


def _compare(first: Run, first_name: str, second: Run, second_name: str, *, level: float) -> Comparison:
    """Paired if the runs met the same deals, and otherwise unpaired."""
    scores = Scores.of_run(first, first_name), Scores.of_run(second, second_name)
    if not mismatch(first, second, deals=True):
        with suppress(InputError):  # Two logs may share no deal.
            return verdict(*scores, level=level)
    return verdict(*scores, level=level, paired=False)


def _results(runs: Sequence[Run], names: Sequence[str]) -> Grid:
    grid = every_score(runs, names)
    rows = [
        [
            "unknown" if is_imported(run) and title in _NOT_IN_A_LOG else cell
            for title, cell in zip(grid.header, row, strict=True)
        ]
        for run, row in zip(runs, grid.rows, strict=True)
    ]
    imports = [
        f"{name} is imported from a log." for run, name in zip(runs, names, strict=True) if is_imported(run)
    ]
    return Grid(grid.header, rows, [grid.notes[0], *imports, *grid.notes[1:]])
