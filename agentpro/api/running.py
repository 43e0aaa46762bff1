"""Run specs: one, as `evaluate` and `learn` do, or a list of them under one budget."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from agentpro.api.dry_run import Plan, plan
from agentpro.api.models import Models
from agentpro.api.recipes import keep_spec
from agentpro.api.resolve import resolve
from agentpro.api.run_folders import check_stored
from agentpro.core.errors import AgentProError
from agentpro.core.metering import as_metered
from agentpro.core.model import Model
from agentpro.experiments.job import Job
from agentpro.experiments.running import check_folder, pool_runs, run_job
from agentpro.experiments.spec import (
    FOR_DEALT_HANDS,
    PLAY_GROUPS,
    ExploitOptions,
    ModelOptions,
    RunSpec,
    option_names,
    refuse_unknown,
)
from agentpro.exploitability.measuring import Exploitability, measure_exploitability
from agentpro.models.providers import keys_optional
from agentpro.report import figures, words
from agentpro.report.figures import curve_plot
from agentpro.report.page import write_page
from agentpro.runtime.budget import Account, open_ledger
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run
from agentpro.storage.store import locked, stored_identity, writing


@overload
def evaluate(
    game: Any, *, dry_run: Literal[False] = False, progress: bool = False, **options: Any
) -> Run: ...
@overload
def evaluate(game: Any, *, dry_run: Literal[True], progress: bool = False, **options: Any) -> Plan: ...
def evaluate(game: Any, *, dry_run: bool = False, progress: bool = False, **options: Any) -> Run | Plan:
    """Play `game` and store the run: `agentpro play`, with its options as keywords. Call again to resume.

    With `dry_run`, return only a `Plan` of what that would spend.
    """
    return (plan_spec if dry_run else run_spec)(RunSpec.of(game, options), Monitor(progress))


@overload
def learn(game: Any, *, dry_run: Literal[False] = False, progress: bool = False, **options: Any) -> Run: ...
@overload
def learn(game: Any, *, dry_run: Literal[True], progress: bool = False, **options: Any) -> Plan: ...
def learn(game: Any, *, dry_run: bool = False, progress: bool = False, **options: Any) -> Run | Plan:
    """Learn at `game` and test the result: `agentpro learn`, with its options as keywords."""
    spec = RunSpec.of(game, options, learns=True)
    return (plan_spec if dry_run else run_spec)(spec, Monitor(progress))


def exploit(game: Any, *, progress: bool = False, **options: Any) -> Exploitability:
    """Measure an agent's exploitability: `agentpro exploit`, with its options as keywords.

    Call again to resume.
    """
    of_play = [name for name in option_names(PLAY_GROUPS) if name not in FOR_DEALT_HANDS]
    refuse_unknown(options, [*of_play, *ExploitOptions.model_fields])
    own, monitor = ExploitOptions.pick(options), Monitor(progress)
    playing = {name: value for name, value in options.items() if name in of_play} | {"hands": own.hands}
    job = resolve(RunSpec.of(game, playing), monitor.tell, source="exploit")
    return measure_exploitability(job, own.samples, own.leaks, monitor)


def load_model(spec: str | Model, **options: Any) -> Model:
    """The model that a spec such as "hf:NAME" names, with model options such as `temperature`.

    Given a model of your own, it returns one whose calls a run stores and counts, whoever makes them.
    """
    refuse_unknown(options, ModelOptions.model_fields)
    return as_metered(Models(ModelOptions.pick(options), Monitor().tell).get(spec))


def plan_spec(spec: RunSpec, monitor: Monitor) -> Plan:
    with keys_optional():
        job = resolve(spec, monitor.tell)
    return plan({job.folder.name: job})


def run_spec(spec: RunSpec, monitor: Monitor, key: str = "") -> Run:
    job = resolve(spec, monitor.tell, key=key)
    with _removed_if_it_fails_empty(job.folder):
        [run] = run_all([(spec, job)], job.folder if job.is_pooled else None, monitor)
    return run


def run_all(
    resolved: Sequence[tuple[RunSpec, Job]], folder: Path | None, monitor: Monitor, *, drawn: bool = True
) -> list[Run]:
    """Make or resume the run of each spec in turn. The runs in `folder` share their limits and their calls.

    `drawn` says whether each run gets a page and a figure of its own.
    """
    folders = [repeat.folder for _, job in resolved for repeat in job.repeats()]
    results = []
    with open_ledger(folder) as ledger:
        for _, job in resolved:
            check_stored(job)
        for spec, job in resolved:
            with _removed_if_it_fails_empty(job.folder):
                _move_to_its_seed(job, ledger)
                check_folder(job)
                keep_spec(spec, job.folder)
                runs = []
                for repeat in job.repeats():
                    if len(folders) > 1:
                        number = folders.index(repeat.folder) + 1
                        monitor.tell(f"Run {number} of {len(folders)}: {repeat.folder}")
                    if job.is_pooled:
                        check_folder(repeat)
                        keep_spec(_spec_of_repeat(spec, repeat), repeat.folder)
                    runs.append(_run_within(repeat, ledger, monitor))
            run = pool_runs(runs, job.folder) if job.is_pooled else runs[0]
            write_report(run, wanted=drawn and spec.output.report)
            _write_curve(run, wanted=drawn)
            results.append(run)
    return results


def _run_within(job: Job, ledger: dict[Path, Account], monitor: Monitor) -> Run:
    others = tuple(account for folder, account in ledger.items() if folder != job.folder)
    run = run_job(replace(job, budget=replace(job.budget, elsewhere=others)), monitor)
    ledger[job.folder] = Account.read(job.folder)
    return run


def _move_to_its_seed(job: Job, ledger: dict[Path, Account]) -> None:
    """If a run with one seed is to become a pool of several, move it to the folder of that seed."""
    stored = stored_identity(job.folder)
    if not (job.is_pooled and stored) or stored.settings.get("pooled"):
        return
    home = job.folder / f"seed-{stored.settings.get('learn_seed', job.seed)}"
    with locked(job.folder, "run.lock"):
        files = [file for file in job.folder.iterdir() if file.suffix != ".lock" and file != home]
        home.mkdir(exist_ok=True)
        for file in sorted(files, key=lambda file: file.name.startswith("run.db")):
            file.replace(home / file.name)
    ledger.pop(job.folder, None)
    ledger[home] = Account.read(home)


def _spec_of_repeat(spec: RunSpec, repeat: Job) -> RunSpec:
    assert repeat.learning
    return spec.changed(seeds=None, learn_seed=repeat.learning.seed, before=repeat.learning.test_before)


@contextmanager
def _removed_if_it_fails_empty(folder: Path) -> Iterator[None]:
    """If the block makes the folder, and fails before any hand or request, leave nothing."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        yield
    except AgentProError:
        with suppress(AgentProError, OSError):
            if made and not any(_holds_work(file.parent) for file in folder.rglob("run.db")):
                shutil.rmtree(folder)
                for parent in made[1:]:
                    parent.rmdir()
        raise


def _holds_work(folder: Path) -> bool:
    with writing(folder, check=False) as store:  # It fails if another process has taken the folder.
        return bool(store.identity() or store.calls.by_model())  # A request with no reply counts too.


def write_report(run: Run, *, wanted: bool = True) -> Run:
    """Write the run's report.html, or remove an earlier one, which would no longer agree with it."""
    if wanted:
        write_page([run], run.folder / "report.html")
    else:
        (run.folder / "report.html").unlink(missing_ok=True)
    return run


def _write_curve(run: Run, *, wanted: bool) -> None:
    """Draw the run's learning curve, or remove an earlier one."""
    for name in "curve.pdf", "curve.png":
        (run.folder / name).unlink(missing_ok=True)
    learning = run.summary.get("learning")
    if wanted and learning and "curve" in learning:
        plot = curve_plot("", {words.method_title(learning["method"]): run}, words.best_metric(run.summary))
        figures.draw_curves([plot], run.folder / "curve")
