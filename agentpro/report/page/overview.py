"""The Overview, which overview.js draws: a run's estimates, its running winnings, and what it cost."""

from collections.abc import Iterator, Set

import numpy as np

from agentpro.core.results import Results, all_scores
from agentpro.core.text import counted
from agentpro.experiments.summaries import INTERRUPTED
from agentpro.forecasts.view import forecasts_view
from agentpro.report import words
from agentpro.report.page.packing import Json
from agentpro.report.page.records import Records
from agentpro.report.phases import Group, listed_tests
from agentpro.report.tables.runs import seat_table
from agentpro.storage.runs import Run

_POINTS = 400
# By score: the name of its line in the running winnings, and the sign that makes it a gain.
_LINES = {
    "payoff": ("Raw", 1),
    "adjusted_payoff": ("Luck-adjusted", 1),
    "regret": ("Against optimal play", -1),
}


def notices(run: Run) -> Iterator[str]:
    """Where the hands came from, unless agentpro dealt them, then why it stopped, then the other warnings."""
    if words.is_imported(run.summary):
        yield (
            "Imported from a log that the Agent-Pro authors published. agentpro did not play these hands, "
            "and does not know their model, prompts, calls, tokens or fallbacks."
        )
    elif run.settings["source"] != "agentpro":
        yield "Recorded from your own RLCard loop. The env dealt these hands, so no other run met them."
    for text in sorted(run.summary["warnings"], key=lambda text: not text.startswith("Stopped early")):
        if run.summary["hands"] or not text.startswith("Too few deals"):
            yield text


def overview(records: Records, offered: Set[str]) -> Json:
    """The view, with a card for each test. `offered` has the actions that the agent could have taken."""
    summary = records.run.summary
    facts = words.facts(summary)
    if "Model calls" in facts:  # The terminal also says how many were "sent now", which a page outlives.
        facts["Model calls"] = f"{summary['total_calls']:,}"
    if summary["stopped"] == INTERRUPTED:  # How many were unusable is stored only at the end.
        facts.pop("Reflections", None)
    tests = [(group, results) for group, results in listed_tests(summary) if not group.is_checkpoint]
    return {
        "headline": words.headline(summary),
        "cards": [_card(records, group, results, offered) for group, results in tests],
        "facts": facts,
        "mistakes": summary.get("mistakes", []),
        "seats": seat_table(summary) if "seats" in summary else None,
    }


def _card(records: Records, group: Group, results: Results, offered: Set[str]) -> Json:
    """One test's estimates, or the reason why it has none. The Forecasts and Matches views read it too."""
    run = records.run
    if not results["hands"]:
        extent = f"Not played: {run.summary['stopped'] or 'no hand is stored'}."
        return {"title": group.title, "extent": extent, "figures": [], "details": {}}
    extent = counted(results["hands"], "hand")
    if run.repeats and results is run.summary:
        extent += f" in all, from {counted(len(run.repeats), 'learning seed')}"
    forecasts = results.get("forecasts") if group.by_agent else None
    return {
        "title": group.title,
        "extent": extent,
        "figures": [
            (words.score_title(score), words.number(estimate["mean"], score), words.interval(estimate, score))
            for score, estimate in all_scores(results).items()
            if estimate
        ],
        "details": dict(_details(run, group, results, offered)),
        "winnings": _running_winnings(records, group),
        "forecasts": forecasts and forecasts_view(forecasts),
        "matches": results.get("winnings"),
    }


def _details(run: Run, group: Group, results: Results, offered: Set[str]) -> Iterator[tuple[str, str]]:
    if results["actions"]:
        never = dict.fromkeys(sorted(offered - results["actions"].keys()), 0)
        yield "Moves", words.counts(results["actions"] | never)
    if not words.is_imported(run.summary):
        yield "Fallbacks", f"{results['fallbacks']:,}"
    if results["opponent_fallbacks"]:
        yield "Opponents' fallbacks", f"{results['opponent_fallbacks']:,}"
    payoffs = zip(group.opponents, results["opponent_payoffs"], strict=False)
    for number, (name, payoff) in enumerate(payoffs, 1):
        yield f"Payoff of opponent {number}, {name}", words.figure(payoff)


def _running_winnings(records: Records, group: Group) -> Json | None:
    """The cumulative sum of each score. None for a pooled run, whose hands are kept with its seeds."""
    hands, sums = np.unique(np.linspace(0, group.hands, _POINTS).astype(int)), {}
    for score, (name, sign) in _LINES.items():
        if len(values := records.score(group.key, score, group.hands)) == group.hands:
            sums[name] = (sign * np.cumsum([0, *values])[hands]).round(2)
    return {"hands": hands, "sums": sums} if sums else None
