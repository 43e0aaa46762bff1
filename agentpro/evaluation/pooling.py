"""Pool the seeds of a learning run. Every estimate is made anew from the seeds' hands."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, cast

from agentpro.core.results import CurvePoint, Learning, Summary, budget_of, state_of, tests_of, transfers_of
from agentpro.evaluation.diagnosis import add_verdicts, graded_by_test
from agentpro.evaluation.estimates import verdict
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import Totals, seat_results
from agentpro.storage.runs import Run
from agentpro.storage.store import reading

_SAME_FOR_EVERY_SEED = ("game", "agent", "model", "opponents", "seed", "rotation", "phase", "unit")
_SAME_IF_PRESENT = ("match", "unseeded", "dropped_settings")


def pool(seeds: Sequence[Run], rival: Scores | None = None) -> Summary:
    """One summary for runs that differ only in their learning seed.

    A seed that a budget cut short is left out of the estimates, where it would shorten every other seed's
    test. What it spent is still counted. `rival` is the run of `--versus`.
    """
    kept = _furthest(seeds)
    first = kept[0].summary
    tests = {"after": _pooled_test([(run, "after") for run in kept])}
    [shared] = _picked([first], *_SAME_FOR_EVERY_SEED, *_SAME_IF_PRESENT)
    pooled = cast(Summary, {**shared, **tests["after"].results, **_spending(seeds, kept)})
    tests["after"] = Scores("after", pooled, tests["after"].series)
    pooled["repeats"] = [run.name for run in kept]
    pooled["seeds"] = [
        {"name": run.name, "state": state_of(run.summary), "hands": run.summary["hands"]} for run in seeds
    ]
    states = {seed["state"] for seed in pooled["seeds"]}
    pooled["state"] = states.pop() if len(states) == 1 else "partial"
    pooled["stopped"] = next(filter(None, (run.summary["stopped"] for run in seeds)), None)
    pooled["warnings"] = _warnings(pooled, kept)
    pooled["learning"] = _pooled_learning(kept, seeds[0], tests)
    if pooled["deals"] and "seats" in first:
        pooled["seats"] = seat_results(tests["after"], len(first["seats"]))
    if pooled["deals"] and rival:
        pooled["versus"] = verdict(tests["after"], rival, sequential=True)
    add_verdicts(pooled, tests)
    if "share_learned" in pooled["learning"]:
        by_seed = [(run.summary["learning"]["steps"], Scores.of_run(run, "after")) for run in kept]
        pooled["learning"]["steps"] = _added([graded_by_test(*one, tests["before"]) for one in by_seed])
    return pooled


def _furthest(seeds: Sequence[Run]) -> list[Run]:
    """The seeds whose test is as long as that of a finished one or, if none finished, the longest."""
    started = [run for run in seeds if state_of(run.summary) != "not started"] or list(seeds)
    finished = [run.summary["deals"] for run in started if state_of(run.summary) == "finished"]
    enough = min(finished) if finished else max(run.summary["deals"] for run in started)
    return [run for run in started if run.summary["deals"] >= enough]


def _warnings(pooled: Summary, kept: Sequence[Run]) -> list[str]:
    if pooled["state"] == "not started":
        return [f"Not started, as {pooled['stopped']}."]
    warned: dict[str, list[str]] = {}
    for run in kept:
        for warning in run.summary["warnings"]:
            warned.setdefault(warning, []).append(run.name)
    warnings = [f"{warning} ({', '.join(names)})" for warning, names in warned.items()]
    if left_out := [seed for seed in pooled["seeds"] if seed["name"] not in pooled["repeats"]]:
        names = (f"{seed['name']} ({seed['state']}, {seed['hands']:,} test hands)" for seed in left_out)
        warnings.append(f"Left out, as {pooled['stopped']}: {', '.join(names)}.")
    return warnings


def _pooled_test(phases: Sequence[tuple[Run, str]]) -> Scores:
    """The scores of one test, given each seed's run and the phase that holds the test there."""
    tested = [(run, phase, tests_of(run.summary)[phase]) for run, phase in phases]
    summary, first = phases[0][0].summary, tested[0][2]
    match_length = summary["match"]["length"] if "match" in summary else 1
    totals = Totals(first.get("stake", 0) * match_length, first.get("lower_is_better", ()))
    for number, (run, phase, results) in enumerate(tested):
        if number:
            totals.next_seed()
        with reading(run.folder) as store:
            totals.extend(islice(store.hands(phase), results["hands"]))
        totals.exact_regrets[-1] = results.get("exact_regret")
    return Scores(phases[0][1], totals.summary(), [Scores.of_phase(*one).series[0] for one in tested])


def _pooled_learning(kept: Sequence[Run], first: Run, tests: dict[str, Scores]) -> Learning:
    """The account of learning over all the seeds. The scores of each of its tests are added to `tests`."""
    parts = [run.summary["learning"] for run in kept]
    total = _add_up_learning(parts)
    for phase, results in tests_of(first.summary).items():
        if phase.endswith("before"):  # The first seed tests the untaught agent for them all.
            tests[phase] = Scores.of_phase(first, phase, results)
    if "before" in tests:
        total["before"] = tests["before"].results
    if "ceiling" in first.summary["learning"]:
        total["ceiling"] = first.summary["learning"]["ceiling"]
    if all("playbook" in part for part in parts):
        total["playbook"] = _pooled_test([(run, "playbook") for run in kept]).results
    for name, control in parts[0].get("controls", {}).items():
        if all(name in part.get("controls", {}) for part in parts):
            phase, own_phases = control["phase"], [part["controls"][name]["phase"] for part in parts]
            tests[phase] = _pooled_test(list(zip(kept, own_phases, strict=True)))
            total.setdefault("controls", {})[name] = {"phase": phase, "results": tests[phase].results}
    for prefix, transfer in transfers_of(parts[0]).items():
        after = tests[f"{prefix}after"] = _pooled_test([(run, f"{prefix}after") for run in kept])
        total.setdefault("transfers", []).append({"opponents": transfer["opponents"], "after": after.results})
        if before := tests.get(f"{prefix}before"):
            total["transfers"][-1]["before"] = before.results
    if "curve" in parts[0]:
        total["curve"] = list(_pooled_curve(kept, first))
    return total


def seeds_of(run: Run) -> list[Run]:
    """Every seed of a pooled run, even one that a budget cut short. Empty for an ordinary run."""
    return [Run(run.folder / seed["name"]) for seed in run.summary.get("seeds", ())] or run.repeats


def first_seed(run: Run) -> Run:
    """The run that holds the untaught agent's tests: a pooled run's first seed, or else the run itself."""
    return (seeds_of(run) or [run])[0]


def whole_curve(seed: Run, first: Run) -> dict[int, tuple[Run, CurvePoint]]:
    """A seed's points by their budgets, each with the run that has its hands.

    Where the seed was still untaught, that is the `first` seed, which tested the untaught agent for all.
    """
    own = {budget_of(point): (seed, point) for point in seed.summary["learning"].get("curve", ())}
    firsts = {budget_of(point): point for point in first.summary["learning"].get("curve", ())}
    if 0 not in firsts:  # A budget kept the seed that would have tested it from starting.
        return own
    return dict.fromkeys(firsts, (first, firsts[0])) | own


def _pooled_curve(kept: Sequence[Run], first: Run) -> Iterator[CurvePoint]:
    curves = [whole_curve(run, first) for run in kept]
    for budget in sorted(set(curves[0]).intersection(*curves)):
        phases = [(curve[budget][0], curve[budget][1]["phase"]) for curve in curves]
        pooled = curves[0][budget][1].copy()
        pooled["hands" if "hands" in pooled else "calls"] = budget
        pooled["results"] = _pooled_test(phases[:1] if len(set(phases)) == 1 else phases).results
        yield pooled


def _spending(seeds: Sequence[Run], kept: Sequence[Run]) -> dict[str, Any]:
    """The calls, tokens and cost of all the seeds."""
    summaries = [run.summary for run in seeds]
    costs = [summary["cost"] for summary in summaries if summary["total_calls"]] or [summaries[0]["cost"]]
    counts = _picked(summaries, "model_calls", "total_calls", "tokens", "usage", "served_models")
    total = {"served_models": {}, **_added(counts), "cost": None if None in costs else _added(costs)}
    if all("cost_per_hand" in run.summary for run in kept):
        spent = sum(run.summary["cost_per_hand"] * run.summary["hands"] for run in kept)
        total["cost_per_hand"] = spent / sum(run.summary["hands"] for run in kept)
    return total


def _add_up_learning(parts: Sequence[Learning]) -> Learning:
    counts = "calls", "hands", "rollouts", "reflections", "unusable_reflections", "lessons_by_author"
    if_all_have = [name for name in ("cost", "steps") if all(name in part for part in parts)]
    total: Learning = _added(_picked(parts, *counts, *if_all_have))
    total["method"] = parts[0]["method"]
    total["stopped"] = next(filter(None, (part["stopped"] for part in parts)), None)
    if all(part.get("unchanged") for part in parts):
        total["unchanged"] = True
    if use := next(filter(None, (part.get("simulator") for part in parts)), None):
        total["simulator"] = use
    return total


def _added(parts: Sequence[Any]) -> Any:
    """The sum of some counts or, key by key, of dicts of them. Of flags, it is the first."""
    if not isinstance(parts[0], Mapping):
        return parts[0] if isinstance(parts[0], bool) else sum(parts)
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: _added([part[name] for part in parts if name in part]) for name in names}


def _picked(parts: Sequence[Any], *names: str) -> list[dict[str, Any]]:
    return [{name: part[name] for name in names if name in part} for part in parts]
