"""The Learning view: what learning did, what it left in the policy, and the steps on the way."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agentpro.core.results import Learning, best_metric, state_of
from agentpro.core.text import counted
from agentpro.evaluation.estimates import estimate_values
from agentpro.experiments.unfinished import INTERRUPTED
from agentpro.learners import METHODS
from agentpro.report import words
from agentpro.report.page.policy import PolicyEntry, policy_entries, starting_policy
from agentpro.report.page.records import Records
from agentpro.report.page.search import Event, Search, search_tree
from agentpro.report.page.sources import Sources
from agentpro.report.page.story import Story, story
from agentpro.report.page.usage import Use
from agentpro.report.plots import CurvePlot, curve_plot
from agentpro.report.tables.model import Grid
from agentpro.report.tables.runs import curve_table
from agentpro.report.unchanged import why_unchanged
from agentpro.storage.runs import Run

_STEPS = ("trial", "playbooks", "round", "tally")
_SHOWN_ELSEWHERE = ("policy", "training", "tally")
_ALL_HANDS = 2**62


@dataclass
class History:
    """The steps of learning: the search tree, other methods' events by kind, and a user's learner's log."""

    search: Search | None
    steps: dict[str, list[Event]]
    log: list[dict[str, str]]


@dataclass
class Learned:
    """What the Learning view shows. `score` is what the results in a policy entry's `use` measure."""

    account: list[str]
    score: str
    policy: dict[str, list[PolicyEntry]]
    story: Story | None = None
    history: History | None = None
    curve: CurvePlot | None = None
    curve_table: Grid | None = None


def learned(records: Records, uses: Mapping[str, Use]) -> Learned | None:
    """None for a run that neither learned nor played by a policy."""
    run, sources = records.run, Sources(records)
    summary, learning = run.summary, run.summary.get("learning")
    policy = run.policy or (None if learning else starting_policy(run))
    entries = policy_entries(run, policy, sources, uses) if policy else {}
    score = words.score_title(best_metric(summary))
    if learning:
        history = _history(records, sources)
        account, told = list(_account(run, learning, history)), story(records, sources, entries)
        return Learned(account, score, entries, told, history, _curve(records), curve_table(summary))
    if "reflections" in summary:
        return Learned(["The agent learned as it played, and ended with this policy."], score, entries)
    given = "This run learned nothing. It played by a policy that it was given."
    return Learned([given], score, entries) if entries else None


def _history(records: Records, sources: Sources) -> History:
    events = records.run.events
    if records.run.summary["learning"]["method"].partition("+")[0] in METHODS:
        steps = {kind: [_lighter(event) for event in events if event["kind"] == kind] for kind in _STEPS}
        return History(search_tree(records, sources), steps, [])
    log = [
        {name: part if isinstance(part, str) else json.dumps(part) for name, part in event.items()}
        for event in events
        if event["kind"] not in _SHOWN_ELSEWHERE
    ]
    return History(search_tree(records, sources), {}, log)


def _lighter(record: Event) -> Event:
    """An event without the data that repeats its text, and without the hands behind each lesson."""
    unwanted = ("situations", "tally", "sources" if "trigger" in record else "")
    return {
        name: list(map(_lighter, part)) if name in ("drafts", "lessons") else part
        for name, part in record.items()
        if name not in unwanted
    }


def _curve(records: Records) -> CurvePlot:
    """The score on the test deals and, where the agent played batches of them, on training deals."""
    summary = records.run.summary
    score, unit = best_metric(summary), words.curve_unit(summary)
    plot = curve_plot("Learning curve", {"Unseen test deals": records.run}, score)
    for batch in (event for event in records.run.events if event["kind"] == "training" and unit in event):
        if values := [value for _, value in records.score(batch["phase"], score, _ALL_HANDS)]:
            estimate = estimate_values(values, stake=summary.get("stake", 1.0), score=score)
            plot.lines.setdefault("Training deals", {})[batch[unit]] = estimate
    return plot


def _account(run: Run, learning: Learning, history: History) -> Iterator[str]:
    """What learning did and why it ended, in a few sentences."""
    if state_of(run.summary) == "not started":
        yield "Learning has not started. Rerun with a larger budget to go on."
        return
    seeds = f" over {counted(len(run.repeats), 'seed')}" if run.repeats else ""
    yield f"Learning by {words.method_title(learning['method'])} took {words.used(learning)}{seeds}."
    if learning["stopped"] == INTERRUPTED:
        yield "It was interrupted. Its policy and history are stored when it ends: agentpro resume goes on."
        return
    if learning["stopped"]:
        yield f"It stopped early: {learning['stopped']}."
    elif history.search:
        yield history.search.ending
    if unusable := learning["unusable_reflections"]:
        yield f"{unusable:,} of its {counted(learning['reflections'], 'reflection')} could not be used."
    if learning.get("unchanged") or run.policy == starting_policy(run):
        yet = " by then" if learning["stopped"] else ""
        yield f"Nothing was learned{yet}: the policy is the one that it started from."
        yield from why_unchanged(run)
    if "simulator" in learning:
        yield f"It used the simulator: {learning['simulator']}."
