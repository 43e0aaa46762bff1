"""Rows: results that each take one job, or one for each learning seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from agentpro.api.experiment import Experiment
from agentpro.api.identity import naming_settings, settings_of
from agentpro.api.jobs import Notify, default_folder, make_job
from agentpro.api.options import Options
from agentpro.api.parts import make_parts
from agentpro.api.recipes import Command, keep_recipe
from agentpro.core.errors import InputError, SettingsChanged
from agentpro.experiments.job import Job
from agentpro.experiments.running import pool_runs, run_jobs
from agentpro.report import figures, words
from agentpro.report.page import write_page
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run
from agentpro.storage.store import stored_identity


@dataclass(frozen=True)
class Row:
    """One result to be made. Where it is `pooled`, its folder holds the folders of its jobs."""

    folder: Path
    jobs: Sequence[Job]
    pooled: bool
    report: bool


def make_row(game: Any, options: Options, notify: Notify, key: str = "") -> Row:
    """The row that the options describe. Nothing is written, and no model is called."""
    learning = options.learning
    if not (learning and learning.seeds):
        job = _repeatable_job(game, options, notify, key)
        return Row(job.folder, [job], pooled=False, report=options.output.report)

    if len(set(learning.seeds)) < len(learning.seeds):
        raise InputError("--seeds names a seed twice, and a repeat with the same seed would add nothing.")
    if learning.learn_seed is not None:
        raise InputError("Give --seeds or --learn-seed, not both.")
    folder = options.output.out or _pooled_folder(game, options, key)
    stored = stored_identity(folder)
    if stored and not stored.settings.get("pooled"):
        raise SettingsChanged(f"{folder} holds a run with a single seed. Use another --out for --seeds.")
    jobs: list[Job] = []
    for seed in learning.seeds:
        # The untaught agent is the same for every seed, so it is tested once.
        before = learning.before and not jobs
        repeat = options.changed(seeds=None, learn_seed=seed, before=before, out=folder / f"seed-{seed}")
        jobs.append(_repeatable_job(game, repeat, notify if not jobs else lambda _: None, key))
    recipes = [jobs[0].keep_recipe, _recipe_keeper(game, options, folder)]
    jobs[0] = replace(jobs[0], keep_recipe=lambda: _call_all(recipes))
    return Row(folder, jobs, pooled=True, report=options.output.report)


def _repeatable_job(game: Any, options: Options, notify: Notify, key: str) -> Job:
    job = make_job(game, options, notify, key)
    return replace(job, keep_recipe=_recipe_keeper(game, options, job.folder))


def _recipe_keeper(game: Any, options: Options, folder: Path) -> Callable[[], None]:
    command: Command = "learn" if options.learning else "play"
    return partial(keep_recipe, command, Experiment(command, game, options.given), folder)


def _call_all(functions: Sequence[Callable[[], None]]) -> None:
    for function in functions:
        function()


def run_rows(rows: Sequence[Row], monitor: Monitor) -> list[Run]:
    """Make or resume each row, all under one budget, and write their pages."""
    runs = run_jobs([job for row in rows for job in row.jobs], monitor)
    results = []
    for row in rows:
        repeats = list(islice(runs, len(row.jobs)))
        results.append(pool_runs(repeats, row.folder) if row.pooled else repeats[0])
        write_report(results[-1], wanted=row.report)
        _write_curve(results[-1])
    return results


def write_report(run: Run, *, wanted: bool = True) -> Run:
    """Write the run's report.html, or remove an earlier one, which would no longer agree with it."""
    if wanted:
        write_page([run], run.folder / "report.html")
    else:
        (run.folder / "report.html").unlink(missing_ok=True)
    return run


def _write_curve(run: Run) -> None:
    """Draw the run's learning curve, or remove an earlier one."""
    for name in "curve.pdf", "curve.png":
        (run.folder / name).unlink(missing_ok=True)
    learning = run.summary.get("learning")
    if learning and "curve" in learning:
        figures.draw_curves({learning["method"]: run}, words.best_metric(run.summary), run.folder / "curve")


def _pooled_folder(game: Any, options: Options, key: str) -> Path:
    """Named without the seeds, so that adding one plays only that one."""
    parts = make_parts(game, options, key)
    return default_folder(naming_settings(parts, settings_of(parts)) | {"pooled": True})
