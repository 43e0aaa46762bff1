"""What the phases of a run's hands are, and who played in each."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from agentpro.core.results import Learning, Results, Summary, budget_of, transfers_of
from agentpro.core.text import counted
from agentpro.experiments.roles import TestRole, roles_of
from agentpro.report import words
from agentpro.storage.store import Store

PLAYBOOK, SIMULATED = "playbook", "simulated"

_STAGES = {
    "verify": ("Replays of lost deals", "A candidate guideline played a lost training deal again."),
    "dev": ("Dev deals", "These deals judged candidates during learning. They are not the test."),
    "tallied": ("Tallied hands", "A bot played this hand for the tally, with some random moves."),
    "drafts": ("Trials of drafts", "A bot played this dev deal by one draft's rules. It is not the test."),
    SIMULATED: (
        "Simulated hands",
        "The simulator played this hand, not the model: by the lessons so far, with some random moves.",
    ),
}
_TRAINING = ("Training", "This hand was played during learning. It is not part of the test.")
_BY_BOT = "A bot played this hand by the lessons alone. The model had no part in it."
_ADVISED = "The model was given advice that is known to be right. Learning never saw this hand."
_NO_MEMORY = "no-memory"


@dataclass
class Group:
    """Hands that belong together: one test, or one stage of learning.

    Attributes:
        key: What the page's address calls it.
        hands: How many it has in all.
        player: Who sat in the agent's seat.
        note: What a reader of one of its hands must know.
        by_agent: Whether that player was the agent itself, and not a stand-in for it.
        phases: The stored phases that hold its hands.
    """

    key: str
    title: str
    hands: int
    player: str
    opponents: list[str]
    note: str = ""
    by_agent: bool = True
    phases: list[str] = field(default_factory=list)


@dataclass
class Test:
    """A group of hands on the test deals, and what they came to. A checkpoint is a point of the curve."""

    group: Group
    results: Results
    is_checkpoint: bool = False


def listed_tests(summary: Summary) -> list[Test]:
    """The run's tests, played or not, in the order of the Overview."""
    if "learning" in summary:
        tests = list(_tests_of_learning(summary, summary["learning"]))
        return tests + list(_checkpoints(summary, {test.group.key for test in tests}))
    if "match" in summary and "control" in summary["match"]:
        without = _test(summary, _NO_MEMORY, "Without memory", summary["match"]["control"])
        return [without, _test(summary, summary["phase"], "With memory", summary)]
    return [_test(summary, summary["phase"], "Result", summary)]


def _test(summary: Summary, phase: str, title: str, results: Results, **changes: Any) -> Test:
    group = Group(phase, title, results["hands"], summary["agent"], summary["opponents"], phases=[phase])
    return Test(replace(group, **changes), results)


def _tests_of_learning(summary: Summary, learning: Learning) -> Iterator[Test]:
    by_rules = {"player": PLAYBOOK, "by_agent": False, "note": _BY_BOT}
    if "before" in learning:
        yield _test(summary, "before", "Before learning", learning["before"])
    yield _test(summary, "after", "After learning", summary, player=words.player(summary))
    if "playbook" in learning:
        yield _test(summary, PLAYBOOK, "Lessons, no model", learning["playbook"], **by_rules)
    for name, control in learning.get("controls", {}).items():
        yield _test(summary, control["phase"], words.CONTROLS[name][0], control["results"], **by_rules)
    if "ceiling" in learning:
        yield _test(
            summary, "ceiling", "With sound advice", learning["ceiling"], by_agent=False, note=_ADVISED
        )
    for prefix, transfer in transfers_of(learning).items():
        others = transfer["opponents"]
        against = f"against {', '.join(others)}"
        if "before" in transfer:
            yield _test(
                summary, f"{prefix}before", f"Before, {against}", transfer["before"], opponents=others
            )
        yield _test(summary, f"{prefix}after", f"After, {against}", transfer["after"], opponents=others)


def _checkpoints(summary: Summary, listed: set[str]) -> Iterator[Test]:
    """The points of the curve whose hands are not those of another test."""
    for point in summary["learning"].get("curve", ()):
        if point["phase"] not in listed:
            listed.add(point["phase"])
            title = f"Within {counted(budget_of(point), words.curve_unit(summary).removesuffix('s'))}"
            yield replace(_test(summary, point["phase"], title, point["results"]), is_checkpoint=True)


def stages_of(summary: Summary, store: Store) -> list[Group]:
    """The hands that were played to learn from, by stage."""
    groups: dict[str, Group] = {}
    hands = store.phases()
    for phase, key in roles_of(store).items() if "learning" in summary else ():
        if key in get_args(TestRole):
            continue
        if phase.startswith("tally-") or "-playbook-" in phase:  # No model plays these.
            key = "tallied" if key == "training" else "drafts"
        if key not in groups:
            title, note = _STAGES.get(key, _TRAINING)
            groups[key] = Group(key, title, 0, summary["agent"], summary["opponents"], note)
        groups[key].hands += hands[phase]
        groups[key].phases.append(phase)
    for group in (groups[key] for key in (SIMULATED, "tallied", "drafts") if key in groups):
        group.player, group.by_agent = "simulator" if group.key == SIMULATED else PLAYBOOK, False
    return sorted(groups.values(), key=lambda group: group.key != "training")
