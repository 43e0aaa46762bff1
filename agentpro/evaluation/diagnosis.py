"""Judge a learning run: its verdicts and, in a solved game, the share learned and the step that stalled.

All of this is worked out after learning has ended, so no learner can see it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Literal

from scipy.optimize import brentq

from agentpro.core import stats
from agentpro.core.policy import Policy
from agentpro.core.results import Interval, Learning, StepCounts, Summary, transfers_of
from agentpro.evaluation.estimates import interval, matrices, sign, verdict
from agentpro.evaluation.scores import Scores

NEAR_OPTIMAL = 0.05
"""An untaught agent with less regret than this has nothing to learn."""

SLIGHT = 0.01
"""A cost, or a gap in regret, that is too small to count."""

_ENOUGH_LEARNED = 0.8
_LOWEST_SHARE = -100.0
_FEWEST_MISTAKES = 0.25  # As a share of the hands that were reflected on.


def share_learned(after: Scores, before: Scores) -> Interval | None:
    """1 less the regret after learning over the regret before. None if there was nothing to learn.

    The interval is Fieller's: the shares that a paired test does not reject. At a share of 0 that test is
    the verdict on learning, so the two agree.
    """
    taught, untaught, exact = matrices(after, before, "regret")
    if untaught.mean() < NEAR_OPTIMAL:
        return None
    mean = float(1 - taught.mean() / untaught.mean())
    stake = max(after.stake("regret"), before.stake("regret"))

    def surplus(share: float) -> Interval:
        """The regret that learning removed, beyond that share."""
        return interval([(1 - share) * untaught, -taught], stake, exact=exact)

    def end(side: Literal["low", "high"], lowest: float, highest: float) -> float | None:
        def at(share: float) -> float:
            return surplus(share)[side] or 0.0

        return float(brentq(at, lowest, highest)) if at(lowest) >= 0 >= at(highest) else None

    gain = surplus(0)
    if gain["low"] == gain["high"]:
        known = None if gain["low"] is None else mean
        return Interval(mean=mean, low=known, high=known)
    low = end("low", 0, mean) if sign(gain) > 0 else end("low", _LOWEST_SHARE, min(0, mean))
    high = end("high", mean, 0) if sign(gain) < 0 else end("high", max(0, mean), 1)
    if low is None:  # The untaught agent's own regret is not shown to be above zero.
        return Interval(mean=mean, low=None, high=None)
    return Interval(mean=mean, low=low, high=1.0 if high is None else high)


def mean_share(shares: Sequence[Interval]) -> Interval:
    """The mean over games. The ends are averaged too, which holds even if the games' deals are alike."""
    ends: Any = [share["low"] for share in shares], [share["high"] for share in shares]
    low, high = (None if None in end else fmean(end) for end in ends)
    return Interval(mean=fmean(share["mean"] for share in shares), low=low, high=high)


@dataclass
class Trial:
    """A policy, and its regret on each deal that it played, by the deal's seed and rotation."""

    policy: Policy
    regrets: dict[tuple[int, int], float] = field(default_factory=dict)


def count_steps(
    mistaken: Mapping[str, bool], trials: Sequence[Trial], yielded: Sequence[Policy]
) -> StepCounts:
    """Grade each step of a learner.

    Args:
        mistaken: For each hand that the model reflected on, whether it held a real mistake.
        trials: Every policy that was played, oldest first. A policy's parent is the oldest of those
            before it that played some of the same deals.
        yielded: The first policy, and those that the learner handed on.
    """
    gains, parents = [], []
    for place, trial in enumerate(trials):
        for older in trials[:place]:
            if shared := trial.regrets.keys() & older.regrets.keys():
                gain = fmean(older.regrets[deal] - trial.regrets[deal] for deal in shared)
                gains.append((trial.policy, gain))
                parents.append(older.policy)
                break
    kept = [gain for policy, gain in gains if policy in yielded or policy in parents]
    return StepCounts(
        hands=len(mistaken),
        mistaken=sum(mistaken.values()),
        proposed=len(gains),
        better=sum(gain > SLIGHT for _, gain in gains),
        better_kept=sum(gain > SLIGHT for gain in kept),
        worse_kept=sum(gain < -SLIGHT for gain in kept),
        last_ungraded=yielded[-1] not in [yielded[0], *(policy for policy, _ in gains)],
    )


def graded_by_test(steps: StepCounts, after: Scores, before: Scores) -> StepCounts:
    """The steps, with a last policy that learning never played graded by its test against the first."""
    if not steps["last_ungraded"]:
        return steps
    taught, untaught, _ = matrices(after, before, "regret")
    gain = float(untaught.mean() - taught.mean())
    graded = steps.copy()
    graded["proposed"] += 1
    graded["better"] += gain > SLIGHT
    graded["better_kept"] += gain > SLIGHT
    graded["worse_kept"] += gain < -SLIGHT
    graded["last_ungraded"] = False
    return graded


def stalled_at(learning: Learning) -> str | None:
    """The first step that failed: following, evidence, writing, selection or refining. None if none has."""
    share, steps = learning.get("share_learned"), learning.get("steps")
    if not share or not steps or share["mean"] >= _ENOUGH_LEARNED:
        return None
    if learning.get("stopped") and not steps["proposed"]:
        return None  # The budget ended before any step could fail.
    untaught, ceiling = learning["before"].get("regret"), learning.get("ceiling")
    advised = ceiling.get("regret") if ceiling else None
    if untaught and advised and advised["mean"] > untaught["mean"] / 2:
        return "following"
    if not steps["better"]:
        wrote_blind = not steps["hands"] and (steps["proposed"] or learning["reflections"])
        had_evidence = steps["mistaken"] > _FEWEST_MISTAKES * steps["hands"]
        return "writing" if had_evidence or wrote_blind else "evidence"
    return "selection" if steps["worse_kept"] or not steps["better_kept"] else "refining"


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
        seat["comparison"] = verdict(replace(after, seat=seat["seat"]), replace(before, seat=seat["seat"]))
    can_be_judged = comparison["deals"] >= stats.FEWEST_DEALS or summary["state"] == "finished"
    if "steps" in learning and comparison["metric"] == "regret" and can_be_judged:
        learning["share_learned"] = share_learned(after, before)
        learning["steps"] = graded_by_test(learning["steps"], after, before)


def _as_playbook(scores: Scores) -> Scores:
    """Where no rule applies, the fallback is a playbook's own move, and does not bar a verdict."""
    return replace(scores, results={**scores.results, "fallbacks": 0})
