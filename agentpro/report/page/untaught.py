"""Find the test of a learning run's untaught agent, which another run of the page may hold."""

from collections.abc import Sequence

from agentpro.core.results import Results
from agentpro.evaluation.comparison import mismatch
from agentpro.evaluation.pooling import first_seed
from agentpro.storage.runs import Run

_OF_THE_AGENT = (
    "agent",
    "model",
    "policy",
    "prompts",
    "self_model",
    "belief",
    "analogy",
    "hints",
    "forecast",
)


def untaught_run(run: Run, others: Sequence[Run]) -> Run | None:
    """The run itself, its first seed, or one in which the same agent met the same deals without learning."""
    if "learning" not in run.summary:
        return None
    if "before" in run.summary["learning"]:
        return first_seed(run)
    return next((other for other in others if _is_untaught(other, run)), None)


def untaught_test(run: Run) -> tuple[str, Results]:
    """The phase and the results of the untaught agent, in a run that `untaught_run` gave."""
    if learning := run.summary.get("learning"):
        return "before", learning["before"]
    return run.summary["phase"], run.summary


def _is_untaught(other: Run, run: Run) -> bool:
    if "learning" in other.summary or mismatch(other, run, deals=True):
        return False
    names = {*_OF_THE_AGENT, *(name for name, value in other.settings.items() if value)}
    return all((run.settings.get(name) or None) == (other.settings.get(name) or None) for name in names)
