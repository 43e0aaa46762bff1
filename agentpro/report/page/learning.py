"""The Learning view: what learning did, what it left in the policy, and the steps on the way."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from agentpro.core.results import Learning, state_of
from agentpro.core.text import counted
from agentpro.experiments.unfinished import INTERRUPTED
from agentpro.learners import METHODS
from agentpro.report import words
from agentpro.report.page.curve import Curve, learning_curve
from agentpro.report.page.packing import HandLink
from agentpro.report.page.policy import Entry, PolicyReader, starting_policy
from agentpro.report.page.replays import FIRST
from agentpro.report.page.rounds import Round, rounds
from agentpro.report.page.search import Parting, Search, partings, search_tree
from agentpro.report.page.usage import Use
from agentpro.storage.runs import Run
from agentpro.storage.store import Store

_SHOWN_ELSEWHERE = ("policy", "training", "tally")


@dataclass
class Trial:
    """One of Reflexion's trials, with the reflections that were written after it."""

    number: int
    solved: int
    unsolved: int
    reflections: list[Entry]


@dataclass
class History:
    """The steps of learning. `events` has those of a user's learner, each as its details by name."""

    search: Search | None
    trials: list[Trial]
    rounds: list[Round]
    events: list[dict[str, str]]


@dataclass
class Learned:
    """What the Learning view shows. `score` is what the results in a policy entry's `use` measure.

    `changes` has a few decisions of the test at which the agent played otherwise than it did untaught.
    """

    account: list[str]
    score: str
    curve: Curve | None
    policy: dict[str, list[Entry]] | None
    history: History | None
    is_learner: bool = False
    changes: list[Parting] = field(default_factory=list)


def learned(run: Run, store: Store, uses: Mapping[str, Use], untaught: Run | None) -> Learned | None:
    """None for a run that neither learned nor played by a policy."""
    summary, learning = run.summary, run.summary.get("learning")
    policy = run.policy or (None if learning else starting_policy(run))
    entries = PolicyReader(run, store, uses).entries(policy) if policy else {}
    score = words.score_title(words.best_metric(summary))
    if learning:
        history = History(
            search_tree(run, store), list(_trials(run)), list(rounds(run, store)), list(_events(run))
        )
        account = list(_account(run, learning, history))
        tests = zip(store.hands("after"), store.hands("before"), strict=False)
        changes = partings(islice(tests, min(summary["hands"], FIRST)))[1]
        curve = learning_curve(run, store, untaught)
        return Learned(account, score, curve, entries, history, is_learner=True, changes=changes)
    if "reflections" in summary:
        return Learned(
            ["The agent learned as it played, and ended with this policy."], score, None, entries, None
        )
    if entries:
        return Learned(
            ["This run learned nothing. It played by a policy that it was given."], score, None, entries, None
        )
    return None


def _account(run: Run, learning: Learning, history: History) -> Iterator[str]:
    """What learning did and why it ended, in a few sentences."""
    if state_of(run.summary) == "not started":
        yield "Learning has not started. Rerun with a larger budget to go on."
        return
    seeds = f" over {counted(len(run.repeats), 'seed')}" if run.repeats else ""
    yield f"Learning by {learning['method']} took {counted(learning['calls'], 'model call')}{seeds}."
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
        yield from _why_unchanged(learning, history)
    yield from (f"{title}: {text}." for title, text in words.diagnosis(run.summary).items())
    if "simulator" in learning:
        yield f"It used the simulator: {learning['simulator']}."


def _why_unchanged(learning: Learning, history: History) -> Iterator[str]:
    if history.search:
        yield f"No candidate was accepted, of {len(history.search.candidates):,} tried."
    elif history.rounds:
        yield "No round found lessons that held up on fresh simulations."
    elif any(trial.reflections for trial in history.trials):
        yield "No reflection was seen to turn a failed deal into a win."
    elif not learning["reflections"]:
        yield "It ended before its first reflection."


def _trials(run: Run) -> Iterator[Trial]:
    for event in run.events:
        if event["kind"] == "trial" and "unsolved" in event:
            reflections = [
                Entry({"Text": memory["text"]}, list(map(HandLink, memory["sources"])), inherited=False)
                for memory in event.get("reflections", ())
            ]
            yield Trial(event["trial"], event["solved"], event["unsolved"], reflections)


def _events(run: Run) -> Iterator[dict[str, str]]:
    if run.summary["learning"]["method"].partition("+")[0] in METHODS:
        return
    for event in run.events:
        if event["kind"] not in _SHOWN_ELSEWHERE:
            yield {name: part if isinstance(part, str) else json.dumps(part) for name, part in event.items()}
