"""All that the page shows of one run. Its statistics cover every hand; its replays, a shortlist."""

from collections.abc import Sequence
from itertools import chain, islice

from agentpro.games.blackjack.rules import Rules
from agentpro.report import words
from agentpro.report.page.learning import learning_view
from agentpro.report.page.overview import notices, overview
from agentpro.report.page.packing import Json, cited, interleaved, packed, page_size
from agentpro.report.page.records import Records
from agentpro.report.page.replays import FIRST_OF_LEARNING, Replays, Shortlist
from agentpro.report.page.strategy import MOST_HANDS, Play, habits, situation_charts
from agentpro.report.phases import Group, listed_tests, stages_of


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
            "notices": list(notices(run)),
            "imported": words.is_imported(summary),
            "result_group": summary["phase"],
            "groups": tests + stages,
            "overview": overview(records, {action for one in choices for action in one.decision.legal}),
            "strategies": [play.strategy() for play in plays],
            "charts": list(situation_charts(records, plays)),
            "habits": list(habits(run, choices, min(summary["hands"], MOST_HANDS))),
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
        readers: list[Shortlist | Play] = [shortlist := Shortlist()]
        if group.by_agent and not group.is_checkpoint:
            plays.append(Play(records, group))
            readers.append(plays[-1])
        for hand in islice(chain.from_iterable(map(records.hands, group.phases)), group.hands):
            for reader in readers:
                reader.add_hand(hand)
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
