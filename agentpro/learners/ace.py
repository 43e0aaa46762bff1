"""ACE (Zhang et al., 2025): a playbook of numbered points, which grows by additions and is never rewritten.

The player cites the points that it used. A reflector marks those as helpful or harmful and draws a lesson,
with which a lost deal is tried again. After each deal a curator adds points. The result is the playbook that
did best on validation deals.
"""

import math
import re
from collections.abc import AsyncIterator, Sequence
from itertools import takewhile
from statistics import fmean
from typing import ClassVar

from agentpro.agents.parser import read_items, read_numbers
from agentpro.core.model import Field
from agentpro.core.policy import Memory, Point, Policy
from agentpro.core.records import Hand
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Method, Workload
from agentpro.learners.reflector import Reflection, Reflector

_RETRIES = 3
_DEALS_BETWEEN_VALIDATIONS = 16
_VALIDATION_DEALS = 32
_NOTHING_TO_ADD = re.compile(
    r"\W*(?:none\b|nothing\b|n/?a\b|no (?:new|more|further|other|additi|point|change))", re.I
)


class ACE(Method):
    """Agentic Context Engineering: grows a list of advice, and keeps the one that validates best."""

    name: ClassVar[str] = "ace"
    title: ClassVar[str] = "ACE"
    skips_work: ClassVar[bool] = True

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Yield the playbook as it grows and, once there has been a validation, the best one validated."""
        validation = range(lab.fitted(min(_VALIDATION_DEALS, lab.train_deals), 0.1))
        best_payoff = -math.inf
        for deals in lab.batches(_DEALS_BETWEEN_VALIDATIONS):
            for deal in deals:
                lab.report_progress(f"ACE: {len(policy.points)} points from {deal} deals")
                policy = await _learn_from_deal(lab, policy, deal)
                if best_payoff == -math.inf:
                    yield policy
            hands = await lab.play(policy, validation, split="dev", phase=f"dev-after-{deals.stop}")
            if (payoff := fmean(hand.low_variance_payoff for hand in hands)) >= best_payoff:
                best_payoff = payoff
                yield policy

    def expected_calls(self, work: Workload) -> float:
        training = work.train_deals * ((1 + _RETRIES) * work.calls_per_hand + _RETRIES + 1)
        validations = math.ceil(work.train_deals / _DEALS_BETWEEN_VALIDATIONS)
        return training + validations * min(_VALIDATION_DEALS, work.train_deals) * work.calls_per_hand


async def _learn_from_deal(lab: Lab, policy: Policy, deal: int) -> Policy:
    """Play a deal, and while it is lost, again with the latest lesson. Then let the curator add points."""
    [hand] = await lab.play(policy, [deal], phase="playbook-training")
    if not hand.own_decisions:
        return policy
    for retry in range(1, _RETRIES + 1):
        policy, lesson = await review(lab.reflector, policy, hand)
        source = hand.id
        if hand.result != "lost" or not lesson:
            break
        reminded = policy.changed(memory=(Memory(text=lesson),))
        [hand] = await lab.play(reminded, [deal], phase=f"playbook-retry-{retry}", attempt=retry)
        if hand.result != "lost":
            break
    return await curate(lab.reflector, policy, lesson, source)


async def review(reflector: Reflector, policy: Policy, hand: Hand) -> tuple[Policy, str]:
    """The reflector's step: the policy with the cited points marked, and the hand's lesson if it drew one."""
    prompts = reflector.prompts
    notes = (f"Points used: {made.notes.get('Points used', '')}" for made in hand.own_decisions)
    used = {number for note in notes for number in read_numbers(note, Field("Points used"), most=10**9)}
    cited = [point for point in policy.points if point.number in used]
    form = prompts.form("helpful", "harmful", "lesson") if cited else prompts.form("lesson")
    shown = prompts.section("ace.cited", "\n".join(point.headline for point in cited))
    task = prompts.text("ace.reflect")
    reflection = await reflector.reflect(task, [reflector.record(hand)], form, hand.id, whole=shown)
    points = [_marked(point, reflection) if point in cited else point for point in policy.points]
    return policy.changed(points=points), reflection.fields.get("Lesson", "")


async def curate(reflector: Reflector, policy: Policy, lesson: str, source: str) -> Policy:
    """The curator's step: the policy with any new points, for as long as the playbook fits in a prompt."""
    prompts, points = reflector.prompts, policy.points
    if not lesson or _length(points) >= reflector.max_part_chars:
        return policy
    playbook = prompts.section("ace.playbook", "\n".join(point.headline for point in points))
    task, parts = prompts.text("ace.curate"), [prompts.section("ace.lessons", lesson)]
    reflection = await reflector.reflect(task, parts, prompts.form("add"), "curate", source, whole=playbook)
    items = read_items(reflection.text, prompts.field("add"))
    for text in takewhile(lambda item: not _NOTHING_TO_ADD.match(item), items):
        number = 1 + max((point.number for point in points), default=0)
        longer = (*points, Point(number=number, text=text, sources=(source,)))
        is_new = all(text != point.text for point in points)
        if is_new and _length(longer) <= reflector.max_part_chars:
            points = longer
    return policy.changed(points=points)


def _length(points: Sequence[Point]) -> int:
    return sum(len(point.headline) + 10 for point in points)


def _marked(point: Point, reflection: Reflection) -> Point:
    """The point, with one more on each count under which the reflection names it."""
    helpful, harmful = (
        point.number in read_numbers(reflection.text, Field(label), most=10**9, others=reflection.fields)
        for label in ("Helpful", "Harmful")
    )
    return point.model_copy(update={"helpful": point.helpful + helpful, "harmful": point.harmful + harmful})
