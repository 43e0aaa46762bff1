"""The rounds of grounded reflection: which lessons each one added, and which it retired."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agentpro.report.page.packing import HandLink
from agentpro.report.page.policy import starting_policy
from agentpro.report.page.sources import Sources
from agentpro.storage.runs import Run
from agentpro.storage.store import Store


@dataclass
class Change:
    """A lesson that came or went, and why."""

    trigger: str
    action: str
    author: str
    reason: str


@dataclass
class Proposal:
    """A lesson that the model wrote from one of its mistakes."""

    trigger: str
    action: str
    outcome: str
    source: HandLink
    call: str


@dataclass
class Round:
    """A round's playbook against the one then in use. `dropped` has the drafts that never entered it."""

    number: int
    adopted: bool
    kept: int
    added: list[Change]
    retired: list[Change]
    proposals: list[Proposal]
    dropped: list[Change]


def rounds(run: Run, store: Store) -> Iterator[Round]:
    sources = Sources(run, store)
    in_use = _by_rule([lesson.model_dump() for lesson in starting_policy(run).lessons])
    for event in run.events:
        if event["kind"] != "round" or "proposals" not in event:  # A user's learner may log its own rounds.
            continue
        playbook, dropped = _by_rule(event["lessons"]), _by_rule(event["dropped"])
        reasons = {rule: draft["verdict"] for rule, draft in dropped.items()}
        added = [_change(lesson, lesson["reason"]) for rule, lesson in playbook.items() if rule not in in_use]
        retired = [
            _change(lesson, reasons.get(rule) or _why_gone(lesson))
            for rule, lesson in in_use.items()
            if rule not in playbook
        ]
        drafts = [
            _change(draft, draft["verdict"])
            for rule, draft in dropped.items()
            if rule not in in_use and rule not in playbook
        ]
        proposals = [_proposal(written, sources) for written in event["proposals"]]
        kept = len(playbook) - len(added)
        yield Round(event["round"], event["adopted"], kept, added, retired, proposals, drafts)
        if event["adopted"]:
            in_use = playbook


def _by_rule(lessons: list[dict[str, Any]]) -> dict[tuple[str, str], dict[str, Any]]:
    return {(lesson["trigger"], lesson["action"]): lesson for lesson in lessons}


def _change(lesson: Mapping[str, Any], reason: str) -> Change:
    return Change(lesson["trigger"], lesson["action"], lesson["author"], reason)


def _why_gone(lesson: Mapping[str, Any]) -> str:
    if lesson["author"] == "mined":
        return "each round mines afresh, and this was not found again"
    return "its trigger was reshaped to fit the new evidence"


def _proposal(written: Mapping[str, str], sources: Sources) -> Proposal:
    trigger, action = written.get("Trigger", ""), written.get("Action", "")
    return Proposal(
        trigger=trigger,
        action=action,
        outcome=written.get("problem", "tested against the simulator"),
        source=sources.link(written["source"], trigger, action),
        call=written["call"],
    )
