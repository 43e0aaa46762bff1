"""The learning curve: the score against the model calls that learning had spent."""

from collections.abc import Iterator
from dataclasses import dataclass

from agentpro.core.results import PRECISE_FIRST, Interval, Results, Summary, all_scores, budget_of
from agentpro.evaluation.estimates import estimate_values
from agentpro.report import words
from agentpro.report.page.untaught import untaught_test
from agentpro.storage.runs import Run
from agentpro.storage.store import Store

_ALL_HANDS = 2**62


@dataclass
class Point:
    """One estimate on the curve. `figure` is the same estimate in words."""

    label: str
    calls: int
    hands: int
    estimate: Interval
    figure: str


@dataclass
class Curve:
    """The points on test deals and on training deals. `score` and `calls` are the titles of the axes."""

    score: str
    calls: str
    lower_is_better: bool
    test: list[Point]
    training: list[Point]


def learning_curve(run: Run, store: Store, untaught: Run | None) -> Curve | None:
    """None if nothing was measured."""
    unit = words.curve_unit(run.summary)
    batches = [event for event in run.events if event["kind"] == "training" and unit in event]
    tests = [
        (label, calls, results) for label, calls, results in _tests(run.summary, untaught) if results["deals"]
    ]
    if tests:
        score = words.best_metric(tests[0][2])
    elif batches:
        score = next(
            (name for name in PRECISE_FIRST if store.score(batches[0]["phase"], name, _ALL_HANDS)), "payoff"
        )
    else:
        return None

    test = [
        Point(label, calls, results["hands"], estimate, words.figure(estimate, score))
        for label, calls, results in tests
        if (estimate := all_scores(results).get(score))
    ]
    training = []
    for batch in batches:
        if values := [value for _, value in store.score(batch["phase"], score, _ALL_HANDS)]:
            estimate = estimate_values(values, stake=run.summary.get("stake", 1.0), score=score)
            figure = words.figure(estimate, score)
            training.append(Point(batch["phase"], batch[unit], len(values), estimate, figure))
    axis = f"{words.score_title(score)}, {run.summary['unit']} per hand"
    calls = ("Hands for learning" if unit == "hands" else "Model calls for learning") + (
        ", per seed" if run.repeats else ""
    )
    return Curve(axis, calls, score == "regret", test, training)


def _tests(summary: Summary, untaught: Run | None) -> Iterator[tuple[str, int, Results]]:
    """The label, calls and results of each test on the curve. It ends where learning did."""
    spent = words.used_per_seed(summary, words.curve_unit(summary)) or 0
    if untaught:
        yield "before", 0, untaught_test(untaught)[1]
    for point in summary["learning"].get("curve", ()):
        budget = budget_of(point)
        if 0 < budget < spent or not (budget or untaught):
            yield f"within {budget:,}" if budget else "before", budget, point["results"]
    yield "after", spent, summary
