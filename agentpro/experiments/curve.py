"""The learning curve: the policy as it stood at several budgets, each tested on the same unseen deals."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agentpro.core.identity import digest
from agentpro.core.policy import Policy
from agentpro.core.results import CurveUnit
from agentpro.experiments.job import LearningConfig


class Checkpoint(NamedTuple):
    """A policy that a learner yielded, and the model calls and hands that it had used by then."""

    policy: Policy
    calls: int = 0
    hands: int = 0

    def spent(self, unit: CurveUnit) -> int:
        return self.hands if unit == "hands" else self.calls


def curve_unit(config: LearningConfig) -> CurveUnit:
    """A curve runs over hands where learning has a budget of hands, and otherwise over calls."""
    return "calls" if config.max_hands is None else "hands"


def save_checkpoints(checkpoints: Sequence[Checkpoint], unit: CurveUnit, folder: Path) -> None:
    """Write each policy to the run's checkpoints/ folder."""
    for checkpoint in checkpoints:
        checkpoint.policy.save(folder / "checkpoints" / f"after-{checkpoint.spent(unit)}-{unit}.json")


def curve_policies(
    checkpoints: Sequence[Checkpoint], config: LearningConfig
) -> Iterator[tuple[int, str, Policy]]:
    """Each budget, the phase of its test, and the last policy that was ready within it.

    Equal policies share a phase, and so are tested once.
    """
    untaught, final, unit = checkpoints[0].policy, checkpoints[-1].policy, curve_unit(config)
    for budget in sorted({0, *config.curve}):
        ready = [point.policy for point in checkpoints if point.spent(unit) <= budget]
        policy = ready[-1] if budget else untaught
        if policy == final:
            yield budget, "after", policy
        elif policy != untaught:
            yield budget, f"checkpoint-{digest(policy.model_dump_json())}", policy
        elif not config.is_later_seed:
            yield budget, "before", policy
