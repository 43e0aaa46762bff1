"""The Overview: a run's estimates, its running winnings, and what it cost."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentpro.core.results import Mistake, Summary, Winnings, all_scores
from agentpro.core.text import counted
from agentpro.experiments.unfinished import INTERRUPTED
from agentpro.report import words
from agentpro.report.forecasts import forecasts_view
from agentpro.report.page.records import Records
from agentpro.report.phases import Test
from agentpro.report.tables.model import Grid
from agentpro.report.tables.runs import seat_results
from agentpro.storage.runs import Run

_POINTS = 400
_IMPORTED = (
    "Imported from a log that the Agent-Pro authors published. agentpro did not play these hands, and does "
    "not know their model, prompts, calls, tokens or fallbacks."
)
_OWN_LOOP = (
    "Recorded from your own RLCard loop. The env dealt these hands, so no other run met the same cards."
)


@dataclass
class RunningTotals:
    """The sum of the scores after so many hands, by the name of each kind of score."""

    hands: list[int]
    sums: dict[str, list[float]]


@dataclass
class Card:
    """One test: the title, value and interval of each estimate, or the reason why it has none.

    `forecasts` and `matches` are for the views of those names.
    """

    title: str
    extent: str
    figures: list[tuple[str, str, str]]
    details: dict[str, str]
    winnings: RunningTotals | None = None
    forecasts: dict[str, Any] | None = None
    matches: list[Winnings] | None = None


@dataclass
class Overview:
    """What the Overview shows."""

    headline: str
    cards: list[Card]
    facts: dict[str, str]
    mistakes: list[Mistake]
    seats: Grid | None


def notices(run: Run) -> list[str]:
    """Where the hands came from, unless agentpro dealt them, then why it stopped, then the other warnings."""
    summary = run.summary
    origin = (
        [_IMPORTED] if words.is_imported(summary) else [_OWN_LOOP] * (run.settings["source"] != "agentpro")
    )
    relevant = [
        text for text in summary["warnings"] if summary["hands"] or not text.startswith("Too few deals")
    ]
    return origin + sorted(relevant, key=lambda text: not text.startswith("Stopped early"))


def overview(records: Records, tests: Sequence[Test], offered: Set[str]) -> Overview:
    """`offered` has the actions that the agent could have taken in its result."""
    summary = records.run.summary
    cards = [_card(records, test, offered) for test in tests if not test.is_checkpoint]
    seats = seat_results(summary) if "seats" in summary else None
    return Overview(words.headline(summary), cards, _facts(summary), summary.get("mistakes", []), seats)


def _card(records: Records, test: Test, offered: Set[str]) -> Card:
    run, results, title = records.run, test.results, test.group.title
    if not results["hands"]:
        return Card(title, f"Not played: {run.summary['stopped'] or 'no hand is stored'}.", [], {})
    figures = [
        (words.score_title(score), words.number(estimate["mean"], score), words.interval(estimate, score))
        for score, estimate in all_scores(results).items()
        if estimate
    ]
    extent = counted(results["hands"], "hand")
    if run.repeats and results is run.summary:
        extent += f" in all, from {counted(len(run.repeats), 'learning seed')}"
    forecasts = (
        forecasts_view(results["forecasts"]) if test.group.by_agent and "forecasts" in results else None
    )
    details, totals = dict(_details(run, test, offered)), _winnings(records, test)
    return Card(title, extent, figures, details, totals, forecasts, results.get("winnings"))


def _details(run: Run, test: Test, offered: Set[str]) -> Iterator[tuple[str, str]]:
    results = test.results
    if results["actions"]:
        never = dict.fromkeys(sorted(offered - results["actions"].keys()), 0)
        yield "Moves", words.counts(results["actions"] | never)
    if not words.is_imported(run.summary):
        yield "Fallbacks", f"{results['fallbacks']:,}"
    if results["opponent_fallbacks"]:
        yield "Opponents' fallbacks", f"{results['opponent_fallbacks']:,}"
    payoffs = zip(test.group.opponents, results["opponent_payoffs"], strict=False)
    for number, (name, payoff) in enumerate(payoffs, 1):
        yield f"Payoff of opponent {number}, {name}", words.figure(payoff)


def _winnings(records: Records, test: Test) -> RunningTotals | None:
    """None for a pooled run, whose hands are kept with its seeds."""
    store, phase = records.place_of(test.group.key)
    if not (rows := store.scores(phase)[: test.group.hands]):
        return None
    _, raw, adjusted, regret = np.array(rows, dtype=float).T
    hands = np.unique(np.linspace(1, len(rows), _POINTS).astype(int))
    scores = {"Raw": raw, "Luck-adjusted": adjusted, "Against optimal play": -regret}
    sums = {
        name: [0, *column.cumsum()[hands - 1].round(2).tolist()]
        for name, column in scores.items()
        if not np.isnan(column).any()
    }
    return RunningTotals([0, *hands.tolist()], sums)


def _facts(summary: Summary) -> dict[str, str]:
    facts = words.facts(summary)
    if "Model calls" in facts:  # The terminal also says how many were "sent now", which a page outlives.
        facts["Model calls"] = f"{summary['total_calls']:,}"
    if summary["stopped"] == INTERRUPTED:  # How many were unusable is stored only at the end.
        facts.pop("Reflections", None)
    return facts
