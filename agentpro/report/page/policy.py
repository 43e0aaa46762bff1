"""A policy's entries on the page: what each says, what it came from, and where it was used."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from agentpro.core.policy import Guideline, Heuristic, Lesson, Memory, Point, Policy
from agentpro.core.results import as_interval, best_metric, lower_is_better
from agentpro.evaluation.estimates import estimate_values
from agentpro.report import words
from agentpro.report.page.packing import HandLink, Json
from agentpro.report.page.records import Records
from agentpro.storage.runs import Run

Written = Guideline | Lesson | Memory | Point | Heuristic

COUNTED_AUTHORS = ("tally", "mined")
"""The authors of lessons that were found by counting, and that no model wrote."""

_LISTS = ("lessons", "memory", "summaries", "points", "heuristics")
_EXAMPLES = 3


def starting_policy(run: Run) -> Policy:
    """The policy that the run began with, which may be empty."""
    return Policy.model_validate(run.settings.get("policy") or {"game": run.settings["game"]})


def policy_entries(records: Records, policy: Policy) -> dict[str, list[Json]]:
    """The policy's entries, under the names of the parts that it has. policy.js draws them.

    An entry that is `inherited` came with the starting policy, so its source hands are another run's.
    """
    given = {_identity(old) for part in _parts(starting_policy(records.run)).values() for old in part}
    read_a_tally = any(event.get("reflected_on") == "tally" for event in records.events("candidate"))
    uses = _uses(records) if policy.lessons or policy.heuristics else {}

    def entry_of(written: Written) -> Json:
        record, inherited = written.model_dump(exclude={"sources"}), _identity(written) in given
        sources = [] if inherited else list(map(HandLink, written.sources))
        entry = {"record": record, "inherited": inherited, "sources": sources}
        if isinstance(written, Guideline):  # The hands before the last were in its ancestors' prompts.
            entry["sources"] = [] if read_a_tally else sources[-1:]
            entry["origin"] = "a tally of training hands" if read_a_tally else None
        elif isinstance(written, Point) and sources:
            entry["origin"] = "a lesson that it drew from"
        elif isinstance(written, Lesson):
            entry["sources"] = [_where_it_applies(written, source.hand, records) for source in sources]
            entry["origin"] = "a count of many hands, such as" if written.author in COUNTED_AUTHORS else None
            record["gain"] = written.gain and words.figure(as_interval(written.gain))
        if isinstance(written, Lesson | Heuristic):
            entry |= {"headline": written.headline, "use": uses.get(written.headline)}
        return entry

    return {name: list(map(entry_of, part)) for name, part in _parts(policy).items() if part}


def _parts(policy: Policy) -> dict[str, tuple[Written, ...]]:
    return {
        "instructions": (Memory(text=policy.instructions),) if policy.instructions else (),
        "guideline": (policy.guideline,) if policy.guideline else (),
        **{name: getattr(policy, name) for name in _LISTS},
    }


def _identity(written: Written) -> object:
    """What stays the same as learning goes on: a point's counts do not, nor need a lesson's trigger."""
    if isinstance(written, Lesson) and written.author == "model" and written.sources:
        return written.action, written.reason, written.sources
    return written.text if isinstance(written, Point) else written


def _where_it_applies(lesson: Lesson, hand_id: str, records: Records) -> HandLink:
    hand = records.hand(hand_id)
    for turn, decision in records.choices(hand).items() if hand else ():
        with suppress(KeyError, TypeError):  # A model's trigger may fit no feature.
            if lesson.applies(decision.features, decision.legal):
                return HandLink(hand_id, turn)
    return HandLink(hand_id)


def _uses(records: Records) -> dict[str, Json]:
    """By headline, where each lesson or heuristic was shown in the test, and how those hands went."""
    summary = records.run.summary
    phase, score, stake = summary["phase"], best_metric(summary), summary.get("stake", 1.0)
    deals: list[int] = []
    first_steps: dict[str, dict[int, int]] = defaultdict(dict)  # By hand, the first decision that showed it.
    followed: dict[str, list[bool | None]] = defaultdict(list)  # By decision. Only a lesson can be followed.
    for number, hand in enumerate(islice(records.hands(phase), summary["hands"])):
        deals.append(hand.sample)
        for step, made in enumerate(hand.decisions):
            for headline in dict.fromkeys(made.lessons if made.seat == hand.seat else ()):
                is_lesson = made.advised and headline == made.lessons[-1]  # It follows any heuristics.
                obeyed = made.action == made.advised and not made.fallback
                followed[headline].append(obeyed if is_lesson else None)
                first_steps[headline].setdefault(number, step)
    after, before = records.score(phase, score), records.score("before", score)
    direction = -1 if lower_is_better(summary, score) else 1

    def mean(by_hand: dict[int, float], score: str = "") -> str | None:
        if not by_hand:
            return None
        own_deals = [deals[number] for number in by_hand]
        return words.figure(estimate_values(list(by_hand.values()), own_deals, stake, score=score), score)

    def use(hands: dict[int, int], obeyed: list[bool | None]) -> Json:
        return {
            "decisions": len(obeyed),
            "hands": len(hands),
            "followed": None if set(obeyed) == {None} else obeyed.count(True),
            "examples": [HandLink(f"{phase}/{n}", hands[n]) for n in islice(hands, _EXAMPLES)],
            "result": mean({n: after[n] for n in hands}, score),
            "change": mean({n: direction * (after[n] - before[n]) for n in hands if n < len(before)}),
        }

    return {headline: use(hands, followed[headline]) for headline, hands in first_steps.items()}
