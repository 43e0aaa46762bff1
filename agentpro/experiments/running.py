"""Carry out jobs: one by itself, or several under one budget."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from agentpro.evaluation.pooling import pool
from agentpro.experiments.job import Job
from agentpro.experiments.learning import learn_and_test
from agentpro.experiments.playing import play, play_and_review
from agentpro.experiments.results import record_summary
from agentpro.experiments.session import open_session
from agentpro.runtime.budget import Spent
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run
from agentpro.storage.store import writing


def run_job(job: Job, monitor: Monitor) -> Run:
    """Make or resume the job's run."""
    with open_session(job, monitor) as session:
        if job.course:
            summary = session.run(learn_and_test(session, job.course))
        elif job.review:
            summary = session.run(play_and_review(session))
        else:
            summary = session.run(play(session))
        record_summary(session.store, job.folder, summary)
    return Run(job.folder)


def run_jobs(jobs: Sequence[Job], monitor: Monitor) -> Iterator[Run]:
    """Make or resume each job's run in turn. The limits on calls and cost cover all of them together."""
    for number, job in enumerate(jobs, 1):
        elsewhere = stored_usage(other for other in jobs if other is not job)
        if len(jobs) > 1:
            monitor.tell(f"Run {number} of {len(jobs)}: {job.folder}")
        yield run_job(replace(job, budget=replace(job.budget, elsewhere=elsewhere)), monitor)


def stored_usage(jobs: Iterable[Job]) -> tuple[Spent, ...]:
    """What each of those jobs' runs has paid for so far, if anything."""
    spent = []
    for job in jobs:
        if (job.folder / "run.db").is_file():
            with writing(job.folder, check=False) as store:  # A killed run may not have made its tables yet.
                if usage := store.calls.by_model():
                    spent.append(job.budget.prices.or_stored(store).spent(usage))
    return tuple(spent)


def pool_runs(repeats: Sequence[Run], folder: Path) -> Run:
    """Store, in the folder that holds them, the pooled result of runs that differ in their learning seed."""
    settings = {name: value for name, value in repeats[0].settings.items() if name != "learn_seed"}
    with writing(folder) as store:
        store.put("settings", settings | {"pooled": True})
        store.put("fingerprints", repeats[0].fingerprints)
        record_summary(store, folder, pool(repeats))
    return Run(folder)
