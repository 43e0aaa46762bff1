"""All that the page shows of one run. Its statistics cover every hand; its replays, a shortlist."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from agentpro.core.records import Hand
from agentpro.games.blackjack.rules import Rules
from agentpro.report import words
from agentpro.report.page.learning import learned
from agentpro.report.page.overview import notices, overview
from agentpro.report.page.packing import cited, interleaved, packed, page_size
from agentpro.report.page.records import Records
from agentpro.report.page.replays import FIRST_OF_LEARNING, Replays, Shortlist
from agentpro.report.page.situations import (
    MOST_HANDS,
    Choice,
    habits,
    situation_charts,
)
from agentpro.report.page.strategy import StrategyCounts
from agentpro.report.page.usage import UsageCounts
from agentpro.report.phases import Group, Test, listed_tests, stages_of


@dataclass
class Listing:
    """How a run appears among those of a page.

    Attributes:
        id: What links call it, in this page and in any other.
        own_page: The address of the run's own page, which has more room for it.
        pooled_in: The id of the pooled run of which it is one seed.
    """

    id: str
    name: str
    folder: str
    own_page: str | None
    pooled_in: str | None = None


def describe(records: Records, listing: Listing, room: int) -> tuple[dict[str, Any], Replays]:
    """The run as the page's scripts read it, in about `room` bytes at most, and its replays, as yet empty."""
    run, summary = records.run, records.run.summary
    with records.opened():
        tests, stages = listed_tests(summary), stages_of(summary, records.store)
        reader = _HandReader(records, tests, stages)
        result = next(test.group for test in tests if test.results is summary)
        choices = reader.choices.get(result.title, [])
        about = {
            "listing": listing,
            "title": words.title(summary),
            "rules": run.settings.get("rules"),
            "house_rules": _house_rules(summary["game"]),
            "unit": summary["unit"],
            "notices": notices(run),
            "imported": words.is_imported(summary),
            "result_group": summary["phase"],
            "groups": [*(test.group for test in tests), *stages],
            "overview": overview(
                records, tests, {action for one in choices for action in one.decision.legal}
            ),
            "strategies": [counter.strategy() for counter in reader.strategies],
            "charts": list(situation_charts(run, reader.choices)),
            "habits": list(habits(run, choices, min(result.hands, MOST_HANDS))),
        }
        learning = learned(records, reader.usage.uses(records))
    data = packed(about) | {"learning": _within(packed(learning), room // 2)}
    hands = interleaved([list(cited(data, "hand", "source", "sources", "replay")), *reader.shortlists])
    return data, Replays(records, hands, list(cited(data, "call")))


def _house_rules(game: str) -> str | None:
    """What sets a Blackjack apart from the usual one. A reader must know it, though the agent may not."""
    if not (rules := Rules.named(game)) or rules == Rules():
        return None
    secret = " The agent is told neither." if rules.hidden else ""
    limits = f"a hand busts over {rules.limit}, and the dealer stands on {rules.dealer_stands}"
    return f"House rules: {limits}.{secret}"


def _within(learning: dict[str, Any] | None, room: int) -> dict[str, Any] | None:
    """The Learning view, less its history and then its policy if those are too long."""
    for part in "history", "policy":
        if learning and part in learning and page_size(learning) > room:
            del learning[part]
            learning.setdefault("left_out", []).append(part)
    return learning


class _HandReader:
    """Reads each of a run's test hands once, for all that is summed up from them.

    Attributes:
        choices: By the title of each test at its usual table, the agent's decisions in the first hands.
    """

    def __init__(self, records: Records, tests: Sequence[Test], stages: Sequence[Group]) -> None:
        self.shortlists: list[list[str]] = []
        self.strategies: list[StrategyCounts] = []
        self.choices: dict[str, list[Choice]] = {}
        self.usage = UsageCounts()
        self._records = records
        for test in () if records.run.repeats else tests:
            if test.group.hands:
                self._read(test.group, is_charted=test.group.by_agent and not test.is_checkpoint)
        for stage in stages:
            by_phase = [islice(records.hands(phase), FIRST_OF_LEARNING) for phase in stage.phases]
            ids = interleaved([[hand.id for hand in hands] for hands in by_phase[:FIRST_OF_LEARNING]])
            self.shortlists.append(ids[:FIRST_OF_LEARNING])
        if not self.strategies and stages and stages[0].key == "training":  # There is nothing else to chart.
            self._read(stages[0], is_charted=True)

    def _read(self, group: Group, *, is_charted: bool) -> None:
        run, shortlist = self._records.run, Shortlist()
        if is_charted:
            self.strategies.append(StrategyCounts(run, group))
        for number, hand in enumerate(self._hands(group)):
            shortlist.add_hand(hand)
            if group.key == run.summary["phase"]:
                self.usage.add_hand(hand)
            if is_charted:
                self.strategies[-1].add_hand(hand)
            if is_charted and number < MOST_HANDS and group.opponents == run.summary["opponents"]:
                made = [Choice(hand, *choice) for choice in self._records.choices(hand).items()]
                self.choices.setdefault(group.title, []).extend(made)
        self.shortlists.append(shortlist.ids())

    def _hands(self, group: Group) -> Iterator[Hand]:
        return islice(chain.from_iterable(map(self._records.hands, group.phases)), group.hands)
