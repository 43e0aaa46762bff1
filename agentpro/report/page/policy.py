"""A policy's entries: what each says, what it came from, and where it was used."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentpro.core.policy import Guideline, Heuristic, Lesson, Memory, Point, Policy
from agentpro.core.results import as_interval
from agentpro.report import words
from agentpro.report.page.packing import HandLink
from agentpro.report.page.sources import Sources
from agentpro.report.page.usage import Use
from agentpro.storage.runs import Run

Written = Guideline | Lesson | Memory | Point | Heuristic

COUNTED_AUTHORS = ("tally", "mined")
"""The authors of lessons that were found by counting, and that no model wrote."""


@dataclass
class PolicyEntry:
    """A lesson, a heuristic, a memory, a point or a guideline.

    Attributes:
        record: Its fields, as a policy file has them.
        inherited: Whether it came with the policy that the run began with. Its hands are then another run's.
        sources: The hands of this run that it came from, after the words of `origin`.
        headline: What a decision calls it, if decisions record its use.
    """

    record: dict[str, Any]
    inherited: bool
    sources: list[HandLink]
    origin: str | None = None
    headline: str | None = None
    use: Use | None = None


def starting_policy(run: Run) -> Policy:
    """The policy that the run began with, which may be empty."""
    return Policy.model_validate(run.settings.get("policy") or {"game": run.settings["game"]})


def policy_entries(
    run: Run, policy: Policy, sources: Sources, uses: Mapping[str, Use]
) -> dict[str, list[PolicyEntry]]:
    """The policy's entries, under the names of the parts that it has."""
    given = {_identity(old) for part in _parts(starting_policy(run)).values() for old in part}
    read_a_tally = any(event.get("reflected_on") == "tally" for event in run.events)

    def entry_of(written: Written) -> PolicyEntry:
        inherited = _identity(written) in given
        hands = () if inherited else written.sources
        entry = PolicyEntry(written.model_dump(exclude={"sources"}), inherited, list(map(HandLink, hands)))
        if isinstance(written, Guideline):  # The hands before the last were in its ancestors' prompts.
            entry.sources = [] if read_a_tally else entry.sources[-1:]
            entry.origin = "a tally of training hands" if read_a_tally else None
        elif isinstance(written, Point) and hands:
            entry.origin = "a lesson that it drew from"
        elif isinstance(written, Lesson):
            entry.sources = [sources.link(hand, written) for hand in hands]
            entry.origin = "a count of many hands, such as" if written.author in COUNTED_AUTHORS else None
            entry.record["gain"] = written.gain and words.figure(as_interval(written.gain))
        if isinstance(written, Lesson | Heuristic):
            entry.headline, entry.use = written.headline, uses.get(written.headline)
        return entry

    return {name: list(map(entry_of, part)) for name, part in _parts(policy).items() if part}


def _parts(policy: Policy) -> dict[str, tuple[Written, ...]]:
    return {
        "instructions": (Memory(text=policy.instructions),) if policy.instructions else (),
        "guideline": (policy.guideline,) if policy.guideline else (),
        **{
            name: getattr(policy, name) for name in ("lessons", "memory", "summaries", "points", "heuristics")
        },
    }


def _identity(written: Written) -> object:
    """What stays the same as learning goes on: a point's counts do not, nor need a lesson's trigger."""
    if isinstance(written, Lesson) and written.author == "model" and written.sources:
        return written.action, written.reason, written.sources
    return written.text if isinstance(written, Point) else written
