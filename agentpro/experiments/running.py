"""Run a job: play or learn, and pool the runs of its seeds."""

from collections.abc import Sequence
from contextlib import aclosing
from functools import partial
from pathlib import Path

from agentpro.core.policy import Policy
from agentpro.core.results import Summary
from agentpro.core.table import FittedScoring
from agentpro.evaluation.estimates import verdict
from agentpro.evaluation.pooling import pool
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import Totals
from agentpro.experiments.job import Job
from agentpro.experiments.learning import learn_and_test
from agentpro.experiments.phases import StoredHands, keep_deal, play_phase
from agentpro.experiments.session import (
    Session,
    control_warnings,
    keep_policy,
    open_session,
    record_summary,
    summarise_session,
)
from agentpro.matches.table import MatchTable
from agentpro.runtime.monitor import Monitor
from agentpro.storage.identity import SETTINGS_FORMAT
from agentpro.storage.runs import Run
from agentpro.storage.store import reading, writing


def run_job(job: Job, monitor: Monitor) -> Run:
    """Make or resume the run of a job that has one seed."""
    with open_session(job, monitor) as session:
        if job.has_human:  # A person is told what every model's prompt starts with.
            monitor.tell(job.game.rules)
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


async def play(session: Session) -> Summary:
    """Play the job's hands by a fixed policy, and any control: the same matches without memory."""
    policy, table = session.job.policy, session.job.table
    totals = await play_phase(session, table, "play")
    if policy != Policy(game=policy.game):
        session.store.put("policy", policy.model_dump())
    if not (isinstance(table, MatchTable) and table.rules.control):
        return summarise_session(session, totals, "play")
    control = (await play_phase(session, table.without_memory(), "no-memory")).summary()
    summary = summarise_session(session, totals, "play")
    summary["match"]["control"] = control
    summary["warnings"] += control_warnings(control, "no memory")
    if summary["hands"] and control["hands"]:
        scores = partial(Scores.of_phase, session.store)
        summary["match"]["comparison"] = verdict(scores("play", summary), scores("no-memory", control))
    return summary


async def play_and_review(session: Session) -> Summary:
    """Play one deal at a time, so that each sees the reviews of all before it and none of its own."""
    job = session.job
    scoring, policy = FittedScoring(job.table), job.policy
    table = scoring.table
    numbers = table.games(job.hands)
    totals = Totals(job.game.stake, job.lower_is_better)
    reflector, stored = job.new_reflector(job.seed), StoredHands(session, table, "play")
    with session.progress("play", len(numbers)):
        async with session.within_budget():
            for first in numbers[:: table.games_per_deal]:
                table = table.changed(agent=job.playing_by(policy))
                games = range(first, first + table.games_per_deal)
                async with aclosing(session.arena.hands(table, games)) as playing:
                    hands = [hand async for hand in playing]
                stored.check(first, hands)
                scoring.score(hands)
                keep_deal(session, hands, "play", totals)
                for hand in hands:
                    session.show(hand)
                    policy = await job.review.after(hand, policy, reflector)
    if session.stopped:
        stored.drop_unchecked(len(totals))
    keep_policy(session, policy)
    summary = summarise_session(session, totals, "play")
    summary["warnings"].append(
        "The agent changed between hands, so these figures average over its whole course."
    )
    summary["reflections"] = reflector.asked
    summary["unusable_reflections"] = reflector.unusable
    return summary
