"""A run's phases in groups, as a reader meets them: each test, and each stage of learning."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

from agentpro.core.results import Results, Summary, budget_of, transfers_of
from agentpro.core.text import counted
from agentpro.experiments.phases import TestRole, roles_of
from agentpro.report import words
from agentpro.storage.store import Store

_PLAYBOOK = "playbook"
_BY_RULES = "A bot played this hand by the lessons alone. The model had no part in it."
_ADVISED = "The model was given advice that is known to be right. Learning never saw this hand."

# By stage: its title, who plays in the agent's place, and the note on its hands.
_STAGES = {
    "training": ("Training", "", "This hand was played during learning. It is not part of the test."),
    "verify": ("Replays of lost deals", "", "A candidate guideline played a lost training deal again."),
    "dev": ("Dev deals", "", "These deals judged candidates during learning. They are not the test."),
    "tallied": ("Tallied hands", _PLAYBOOK, "A bot played this hand for the tally, with some random moves."),
    "drafts": ("Trials of drafts", _PLAYBOOK, "A bot played this dev deal by a draft. It is not the test."),
    "simulated": ("Simulated hands", "simulator", "The simulator played this hand, with some random moves."),
}


@dataclass
class Group:
    """Hands that belong together: one test, or one stage of learning.

    Attributes:
        key: What the page's address calls it.
        hands: How many it has in all, in the stored `phases`.
        player: Who sat in the agent's seat.
        note: What a reader of one of its hands must know.
        by_agent: Whether that player was the agent itself, and not a stand-in for it.
        is_checkpoint: Whether it is only a point of the learning curve.
    """

    key: str
    title: str
    hands: int
    phases: list[str]
    player: str
    opponents: list[str]
    note: str = ""
    by_agent: bool = True
    is_checkpoint: bool = False


Test = tuple[Group, Results]


def listed_tests(summary: Summary) -> list[Test]:
    """The run's tests, played or not, in the order in which they are shown."""
    if "learning" in summary:
        by_phase: dict[str, Test] = {}
        for group, results in _tests_of_learning(summary):
            by_phase.setdefault(group.key, (group, results))  # A checkpoint may be another test's hands.
        return list(by_phase.values())
    if "match" in summary and "control" in summary["match"]:
        without = _test(summary, "no-memory", "Without memory", summary["match"]["control"])
        return [without, _test(summary, summary["phase"], "With memory", summary)]
    return [_test(summary, summary["phase"], "Result", summary)]


def side_by_side(summary: Summary) -> dict[str, Results]:
    """By title, the tests at the run's own table: its result, and all that the result is set against."""
    at_own_table = (test for test in listed_tests(summary) if not test[0].key.startswith("transfer-"))
    return {group.title: results for group, results in at_own_table if not group.is_checkpoint}


def _test(summary: Summary, key: str, title: str, results: Results, player: str = "", note: str = "") -> Test:
    player = player or summary["agent"]
    return Group(key, title, results["hands"], [key], player, summary["opponents"], note, not note), results


def _tests_of_learning(summary: Summary) -> Iterator[Test]:
    learning, taught = summary["learning"], words.player(summary)
    if "before" in learning:
        yield _test(summary, "before", "Before learning", learning["before"])
    yield _test(summary, "after", "After learning", summary, taught)
    if "playbook" in learning:
        yield _test(summary, _PLAYBOOK, "Lessons, no model", learning["playbook"], _PLAYBOOK, _BY_RULES)
    for name, one in learning.get("controls", {}).items():
        yield _test(summary, one["phase"], words.CONTROLS[name][0], one["results"], _PLAYBOOK, _BY_RULES)
    if "ceiling" in learning:
        yield _test(summary, "ceiling", "With sound advice", learning["ceiling"], note=_ADVISED)
    for prefix, transfer in transfers_of(learning).items():
        elsewhere: Summary = {**summary, "opponents": transfer["opponents"]}
        against = f"against {', '.join(transfer['opponents'])}"
        if "before" in transfer:
            yield _test(elsewhere, f"{prefix}before", f"Before, {against}", transfer["before"])
        yield _test(elsewhere, f"{prefix}after", f"After, {against}", transfer["after"], taught)
    for point in learning.get("curve", ()):
        title = f"Within {counted(budget_of(point), words.curve_unit(summary).removesuffix('s'))}"
        group, results = _test(summary, point["phase"], title, point["results"])
        yield replace(group, is_checkpoint=True), results


def stages_of(summary: Summary, store: Store) -> Iterator[Group]:
    """The hands that were played to learn from, by stage."""
    phases: dict[str, list[str]] = {stage: [] for stage in _STAGES}
    for phase, role in roles_of(store).items() if "learning" in summary else ():
        if role not in get_args(TestRole):
            # A role says what hands were for. Only the name says that no model played them.
            stage = "tallied" if phase.startswith("tally-") else "drafts" if "-playbook-" in phase else role
            phases[stage].append(phase)
    hands = store.phases()
    for key, (title, stand_in, note) in _STAGES.items():
        if count := sum(hands[phase] for phase in phases[key]):
            player = stand_in or summary["agent"]
            yield Group(key, title, count, phases[key], player, summary["opponents"], note, not stand_in)
