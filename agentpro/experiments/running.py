"""Run a job, and pool the runs of its seeds."""

from collections.abc import Sequence
from pathlib import Path

from agentpro.evaluation.pooling import pool
from agentpro.evaluation.scores import Scores
from agentpro.experiments.job import Job
from agentpro.experiments.learning import learn_and_test
from agentpro.experiments.playing import play, play_and_review
from agentpro.experiments.results import record_summary
from agentpro.experiments.session import open_session
from agentpro.runtime.monitor import Monitor
from agentpro.storage.identity import SETTINGS_FORMAT
from agentpro.storage.runs import Run
from agentpro.storage.store import reading, writing


def run_job(job: Job, monitor: Monitor) -> Run:
    """Make or resume the run of a job that has one seed."""
    with open_session(job, monitor) as session:
        if job.learning:
            summary = session.run(learn_and_test(session, job.learning))
        elif job.review:
            summary = session.run(play_and_review(session))
        else:
            summary = session.run(play(session))
        record_summary(session.store, job.folder, summary)
    return Run(job.folder)


def check_folder(job: Job) -> None:
    """Refuse if the job's folder holds another run, or is being written."""
    if (job.folder / "run.db").exists():
        with writing(job.folder, check=False) as store:
            store.check(job.identity)


def pool_runs(repeats: Sequence[Run], folder: Path) -> Run:
    """Store, in the folder that holds them, the pooled result of runs that differ in their learning seed."""
    settings = {name: value for name, value in repeats[0].settings.items() if name != "learn_seed"}
    with writing(folder) as store:
        store.put("settings", settings | {"pooled": True})
        store.put("settings_format", SETTINGS_FORMAT)
        store.put("fingerprints", repeats[0].fingerprints)
        record_summary(store, folder, pool(repeats, _rival_of(repeats[0])))
    return Run(folder)


def _rival_of(run: Run) -> Scores | None:
    """The scores of the run that `--versus` named, if it was given."""
    with reading(run.folder) as store:
        folder = store.get("rival")
    rival = folder and Run(Path(folder))
    return Scores.of_run(rival, rival.name) if rival else None
