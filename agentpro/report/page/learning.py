"""What a run learned: the Learning view (learning.js), and the story that opens its Overview (story.js)."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice

from agentpro.core.results import Summary, all_scores, best_metric, state_of
from agentpro.core.text import counted
from agentpro.evaluation.estimates import estimate_values
from agentpro.experiments.summaries import INTERRUPTED
from agentpro.learners import METHODS
from agentpro.report import words
from agentpro.report.figures import CurvePlot, DotPlot, axis_title, curve_plot
from agentpro.report.page.packing import Json
from agentpro.report.page.policy import COUNTED_AUTHORS, policy_entries, starting_policy
from agentpro.report.page.records import Records
from agentpro.report.page.replays import FIRST
from agentpro.report.page.search import kept_candidate, partings, search_tree
from agentpro.report.phases import side_by_side
from agentpro.report.tables.model import Cell
from agentpro.report.tables.runs import curve_table
from agentpro.storage.runs import Run

_STEPS = ("trial", "playbooks", "round", "tally")
_SHOWN_ELSEWHERE = ("policy", "training", "tally")
_MAIN_STEPS = ("Share learned", "Stalled at")
_MAIN_TEXTS = ("strategy", "trigger", "text")
_VERDICTS = {"better": "Learning helped", "worse": "Learning hurt", "cannot tell yet": "No clear change"}


def learning_view(records: Records) -> Json | None:
    """The view, or None for a run that neither learned nor played by a policy."""
    run, summary = records.run, records.run.summary
    policy = run.policy or (None if "learning" in summary else starting_policy(run))
    entries = policy_entries(records, policy) if policy else {}
    view = {"policy": entries, "score": words.score_title(best_metric(summary))}
    if "learning" in summary:
        search = search_tree(records)
        new = [entry for part in entries.values() for entry in part if not entry["inherited"]]
        return view | {
            "account": list(_account(run, search)),
            "story": _story(records, new),
            "history": {"search": search, **_events(records)},
            "curve": _curve(records),
            "curve_table": curve_table(summary),
        }
    if "reflections" in summary:
        return view | {"account": ["The agent learned as it played, and ended with this policy."]}
    given = "This run learned nothing. It played by a policy that it was given."
    return view | {"account": [given]} if entries else None


def _account(run: Run, search: Json | None) -> Iterator[str]:
    """What learning did and why it ended, in a few sentences."""
    learning = run.summary["learning"]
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
    elif search:
        yield search["ending"]
    if unusable := learning["unusable_reflections"]:
        yield f"{unusable:,} of its {counted(learning['reflections'], 'reflection')} could not be used."
    if learning.get("unchanged") or run.policy == starting_policy(run):
        yet = " by then" if learning["stopped"] else ""
        yield f"Nothing was learned{yet}: the policy is the one that it started from."
        yield words.why_unchanged(run)
    if "simulator" in learning:
        yield f"It used the simulator: {learning['simulator']}."


def _events(records: Records) -> Json:
    """The `steps` of one of our learners, by kind, or the `log` of a user's."""
    if words.learner_name(records.run.summary) in METHODS:
        return {"steps": {kind: list(map(_lighter, records.events(kind))) for kind in _STEPS}, "log": []}
    log = [
        {name: part if isinstance(part, str) else json.dumps(part) for name, part in event.items()}
        for event in records.run.events
        if event["kind"] not in _SHOWN_ELSEWHERE
    ]
    return {"steps": {}, "log": log}


def _lighter(event: Json) -> Json:
    """An event without the data that repeats its text, and without the hands behind each lesson."""
    unwanted = ("situations", "tally", "sources" if "trigger" in event else "")
    return {
        name: list(map(_lighter, part)) if name in ("drafts", "lessons") else part
        for name, part in event.items()
        if name not in unwanted
    }


def _curve(records: Records) -> CurvePlot:
    """The score on the test deals and, where the agent played batches of them, on training deals."""
    summary = records.run.summary
    score, unit = best_metric(summary), words.curve_unit(summary)
    plot = curve_plot("Learning curve", {"Unseen test deals": records.run}, score)
    for batch in records.events("training"):
        if unit in batch and (values := records.score(batch["phase"], score)):
            estimate = estimate_values(values, stake=summary.get("stake", 1.0), score=score)
            plot.lines.setdefault("Training deals", {})[batch[unit]] = estimate
    return plot


def _story(records: Records, new_entries: Sequence[Json]) -> Json:
    """The verdict, the controls, the evidence beside what it led to, and a few moves that changed."""
    summary = records.run.summary
    by_count = [entry["record"].get("author") in COUNTED_AUTHORS for entry in new_entries]
    call = _writing_call(records, new_entries[0]) if new_entries and not any(by_count) else None
    title = "What the model wrote" if call else "What was learned"
    if by_count and all(by_count):
        title = "The tally's own rules, which no model wrote"
    pairs = islice(zip(records.hands("after"), records.hands("before"), strict=False), FIRST)
    steps = {name: text for name, text in words.diagnosis(summary).items() if name in _MAIN_STEPS}
    return {
        "verdict": _verdict(summary),
        "findings": words.gains_over_controls(summary) | steps,
        "tests": _plot_of_tests(summary),
        "evidence": _evidence(records, call),
        "policy_title": title,
        "changes": partings(pairs)["partings"],
    }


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


def _plot_of_tests(summary: Summary) -> Json | None:
    """None if there are not two tests to set side by side."""
    score = best_metric(summary)
    estimates = {title: all_scores(test).get(score) for title, test in side_by_side(summary).items()}
    rows = [(title, Cell(estimate, score)) for title, estimate in estimates.items() if estimate]
    marks = ["Before learning", words.CONTROLS["tally"][0]]
    return DotPlot("", axis_title(summary, score), rows, marks).as_data() if len(rows) > 1 else None


def _writing_call(records: Records, entry: Json) -> str | None:
    """The call that wrote a policy's entry: the one on record, or else one whose reply held it."""
    if candidate := kept_candidate(records):
        return str(candidate["attempts"][-1]["call"])
    if rounds := [event for event in records.events("playbooks") if event.get("drafts")]:
        return rounds[-1]["drafts"][0].get("call") or None
    return records.call_that_wrote(next(filter(None, map(entry["record"].get, _MAIN_TEXTS)), ""))


def _evidence(records: Records, call: str | None) -> Json | None:
    """Word for word, the tally in the call's prompt, or else that prompt. With no call, the last tally."""
    material = records.material(call) if call else ""
    for tally in reversed(records.events("tally")):
        if tally.get("text") and (not call or tally["text"] in material):
            title = f"{'What the model saw: a' if call else 'The'} tally of {counted(tally['hands'], 'hand')}"
            return {"title": title, "text": tally["text"], "call": call}
    title = "What the model saw, for the first entry"
    return {"title": title, "text": material, "call": call} if call else None
