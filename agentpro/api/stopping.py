"""From --precision and --versus to a job that may end early."""

from dataclasses import replace

from agentpro.api.options import Options
from agentpro.core.errors import InputError
from agentpro.evaluation.comparison import table_mismatch
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.stopping import Stopping
from agentpro.experiments.job import Job
from agentpro.storage.identity import RunIdentity
from agentpro.storage.runs import Run, open_run

_MOST_HANDS_UNLESS_TOLD = 10_000


def with_stopping(job: Job, options: Options) -> Job:
    """The job with the options' goals. Unless --hands is given, it may go on for as long as they need."""
    precision, versus = options.limits.precision, options.limits.versus
    if precision is None and versus is None:
        return job
    if job.review:
        raise InputError("--summarize and --reflect change the agent as it plays, so it cannot stop early.")
    rival, hands = None, _MOST_HANDS_UNLESS_TOLD
    if versus:
        run = open_run(versus)
        _check_comparable(job, run)
        rival = Scores.of_run(run, run.name)
        hands = run.summary["deals"] * job.table.games_per_deal
    if "hands" in options.table.model_fields_set:
        hands = job.hands
    return replace(job, stopping=Stopping(precision, rival), hands=hands)


def _check_comparable(job: Job, rival: Run) -> None:
    if rival.folder.resolve() == job.folder.resolve():
        raise InputError(f"--versus names this run itself, {rival.folder}.")
    if not rival.summary["deals"]:
        raise InputError(f"--versus needs a run with finished hands, and {rival.folder} has none.")
    theirs = RunIdentity(rival.settings, rival.fingerprints)
    rotations = [job.rotation, rival.settings.get("rotation") or "none"]
    if problem := table_mismatch(job.identify(), theirs, rotations, deals=True):
        cause = problem.partition(" Add --unpaired")[0]
        raise InputError(f"This run and {rival.name} are not comparable: {cause}")
