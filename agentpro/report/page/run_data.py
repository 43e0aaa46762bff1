"""All that the page shows of one run. Its statistics cover every hand; its replays, a shortlist."""

from collections.abc import Iterator, Sequence, Set
from itertools import chain, islice

import numpy as np

from agentpro.core.results import Results, all_scores
from agentpro.core.text import counted
from agentpro.experiments.summaries import INTERRUPTED
from agentpro.forecasts.view import forecasts_view
from agentpro.games.blackjack.rules import Rules
from agentpro.report import words
from agentpro.report.page.learning import learning_view
from agentpro.report.page.packing import Json, cited, interleaved, packed, page_size
from agentpro.report.page.records import Records
from agentpro.report.page.replays import FIRST_OF_LEARNING, Replays, Shortlist
from agentpro.report.page.strategy import CHARTED_HANDS, Play, habits, situation_charts
from agentpro.report.phases import Group, listed_tests, stages_of
from agentpro.report.tables.runs import seat_table
from agentpro.storage.runs import Run

_POINTS = 400
# By score: the name of its line in the running winnings, and the sign that makes it a gain.
_LINES = {
    "payoff": ("Raw", 1),
    "adjusted_payoff": ("Luck-adjusted", 1),
    "regret": ("Against optimal play", -1),
}


def describe(records: Records, listing: Json, room: int) -> tuple[Json, Replays]:
    """The run as the page's scripts read it, in about `room` bytes at most, and its replays, as yet empty."""
    run, summary = records.run, records.run.summary
    with records.opened():
        tests, stages = [group for group, _ in listed_tests(summary)], list(stages_of(summary, records.store))
        plays, shortlists = _read_hands(records, tests, stages)
        choices = next((play.choices for play in plays if play.group.key == summary["phase"]), [])
        about = {
            "listing": listing,
            "title": words.title(summary),
            "rules": run.settings.get("rules"),
            "house_rules": _house_rules(summary["game"]),
            "unit": summary["unit"],
            "notices": list(_notices(run)),
            "imported": words.is_imported(summary),
            "result_group": summary["phase"],
            "groups": tests + stages,
            "overview": _overview(records, {action for one in choices for action in one.decision.legal}),
            "strategies": [play.strategy() for play in plays],
            "charts": list(situation_charts(records, plays)),
            "habits": list(habits(run, choices, min(summary["hands"], CHARTED_HANDS))),
        }
        data = packed(about) | {"learning": _within(packed(learning_view(records)), room // 2)}
    hands = interleaved([list(cited(data, "hand", "source", "sources", "replay")), *shortlists])
    return data, Replays(records, hands, cited(data, "call"))


def _read_hands(
    records: Records, tests: Sequence[Group], stages: Sequence[Group]
) -> tuple[list[Play], list[list[str]]]:
    """The agent's play in each test, and the ids of the hands to replay from each group."""
    plays, shortlists = [], []

    def read(group: Group) -> None:
        """One pass serves both, since a test may have millions of hands."""
        shortlist = Shortlist()
        if play := Play(records, group) if group.by_agent and not group.is_checkpoint else None:
            plays.append(play)
        for hand in islice(chain.from_iterable(map(records.hands, group.phases)), group.hands):
            shortlist.add_hand(hand)
            if play:
                play.add_hand(hand)
        shortlists.append(shortlist.ids())

    for test in tests:
        if test.hands and not records.run.repeats:
            read(test)
    for stage in stages:
        by_phase = [islice(records.hands(phase), FIRST_OF_LEARNING) for phase in stage.phases]
        ids = interleaved([[hand.id for hand in hands] for hands in by_phase[:FIRST_OF_LEARNING]])
        shortlists.append(ids[:FIRST_OF_LEARNING])
    if not plays and stages and stages[0].key == "training":  # There is nothing else to chart.
        read(stages[0])
    return plays, shortlists


def _house_rules(game: str) -> str | None:
    """What sets a Blackjack apart from the usual one. A reader must know it, though the agent may not."""
    if not (rules := Rules.named(game)) or rules == Rules():
        return None
    secret = " The agent is told neither." if rules.hidden else ""
    limits = f"a hand busts over {rules.limit}, and the dealer stands on {rules.dealer_stands}"
    return f"House rules: {limits}.{secret}"


def _within(learning: Json | None, room: int) -> Json | None:
    """The Learning view, less its history and then its policy if those are too long."""
    for part in "history", "policy":
        if learning and part in learning and page_size(learning) > room:
            del learning[part]
            learning.setdefault("left_out", []).append(part)
    return learning


def _notices(run: Run) -> Iterator[str]:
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


def _overview(records: Records, offered: Set[str]) -> Json:
    """What overview.js draws, with a card for each test. `offered` has the agent's legal actions."""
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
