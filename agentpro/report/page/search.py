"""Agent-Pro's search tree, for search.js: what each candidate changed, and how it was judged."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import starmap
from typing import Literal

from agentpro.core.policy import Guideline
from agentpro.core.records import Hand
from agentpro.core.text import counted
from agentpro.report import words
from agentpro.report.page.packing import HandLink, Json
from agentpro.report.page.policy import starting_policy
from agentpro.report.page.records import Records
from agentpro.storage.runs import Run

Piece = tuple[Literal["same", "removed", "added"], str]

_ROOT = "root"
_EXAMPLES = 3
_MOST_WORDS = 1000  # Longer texts take too long to match.
_LEAST_LIKENESS = 0.5  # Below this, a text is easier read as written anew.
_GUIDELINE_PARTS = Guideline.model_fields.keys() - {"sources"}
_REASONS = {
    "accepted": "It beat its parent by {gain} per hand on {deals}, {rule}.",
    "rejected": "Its gain over its parent, {gain} per hand on {deals}, was not shown to be above zero.",
    "dropped early": "It was not ahead of its parent after {deals}: its gain was {gain} per hand.",
    "ungated": "It was kept untested, since the gate was left out.",
    "unverified": "No rewrite was usable, or none did better in the lost hand, so it met no dev deal.",
    "unfinished": "Learning stopped before it was judged.",
}


def _candidates(records: Records) -> list[Json]:
    return [event for event in records.events("candidate") if "attempts" in event]


def kept_candidate(records: Records) -> Json | None:
    """The event of the candidate whose guideline the run ended with."""
    kept = [event.get("node") for event in records.events("best")[-1:]]
    return next((event for event in _candidates(records) if event["node"] in kept), None)


def search_tree(records: Records) -> Json | None:
    """The tree, the node that was kept and why, and why the search ended. None if there was no search.

    A candidate is its stored event, with the `reason` for its verdict, its `changes` to the guideline, and
    its `partings`: some moves in which it differed from its parent.
    """
    run = records.run
    if not (events := _candidates(records)):
        return None
    first = starting_policy(run).guideline or Guideline()
    guidelines = {_ROOT: {name.capitalize(): getattr(first, name) for name in _GUIDELINE_PARTS}}
    guidelines |= {event["node"]: _last_guideline(event) for event in events}

    def candidate(event: Json) -> Json:
        old, new = guidelines[event["parent"]], guidelines[event["node"]]
        return {
            **event,
            **partings(_dev_hands(records, event)),
            "reason": _reason(run, event),
            "changes": {label: differences(old.get(label, ""), text) for label, text in new.items()},
            "attempts": [one | {"steps": _steps(one["reflection"], records)} for one in event["attempts"]],
        }

    kept = (kept_candidate(records) or {"node": _ROOT})["node"]
    return {
        "candidates": list(map(candidate, events)),
        "kept": kept,
        "reason": _why_kept(kept, events, run.summary["unit"]),
        "ending": _why_ended(run, events),
    }


def _steps(written: Mapping[str, str], records: Records) -> list[Json]:
    """The calls that came before a guideline's own: the checks of the lost hand, and the world model."""
    reasons = written.get("Reasons", "")
    calls = {
        "the checks": records.call_that_wrote(reasons),
        "the world model": records.call_that_wrote(written.get("Opponents", ""), given=reasons),
    }
    return [{"title": title, "call": call} for title, call in calls.items() if call]


def _last_guideline(event: Json) -> dict[str, str]:
    usable = [tried["reflection"] for tried in event["attempts"] if "Strategy" in tried["reflection"]]
    last = usable[-1] if usable else {}
    return {label.capitalize(): text for label, text in last.items() if label.lower() in _GUIDELINE_PARTS}


def _why_kept(kept: str, events: Sequence[Json], unit: str) -> str:
    if kept == _ROOT:
        return f"The starting policy was kept: no candidate was accepted, of {len(events):,} tried."
    if any(event["verdict"] == "ungated" for event in events):
        return f"Candidate {kept} was kept because it was the last: with no gate, none was tested."
    totals = {_ROOT: 0.0}
    for event in events:
        if event["verdict"] == "accepted":
            totals[event["node"]] = totals[event["parent"]] + event["gain"]["mean"]
    gain = f"{words.number(totals[kept])} {unit} per hand over the starting policy"
    reason = f"it alone was accepted, with {gain}"
    if rivals := totals.keys() - {_ROOT, kept}:
        second = max(sorted(rivals), key=totals.__getitem__)
        reason = f"of the {len(rivals) + 1} that were accepted, "
        if words.number(totals[second]) == words.number(totals[kept]):
            reason += f"it tied for the highest gain with candidate {second}, at {gain}"
        else:
            reason += f"the gains along its branch add up to the most, {gain}"
    caution = "A gain that was picked for being high tends to flatter, so go by the test in the Overview."
    return f"Candidate {kept} was kept: {reason}. {caution}"


def _why_ended(run: Run, events: Sequence[Json]) -> str:
    if stopped := run.summary["learning"]["stopped"]:
        return f"The search ended early: {stopped}."
    passed = [event["node"] for event in events if event["verdict"] in ("accepted", "ungated")]
    deepest = max((len(name.split(".")) for name in passed), default=0)
    if run.settings.get("learn_hands") or deepest > run.settings.get("depth", deepest):
        return "The search went on for as long as its budget allowed."
    if deepest == run.settings.get("depth"):
        return f"The search ended when it reached its greatest depth, {deepest}."
    return "The search ended when it had no candidate left to try."


def _reason(run: Run, event: Json) -> str:
    """The gate's verdict. Its test is at 2.5% where decisions are re-dealt, and otherwise at 5%."""
    is_redealt = "judged by" in run.summary["learning"].get("simulator", "")
    rule = f"which is more than noise by a one-sided test at {'2.5%' if is_redealt else '5%'}"
    if event.get("any_gain", run.settings.get("accept") == "any"):
        rule = "and any gain counts"
    gain = f"{words.figure(event.get('gain'))} {run.summary['unit']}"
    deals = counted(event.get("deals", 0), "dev deal")
    return _REASONS.get(event["verdict"], "").format(gain=gain, deals=deals, rule=rule)


def _dev_hands(records: Records, event: Json) -> list[tuple[Hand, Hand]]:
    """The hands that judged a candidate, each with its parent's hand on the same cards."""
    own = list(records.hands(f"dev-{event['node']}-candidate"))
    judged = set(sorted({hand.deal for hand in own})[: event.get("deals", 0)])
    parents = {(hand.deal, hand.rotation): hand for hand in records.hands(f"dev-{event['parent']}-parent")}
    pairs = ((hand, parents.get((hand.deal, hand.rotation))) for hand in own if hand.deal in judged)
    return [(hand, parent) for hand, parent in pairs if parent]


def partings(pairs: Iterable[tuple[Hand, Hand]]) -> Json:
    """In how many pairs of hands on the same cards a policy left its parent's play, and a few such moves."""
    found = list(starmap(_first_parting, pairs))
    parted = list(filter(None, found))
    distinct = {(parting["situation"], parting["action"]): parting for parting in parted}
    return {"dev_hands": len(found), "parted": len(parted), "partings": list(distinct.values())[:_EXAMPLES]}


def _first_parting(own: Hand, parent: Hand) -> Json | None:
    for step, (ours, theirs) in enumerate(zip(own.decisions, parent.decisions, strict=False)):
        if ours.action != theirs.action:
            moves = {"situation": ours.situation, "action": ours.action, "parent_action": theirs.action}
            return moves | {"own_hand": HandLink(own.id, step), "parent_hand": HandLink(parent.id, step)}
    return None


def differences(old: str, new: str) -> list[Piece]:
    """A word diff of the new text against the old one.

    >>> differences("Hit below 15 always.", "Hit below 17 always.")
    [('same', 'Hit below '), ('removed', '15 '), ('added', '17 '), ('same', 'always.')]
    """
    before, after = (re.findall(r"\S+\s*", text) for text in (old, new))
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    pieces: list[Piece] = []
    if old == new:
        pieces = [("same", new)]
    elif max(len(before), len(after)) > _MOST_WORDS or matcher.ratio() < _LEAST_LIKENESS:
        pieces = [("removed", old and f"{old}\n"), ("added", new)]
    else:
        for change, start, end, new_start, new_end in matcher.get_opcodes():
            was, now = "".join(before[start:end]), "".join(after[new_start:new_end])
            pieces += [("same", now)] if change == "equal" else [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]
