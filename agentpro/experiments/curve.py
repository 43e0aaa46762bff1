"""The learning curve: the policy as it stood at several budgets, each tested on the same unseen deals."""

from collections.abc import Sequence
from typing import NamedTuple

from agentpro.core.identity import digest
from agentpro.core.policy import Policy
from agentpro.core.results import CurvePoint
from agentpro.experiments.job import LearningConfig
from agentpro.experiments.phases import play_phase
from agentpro.experiments.session import Session

CHECKPOINT_PHASE = "checkpoint-"


class Checkpoint(NamedTuple):
    """A policy that a learner yielded, and the model calls that it had needed by then."""

    calls: int
    policy: Policy


def save_checkpoints(session: Session, checkpoints: Sequence[Checkpoint]) -> None:
    """Write each policy to the run's checkpoints/ folder."""
    for calls, policy in checkpoints:
        policy.save(session.job.folder / "checkpoints" / f"after-{calls}-calls.json")


async def measure_curve(
    session: Session, checkpoints: Sequence[Checkpoint], config: LearningConfig
) -> list[CurvePoint]:
    """Test, for each budget, the last policy that was ready within it. Equal policies share their hands."""
    job, points = session.job, []
    untaught, final = checkpoints[0].policy, checkpoints[-1].policy
    for budget in sorted({0, *config.curve}):
        ready = [policy for calls, policy in checkpoints if calls <= budget] if budget else [untaught]
        policy = ready[-1]
        if policy == final:
            phase = "after"
        elif policy == untaught:
            if config.is_later_seed:
                continue
            phase = "before"
        else:
            phase = CHECKPOINT_PHASE + digest(policy.model_dump_json())
        table = job.table.changed(agent=job.playing_by(policy))
        tally = await play_phase(session, table, phase)
        points.append(CurvePoint(calls=budget, phase=phase, results=tally.summary()))
    return points
