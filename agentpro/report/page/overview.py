"""The Overview: a run's estimates, its running winnings, and what it cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from agentpro.core.results import Mistake, Summary, all_scores
from agentpro.core.text import counted
from agentpro.experiments.unfinished import INTERRUPTED
from agentpro.report import words
from agentpro.report.page.phases import Test
from agentpro.report.tables.model import Grid
from agentpro.report.tables.runs import seat_results
from agentpro.storage.runs import Run
from agentpro.storage.store import Store

_POINTS = 400
_IMPORTED = (
    "Imported from a log that the Agent-Pro authors published. agentpro did not play these hands, and does "
    "not know their model, prompts, calls, tokens or fallbacks."
)
_OWN_LOOP = (
    "Recorded from your own RLCard loop. The env dealt these hands, so no other run met the same cards."
)


@dataclass
class Figure:
    """An estimate in words."""

    title: str
    value: str
    interval: str


@dataclass
class Winnings:
    """The sum of the scores after so many hands, by the name of each kind of score."""

    hands: list[int]
    sums: dict[str, list[float]]


@dataclass
class Card:
    """One test: its estimates, or the reason why it has none."""

    title: str
    extent: str
    figures: list[Figure]
    details: dict[str, str]
    winnings: Winnings | None


@dataclass
class Overview:
    """What the Overview shows."""

    headline: str
    cards: list[Card]
    facts: dict[str, str]
    mistakes: list[Mistake]
    seats: Grid | None


def is_imported(run: Run) -> bool:
    return "skipped" in run.summary


def origin(run: Run) -> str | None:
    """Where the hands came from, unless agentpro dealt them."""
    if is_imported(run):
        return _IMPORTED
    return None if run.settings["source"] == "agentpro" else _OWN_LOOP


def warnings(summary: Summary) -> list[str]:
    """Why the run stopped comes first. With no test hand, there is no interval to warn about."""
    relevant = [
        text for text in summary["warnings"] if summary["hands"] or not text.startswith("Too few deals")
    ]
    return sorted(relevant, key=lambda text: not text.startswith("Stopped early"))


def overview(run: Run, store: Store, tests: Sequence[Test]) -> Overview:
    summary = run.summary
    cards = [_card(run, store, test) for test in tests if not test.is_checkpoint]
    seats = seat_results(summary) if "seats" in summary else None
    return Overview(words.headline(summary), cards, _facts(summary), summary.get("mistakes", []), seats)


def _card(run: Run, store: Store, test: Test) -> Card:
    results, title = test.results, test.group.title
    if not results["hands"]:
        return Card(title, f"Not played: {run.summary['stopped'] or 'no hand is stored'}.", [], {}, None)
    figures = [
        Figure(
            words.score_title(score), words.number(estimate["mean"], score), words.interval(estimate, score)
        )
        for score, estimate in all_scores(results).items()
        if estimate
    ]
    extent = counted(results["hands"], "hand")
    if run.repeats and results is run.summary:
        extent += f" in all, from {counted(len(run.repeats), 'learning seed')}"
    return Card(title, extent, figures, dict(_details(run, test)), _winnings(store, test))


def _details(run: Run, test: Test) -> Iterator[tuple[str, str]]:
    results = test.results
    if results["actions"]:
        yield "Moves", words.counts(results["actions"])
    if not is_imported(run):
        yield "Fallbacks", f"{results['fallbacks']:,}"
    if results["opponent_fallbacks"]:
        yield "Opponents' fallbacks", f"{results['opponent_fallbacks']:,}"
    payoffs = zip(test.group.opponents, results["opponent_payoffs"], strict=False)
    for number, (name, payoff) in enumerate(payoffs, 1):
        yield f"Payoff of opponent {number}, {name}", words.figure(payoff)


def _winnings(store: Store, test: Test) -> Winnings | None:
    """None for a pooled run, whose hands are kept with its seeds."""
    if not (rows := store.scores(test.group.key)[: test.group.hands]):
        return None
    _, raw, adjusted, regret = np.array(rows, dtype=float).T
    hands = np.unique(np.linspace(1, len(rows), _POINTS).astype(int))
    scores = {"Raw": raw, "Luck-adjusted": adjusted, "Against optimal play": -regret}
    sums = {
        name: [0, *column.cumsum()[hands - 1].round(2).tolist()]
        for name, column in scores.items()
        if not np.isnan(column).any()
    }
    return Winnings([0, *hands.tolist()], sums)


def _facts(summary: Summary) -> dict[str, str]:
    facts = words.facts(summary)
    if "Model calls" in facts:  # The terminal also says how many were "sent now", which a page outlives.
        facts["Model calls"] = f"{summary['total_calls']:,}"
    if summary["stopped"] == INTERRUPTED:  # How many were unusable is stored only at the end.
        facts.pop("Reflections", None)
    return facts
