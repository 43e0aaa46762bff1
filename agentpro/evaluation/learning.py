"""The verdicts on a learning run: the taught agent against the untaught one, and against each control."""

from collections.abc import Mapping
from dataclasses import replace

from agentpro.core import stats
from agentpro.core.results import SeatResults, Summary, transfers_of
from agentpro.evaluation.diagnosis import share_learned
from agentpro.evaluation.estimates import estimate, verdict
from agentpro.evaluation.scores import Scores


def add_verdicts(summary: Summary, tests: Mapping[str, Scores]) -> None:
    """Write the verdicts into the summary of one seed or of several. `tests` has the scores by phase."""
    learning = summary["learning"]
    played = {phase: scores for phase, scores in tests.items() if scores.results["deals"]}
    if not summary["model"]:
        played = {phase: _as_playbook(scores) for phase, scores in played.items()}
    for prefix, transfer in transfers_of(learning).items():
        learning.setdefault("transfer", transfer)
        if {f"{prefix}after", f"{prefix}before"} <= played.keys():
            transfer["comparison"] = verdict(played[f"{prefix}after"], played[f"{prefix}before"])
    if not (after := played.get("after")):
        return
    for name, control in learning.get("controls", {}).items():
        if rules := played.get(control["phase"]):
            control["comparison"] = verdict(after, replace(_as_playbook(rules), name=name), same_seeds=True)
    if not (before := played.get("before")):
        return
    comparison = learning["comparison"] = verdict(after, before)
    for seat in summary.get("seats", ()):
        seat["comparison"] = verdict(after.in_seat(seat["seat"]), before.in_seat(seat["seat"]))
    can_be_judged = comparison["deals"] >= stats.FEWEST_DEALS or summary["state"] == "finished"
    if "steps" in learning and comparison["metric"] == "regret" and can_be_judged:
        learning["share_learned"] = share_learned(after, before)


def _as_playbook(scores: Scores) -> Scores:
    """Where no rule applies, the fallback is a playbook's own move, and does not bar a verdict."""
    results = scores.results.copy()
    results["fallbacks"] = 0
    return replace(scores, results=results)


def seat_results(scores: Scores, seats: int) -> list[SeatResults]:
    """The estimates in each seat, for an agent that has played them all equally often."""
    names = [name for name in scores.names if name != "win_rate"]
    return [
        SeatResults(
            seat=seat,
            hands=scores.results["hands"] // seats,
            scores={name: found for name in names if (found := estimate(scores.in_seat(seat), name))},
        )
        for seat in range(seats)
    ]
