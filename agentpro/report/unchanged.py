"""Why learning left a policy as it was, and what to try."""

from typing import NamedTuple

from agentpro.report.terminal import say
from agentpro.storage.runs import Run


class Explanation(NamedTuple):
    """Two sentences: what went wrong, and the change that is likeliest to help."""

    why: str
    remedy: str


def show_why_unchanged(run: Run) -> None:
    """Print the explanation, if the run set out to learn and did not."""
    if "learning" in run.summary and run.summary["learning"].get("unchanged"):
        say(f"Why nothing was learned: {' '.join(why_unchanged(run))}", "yellow")


def why_unchanged(run: Run) -> Explanation:
    """The first step of learning that came to nothing, in a run whose policy did not change."""
    learning = run.summary["learning"]
    events = [event for one in run.repeats or [run] for event in one.events]
    kinds = [event["kind"] for event in events]
    asked = learning["reflections"]
    if asked and 2 * learning["unusable_reflections"] > asked:
        return Explanation(
            "Most reflections lacked the parts that were asked for.",
            "Try a stronger --reflector, or more --max-tokens.",
        )
    if learning["stopped"] or not (learning["calls"] or learning.get("hands")):
        return Explanation("The budget ended before anything was kept.", "Rerun with a larger one.")
    if "candidate" in kinds:
        return Explanation(
            f"No candidate was accepted, of {kinds.count('candidate'):,} tried.",
            "Try more --dev-deals, to tell a small gain from noise, or --method grounded.",
        )
    if "playbooks" in kinds or ("tally" in kinds and not asked):
        return Explanation(
            "No action was shown to be better than the others in any situation.",
            "Try more --learn-hands, or features that tell the situations apart.",
        )
    if any(event["kind"] == "trial" and event.get("reflections") for event in events):
        return Explanation(
            "No reflection was seen to turn a failed deal into a win.",
            "Try more --train-deals, or --keep latest.",
        )
    if not asked:
        return Explanation(
            "It met no hand to reflect on.", "Try more --train-deals, or opponents that it can lose to."
        )
    return Explanation(
        "Nothing that the model wrote was kept.", "Try more --learn-calls, or a stronger --reflector."
    )
