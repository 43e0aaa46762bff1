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
from agentpro.core.results import best_metric
from agentpro.evaluation.pooling import pool
from agentpro.experiments.job import Job
from agentpro.experiments.learning import LearningRun
from agentpro.experiments.phases import play_and_review, play_by_policy
from agentpro.experiments.session import open_session
from agentpro.experiments.spec import EXPLOIT_OPTIONS, ExploitOptions, ModelOptions, RunSpec, refuse_unknown
from agentpro.experiments.summaries import record_summary
from agentpro.exploitability.measuring import Exploitability, measure_exploitability
from agentpro.models.providers import keys_optional
from agentpro.report import figures, words
from agentpro.report.page import write_page
from agentpro.runtime.budget import Account, open_ledger
from agentpro.runtime.monitor import Monitor
from agentpro.storage.identity import RunIdentity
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
    return (plan_spec if dry_run else run_spec)(RunSpec(game, options), Monitor(progress))


@overload
def learn(game: Any, *, dry_run: Literal[False] = False, progress: bool = False, **options: Any) -> Run: ...
@overload
def learn(game: Any, *, dry_run: Literal[True], progress: bool = False, **options: Any) -> Plan: ...
def learn(game: Any, *, dry_run: bool = False, progress: bool = False, **options: Any) -> Run | Plan:
    """Learn at `game` and test the result: `agentpro learn`, with its options as keywords."""
    spec = RunSpec(game, options, learns=True)
    return (plan_spec if dry_run else run_spec)(spec, Monitor(progress))


def exploit(game: Any, *, progress: bool = False, **options: Any) -> Exploitability:
    """Measure an agent's exploitability: `agentpro exploit`, with its options as keywords.

    Call again to resume.
    """
    refuse_unknown(options, EXPLOIT_OPTIONS)
    own, monitor = ExploitOptions.pick(options), Monitor(progress)
    playing = {name: value for name, value in options.items() if name not in own.given} | {"hands": own.hands}
    job = resolve(RunSpec(game, playing), monitor.tell, source="exploit")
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
        return run_all([job], job.folder if job.is_pooled else None, monitor)[job.folder]


def run_all(
    jobs: Sequence[Job], folder: Path | None, monitor: Monitor, *, drawn: bool = True
) -> dict[Path, Run]:
    """Make or resume each job's run in turn, and give them by folder. Those in `folder` share one budget.

    `drawn` says whether each run gets a page and a figure of its own.
    """
    by_folder = {job.folder: job for job in jobs}
    folders = [repeat.folder for job in by_folder.values() for repeat in job.repeats()]
    made = {}
    with open_ledger(folder) as ledger:
        for job in jobs:
            check_stored(job)
        for job in by_folder.values():
            with _removed_if_it_fails_empty(job.folder):
                if job.is_pooled:
                    _move_to_its_seed(job, ledger)
                    keep_spec(job)
                runs = []
                for repeat in job.repeats():
                    keep_spec(repeat)
                    if len(folders) > 1:
                        number = folders.index(repeat.folder) + 1
                        monitor.tell(f"Run {number} of {len(folders)}: {repeat.folder}")
                    runs.append(_run_job(repeat, ledger, monitor))
            made[job.folder] = _pool_runs(job, runs) if job.is_pooled else runs[0]
            _draw(made[job.folder], page=drawn and job.spec.output.report, curve=drawn)
    return made


def _run_job(job: Job, ledger: dict[Path, Account], monitor: Monitor) -> Run:
    """Make or resume the run of a job that has one seed, within what the other runs have left to spend."""
    others = tuple(account for folder, account in ledger.items() if folder != job.folder)
    with open_session(replace(job, budget=replace(job.budget, elsewhere=others)), monitor) as session:
        if job.has_human:  # A person is told what every model's prompt starts with.
            monitor.tell(job.game.rules)
        if job.learning:
            work = LearningRun(session, job.learning).learn_and_test()
        else:
            work = play_and_review(session) if job.spec.agent.review else play_by_policy(session)
        record_summary(session.store, session.run(work))
    ledger[job.folder] = Account.read(job.folder)
    return Run(job.folder)


def _pool_runs(job: Job, repeats: Sequence[Run]) -> Run:
    """Store, in the job's folder, the pooled result of its learning seeds."""
    with writing(job.folder) as store:
        store.claim(RunIdentity(dict(job.settings), repeats[0].fingerprints))
        record_summary(store, pool(repeats, job.stopping.rival))
    return Run(job.folder)


def _move_to_its_seed(job: Job, ledger: dict[Path, Account]) -> None:
    """If a run with one seed is to become a pool of several, move it to the folder of that seed."""
    stored = stored_identity(job.folder)
    if not stored or stored.settings.get("pooled"):
        return
    home = job.folder / f"seed-{stored.settings.get('learn_seed', job.seed)}"
    with locked(job.folder, "run.lock"):
        files = [file for file in job.folder.iterdir() if file.suffix != ".lock" and file != home]
        home.mkdir(exist_ok=True)
        for file in sorted(files, key=lambda file: file.name.startswith("run.db")):
            file.replace(home / file.name)
    ledger.pop(job.folder, None)
    ledger[home] = Account.read(home)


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


def _draw(run: Run, *, page: bool, curve: bool) -> None:
    """Draw the run's page and its learning curve. Earlier ones would no longer agree with it, and go."""
    for name in "report.html", "curve.pdf", "curve.png":
        (run.folder / name).unlink(missing_ok=True)
    if page:
        write_page([run], run.folder / "report.html")
    learning = run.summary.get("learning")
    if curve and learning and "curve" in learning:
        plot = figures.curve_plot("", {words.method_title(learning["method"]): run}, best_metric(run.summary))
        figures.draw_curves([plot], run.folder / "curve")
