"""All that the page shows of one run. Its statistics cover every hand; its replays, a shortlist."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Protocol

from agentpro.core.records import Hand
from agentpro.games.scenes import scene_maker
from agentpro.report import words
from agentpro.report.page.forecasts import Forecasts, forecasts_of
from agentpro.report.page.learning import learned
from agentpro.report.page.matches import MatchLine, match_lines
from agentpro.report.page.overview import Overview, is_imported, origin, overview, warnings
from agentpro.report.page.packing import cited, interleaved, packed, page_size
from agentpro.report.page.phases import Group, Test, stages_of, tests_of
from agentpro.report.page.replays import FIRST_OF_LEARNING, Replays, Shortlist
from agentpro.report.page.strategy import Strategy, StrategyCounts
from agentpro.report.page.usage import UsageCounts
from agentpro.storage.runs import Run
from agentpro.storage.store import Store, reading


@dataclass
class Listing:
    """How a run appears among those of a page.

    Attributes:
        own_page: The start of a link to the run's own page, which has more room for it.
        pooled_in: The name of the pooled run of which it is one seed.
    """

    name: str
    folder: str
    own_page: str | None
    pooled_in: str | None = None


@dataclass
class RunData:
    """A run as the page's scripts read it, less its replays. A new view adds its own field here."""

    listing: Listing
    title: str
    unit: str
    origin: str | None
    imported: bool
    warnings: list[str]
    result_group: str
    groups: list[Group]
    overview: Overview
    strategies: list[Strategy]
    forecasts: list[Forecasts]
    matches: list[MatchLine]


class _HandCounter(Protocol):
    def add_hand(self, hand: Hand) -> None: ...


def describe(run: Run, listing: Listing, untaught: Run | None, room: int) -> dict[str, Any]:
    """The run as JSON of about `room` bytes at most. `untaught` holds its untaught agent's test."""
    summary = run.summary
    with reading(run.folder) as store:
        tests, stages = tests_of(summary), stages_of(summary, store)
        reader = _HandReader(run, store)
        reader.read(tests, stages)
        about = RunData(
            listing=listing,
            title=words.title(summary),
            unit=summary["unit"],
            origin=origin(run),
            imported=is_imported(run),
            warnings=warnings(summary),
            result_group=summary["phase"],
            groups=[*(test.group for test in tests), *stages],
            overview=overview(run, store, tests),
            strategies=[counter.strategy() for counter in reader.strategies],
            forecasts=forecasts_of(tests),
            matches=match_lines(tests),
        )
        learning = learned(run, store, reader.usage.uses(run, untaught), untaught)
        data = packed(about) | {"learning": _within(packed(learning), room // 2)}

        draw = scene_maker(
            run.settings["game"], run.settings["seats"], own_code=bool(run.settings.get("game_code"))
        )
        free = room - page_size(data)
        replays = Replays(store, draw, free // 2)
        replays.add_hands(interleaved([list(cited(data, "hand")), *reader.shortlists]))
        replays.room += free // 2
        replays.add_calls(interleaved([list(cited(data, "call")), replays.calls_of_hands()]))
    return data | {"hands": replays.hands, "calls": replays.calls, "pool": replays.pool.values}


def _within(learning: dict[str, Any] | None, room: int) -> dict[str, Any] | None:
    """The Learning view, less its history and then its policy if those are too long."""
    for part in "history", "policy":
        if learning and part in learning and page_size(learning) > room:
            del learning[part]
            learning.setdefault("left_out", []).append(part)
    return learning


class _HandReader:
    """Reads each of a run's test hands once, for all that is summed up from them."""

    def __init__(self, run: Run, store: Store) -> None:
        self.shortlists: list[list[str]] = []
        self.strategies: list[StrategyCounts] = []
        self.usage = UsageCounts()
        self._run = run
        self._store = store

    def read(self, tests: Sequence[Test], stages: Sequence[Group]) -> None:
        for test in () if self._run.repeats else tests:
            if test.group.hands:
                self._read_test(test)
        for stage in stages:
            self.shortlists.append([hand.id for hand in islice(self._hands(stage), FIRST_OF_LEARNING)])
        if not self.strategies and stages and stages[0].key == "training":  # There is nothing else to chart.
            self._feed(stages[0], [self._new_strategy(stages[0])])

    def _read_test(self, test: Test) -> None:
        shortlist = Shortlist()
        counters: list[_HandCounter] = [shortlist]
        if test.group.key == self._run.summary["phase"]:
            counters.append(self.usage)
        if test.group.by_agent and not test.is_checkpoint:
            counters.append(self._new_strategy(test.group))
        self._feed(test.group, counters)
        self.shortlists.append(shortlist.ids())

    def _new_strategy(self, group: Group) -> StrategyCounts:
        self.strategies.append(StrategyCounts(self._run, group))
        return self.strategies[-1]

    def _feed(self, group: Group, counters: Sequence[_HandCounter]) -> None:
        for hand in self._hands(group):
            for counter in counters:
                counter.add_hand(hand)

    def _hands(self, group: Group) -> Iterator[Hand]:
        return islice(chain.from_iterable(map(self._store.hands, group.phases)), group.hands)
