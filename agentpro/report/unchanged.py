"""Why learning left a policy as it was, and what to try."""

from typing import NamedTuple

from agentpro.storage.runs import Run


class Explanation(NamedTuple):
    """Two sentences: what went wrong, and the change that is likeliest to help."""

    why: str
    remedy: str


def why_unchanged(run: Run) -> Explanation:
    """The first step of learning that came to nothing, in a run whose policy did not change."""
    learning = run.summary["learning"]
    events = [event for one in run.repeats or [run] for event in one.events]
    kinds = [event["kind"] for event in events]
    asked = learning["reflections"]
    if 2 * learning["unusable_reflections"] > asked > 0:
        why = "Most reflections lacked the parts that were asked for."
        return Explanation(why, "Try a stronger --reflector, or more --max-tokens.")
    if learning["stopped"] or not (learning["calls"] or learning.get("hands")):
        return Explanation("The budget ended before anything was kept.", "Rerun with a larger one.")
    if "candidate" in kinds:
        why = f"No candidate was accepted, of {kinds.count('candidate'):,} tried."
        return Explanation(why, "Try more --dev-deals, to tell a gain from noise, or --method grounded.")
    if "playbooks" in kinds or ("tally" in kinds and not asked):
        why = "No action was shown to be better than the others in any situation."
        return Explanation(why, "Try more --learn-hands, or features that tell the situations apart.")
    if any(event["kind"] == "trial" and event.get("reflections") for event in events):
        why = "No reflection was seen to turn a failed deal into a win."
        return Explanation(why, "Try more --train-deals, or --keep latest.")
    if not asked:
        why = "It met no hand to reflect on."
        return Explanation(why, "Try more --train-deals, or opponents that it can lose to.")
    why = "Nothing that the model wrote was kept."
    return Explanation(why, "Try more --learn-calls, or a stronger --reflector.")
