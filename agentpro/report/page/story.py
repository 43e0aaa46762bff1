"""The first screen of a learning run: the verdict, the controls, and the evidence beside what it led to."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from agentpro.core.results import Summary, all_scores, best_metric
from agentpro.core.text import counted
from agentpro.report import words
from agentpro.report.page.policy import COUNTED_AUTHORS, PolicyEntry
from agentpro.report.page.records import Records
from agentpro.report.page.replays import FIRST
from agentpro.report.page.search import Parting, kept_candidate, partings
from agentpro.report.page.sources import Sources
from agentpro.report.phases import side_by_side
from agentpro.report.plots import DotPlot, axis_title
from agentpro.report.tables.model import Cell
from agentpro.storage.runs import Run

_MAIN_STEPS = ("Share learned", "Stalled at")
_MAIN_TEXTS = ("strategy", "trigger", "text")
_VERDICTS = {"better": "Learning helped", "worse": "Learning hurt", "cannot tell yet": "No clear change"}


@dataclass
class Evidence:
    """What the policy was made from, word for word. `call` is the model call that read it, if one did."""

    title: str
    text: str
    call: str | None = None


@dataclass
class Story:
    """What the first screen shows.

    Attributes:
        findings: By title, what the model added to each control, and where learning stalled.
        policy_title: The heading over the policy, which says who wrote it.
        changes: A few decisions of the test at which the agent played otherwise than it did untaught.
    """

    verdict: str | None
    findings: dict[str, str]
    tests: dict[str, Any] | None
    evidence: Evidence | None
    policy_title: str
    changes: list[Parting]


def story(records: Records, sources: Sources, policy: Mapping[str, list[PolicyEntry]]) -> Story:
    run, summary = records.run, records.run.summary
    new = [entry for entries in policy.values() for entry in entries if not entry.inherited]
    by_count = [entry.record.get("author") in COUNTED_AUTHORS for entry in new]
    call = _writing_call(run, sources, new[0]) if new and not any(by_count) else None
    title = "What the model wrote" if call else "What was learned"
    pairs = islice(zip(records.hands("after"), records.hands("before"), strict=False), FIRST)
    steps = {name: text for name, text in words.diagnosis(summary).items() if name in _MAIN_STEPS}
    return Story(
        verdict=_verdict(summary),
        findings=words.gains_over_controls(summary) | steps,
        tests=_plot_of_tests(summary),
        evidence=_evidence(run, sources, call),
        policy_title="The tally's own rules, which no model wrote" if new and all(by_count) else title,
        changes=partings(pairs)[1],
    )


def _verdict(summary: Summary) -> str | None:
    learning = summary["learning"]
    if learning.get("unchanged") or not (comparison := learning.get("comparison")):
        return None
    score, outcome = comparison["metric"], _VERDICTS[comparison["verdict"]]
    before, after = (all_scores(test)[score] for test in (learning["before"], summary))
    if "problem" in comparison or not (before and after):
        return None
    change = f"from {words.number(before['mean'], score, 3)} to {words.number(after['mean'], score, 3)}"
    return f"{outcome}: {words.score_title(score).lower()} went {change} {summary['unit']} per hand."


def _plot_of_tests(summary: Summary) -> dict[str, Any] | None:
    """None if there are not two tests to set side by side."""
    score = best_metric(summary)
    estimates = {title: all_scores(test).get(score) for title, test in side_by_side(summary).items()}
    rows = [(title, Cell(estimate, score)) for title, estimate in estimates.items() if estimate]
    marks = ["Before learning", words.CONTROLS["tally"][0]]
    return DotPlot("", axis_title(summary, score), rows, marks).as_data() if len(rows) > 1 else None


def _writing_call(run: Run, sources: Sources, first: PolicyEntry) -> str | None:
    """The call that wrote the policy's first entry: the one on record, or else one whose reply held it."""
    if candidate := kept_candidate(run):
        return str(candidate["attempts"][-1]["call"])
    if rounds := [event for event in run.events if event["kind"] == "playbooks" and event.get("drafts")]:
        return rounds[-1]["drafts"][0].get("call") or None
    return sources.call_that_wrote(next(filter(None, map(first.record.get, _MAIN_TEXTS)), ""))


def _evidence(run: Run, sources: Sources, call: str | None) -> Evidence | None:
    """The tally that was in the call's prompt, or else that prompt. With no call, the last tally."""
    tallies = [event for event in run.events if event["kind"] == "tally" and event.get("text")]
    material = sources.material(call) if call else ""
    for tally in reversed(tallies):
        name = f"tally of {counted(tally['hands'], 'hand')}"
        if not call:
            return Evidence(f"The {name}", tally["text"])
        if tally["text"] in material:
            return Evidence(f"What the model saw: a {name}", tally["text"], call)
    return Evidence("What the model saw, for the first entry", material, call) if call else None
