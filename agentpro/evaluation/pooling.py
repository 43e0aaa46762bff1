"""Pool the repeats of one learning run, with intervals that include the spread between their seeds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy

from agentpro.core import stats
from agentpro.core.results import (
    CurvePoint,
    Interval,
    Learning,
    Results,
    SeatResults,
    Summary,
    as_interval,
    is_unstarted,
    set_score,
)
from agentpro.evaluation.comparison import difference
from agentpro.evaluation.diagnosis import add_steps, graded_by_test, share_learned
from agentpro.evaluation.scores import Reader, Scores, stored_reader
from agentpro.evaluation.summary import COSTS
from agentpro.storage.runs import Run


def pool(repeats: Sequence[Run]) -> Summary:
    """One summary for runs that differ only in their learning seed. Its counts are their totals.

    A seed that a budget stopped before its first call is left out, unless they all were.
    """
    unstarted = [repeat for repeat in repeats if is_unstarted(repeat.summary)]
    repeats = [repeat for repeat in repeats if repeat not in unstarted] or repeats
    summaries = [repeat.summary for repeat in repeats]
    pooled = _add_up(summaries)
    pooled["repeats"] = [repeat.name for repeat in repeats]
    pooled["warnings"] = [
        f"{warning} ({repeat.name})" for repeat in repeats for warning in repeat.summary["warnings"]
    ]
    if unstarted:
        reason = pooled["stopped"] = unstarted[0].summary["stopped"]
        names = ", ".join(repeat.name for repeat in unstarted)
        started = [] if is_unstarted(pooled) else pooled["warnings"]
        pooled["warnings"] = [*started, f"Not started, as {reason}: {names}."]
    after = _pool_scores(pooled, [stored_reader(run, "after", run.summary["hands"]) for run in repeats])
    if "curve" in summaries[0]["learning"]:
        pooled["learning"]["curve"] = list(_pool_curves(repeats))

    before = pooled["learning"].get("before")
    if before and before["hands"] and pooled["deals"]:
        untaught = Scores("before", before, [stored_reader(repeats[0], "before", before["hands"])])
        pooled["learning"]["comparison"] = difference(after, untaught)
        if all("steps" in summary["learning"] for summary in summaries):
            pooled["learning"]["share_learned"] = share_learned(after, untaught)
            by_seed = [(run.summary["learning"]["steps"], Scores.of_run(run, "after")) for run in repeats]
            pooled["learning"]["steps"] = add_steps([graded_by_test(*seed, untaught) for seed in by_seed])
    if pooled["deals"] and "seats" in summaries[0]:
        pooled["seats"] = [_pool_seat(pooled, repeats, one["seat"]) for one in summaries[0]["seats"]]
    return pooled


def _pool_seat(pooled: Summary, repeats: Sequence[Run], seat: int) -> SeatResults:
    readers = [stored_reader(run, "after", run.summary["hands"], seat) for run in repeats]
    after = Scores("after", pooled, readers)
    tables = {name: after.by_deal(name).table for name in after.names if name != "win_rate"}
    results = SeatResults(
        seat=seat,
        hands=sum(run.summary["seats"][seat]["hands"] for run in repeats),
        scores={name: as_interval(stats.pooled(table)) for name, table in tables.items() if table.size},
    )
    if "comparison" in pooled["learning"]:
        before = pooled["learning"]["before"]
        untaught = Scores("before", before, [stored_reader(repeats[0], "before", before["hands"], seat)])
        results["comparison"] = difference(after, untaught)
    return results


def _pool_scores(results: Results, readers: Sequence[Reader]) -> Scores:
    """Put the pooled estimates in `results`, whose `deals` are those that every repeat finished."""
    scores = Scores("after", results, readers)
    for name in scores.names:
        table = scores.by_deal(name).table
        if table.size:
            estimate = stats.with_rare_hands(stats.pooled(table), scores.stake(name), table.shape[1])
            set_score(results, name, _within_bounds(name, as_interval(estimate)))
    if not results["deals"]:
        results["payoff"] = results["win_rate"] = None
        for absent in "regret", "adjusted_payoff", "scores":
            results.pop(absent, None)  # type: ignore[misc]
    return scores


def whole_curve(repeat: Run, first: Run) -> dict[int, tuple[Run, CurvePoint]]:
    """A seed's points by their calls, each with the run that has its hands.

    Where the seed was still untaught, that is the `first` seed, which tested the untaught agent for all.
    """
    own = {point["calls"]: (repeat, point) for point in repeat.summary["learning"]["curve"]}
    firsts = {point["calls"]: point for point in first.summary["learning"]["curve"]}
    if 0 not in firsts:  # A budget kept the seed that would have tested it from starting.
        return own
    return dict.fromkeys(firsts, (first, firsts[0])) | own


def _pool_curves(repeats: Sequence[Run]) -> Iterator[CurvePoint]:
    """Each point has pooled estimates, and the counts of the first repeat."""
    curves = [whole_curve(repeat, repeats[0]) for repeat in repeats]
    for calls in sorted(set(curves[0]).intersection(*curves)):
        tests = [curve[calls] for curve in curves]
        pooled = deepcopy(tests[0][1])
        pooled["results"]["deals"] = min(point["results"]["deals"] for _, point in tests)
        readers = [stored_reader(run, point["phase"], point["results"]["hands"]) for run, point in tests]
        _pool_scores(pooled["results"], readers)
        yield pooled


def _add_up(summaries: Sequence[Summary]) -> Summary:
    total = deepcopy(summaries[0])
    for of_one_seed in "mistakes", "forecasts", "winnings", "seats":
        total.pop(of_one_seed, None)  # type: ignore[misc]
    total["opponent_payoffs"] = []
    total["deals"] = min(summary["deals"] for summary in summaries)
    for name in (
        "hands",
        "fallbacks",
        "opponent_fallbacks",
        "lessons_shown",
        "lessons_followed",
        "model_calls",
        "total_calls",
    ):
        total[name] = sum(summary[name] for summary in summaries)
    for counts in ("actions", "selections", "tokens"):
        total[counts] = _added(summary[counts] for summary in summaries)
    purposes = {purpose for summary in summaries for purpose in summary["usage"]}
    total["usage"] = {
        purpose: _added(summary["usage"].get(purpose, {}) for summary in summaries)
        for purpose in sorted(purposes)
    }
    total["missing_fields"] = sum(summary.get("missing_fields", 0) for summary in summaries)
    served = [summary.get("served_models", {}) for summary in summaries]
    total["served_models"] = {
        model: _added(names.get(model, {}) for names in served) for names in served for model in names
    }
    costs = [summary["cost"] for summary in summaries]
    total["cost"] = None if None in costs else sum(filter(None, costs))
    total.pop("cost_per_hand", None)
    if all("cost_per_hand" in summary for summary in summaries):
        total["cost_per_hand"] = (
            sum(one["cost_per_hand"] * one["hands"] for one in summaries) / total["hands"]
        )
    total["stopped"] = next(filter(None, (summary["stopped"] for summary in summaries)), None)
    total["learning"] = _add_up_learning([summary["learning"] for summary in summaries])
    return total


def _add_up_learning(parts: Sequence[Learning]) -> Learning:
    total = Learning(
        method=parts[0]["method"],
        calls=sum(part["calls"] for part in parts),
        stopped=next(filter(None, (part["stopped"] for part in parts)), None),
        reflections=sum(part["reflections"] for part in parts),
        unusable_reflections=sum(part["unusable_reflections"] for part in parts),
        lessons_by_author=_added(part["lessons_by_author"] for part in parts),
    )
    if all(part.get("unchanged") for part in parts):
        total["unchanged"] = True
    if all("cost" in part for part in parts):
        total["cost"] = sum(part["cost"] for part in parts)
    if "simulator" in parts[0]:
        total["simulator"] = parts[0]["simulator"]
    if "ceiling" in parts[0]:
        total["ceiling"] = parts[0]["ceiling"]
    if "before" in parts[0]:
        total["before"] = parts[0]["before"]
    return total


def _added(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for some in counts:
        total.update(some)
    return dict(total)


def _within_bounds(name: str, interval: Interval) -> Interval:
    """A regret is never negative, and a rate lies between 0 and 1."""
    if name in (*COSTS, "win_rate") and interval["low"] is not None:
        interval["low"] = max(0.0, interval["low"])
    if name == "win_rate" and interval["high"] is not None:
        interval["high"] = min(1.0, interval["high"])
    return interval
