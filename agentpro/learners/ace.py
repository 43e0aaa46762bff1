"""ACE (Zhang et al., 2025): a playbook of numbered points, which grows by small edits and is never rewritten.

The player says which points it used. A reflector marks those as helpful or harmful, and draws a lesson. A
curator turns the lessons into edits, which code applies.
"""

from collections.abc import AsyncIterator, Sequence
from typing import ClassVar

from agentpro.agents.parser import read_numbers
from agentpro.core.model import Field
from agentpro.core.options import OptionGroup
from agentpro.core.policy import Point, Policy
from agentpro.core.records import Hand
from agentpro.core.sync import together
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Workload

_BATCH = 4  # Hands for each call of the curator.

Points = tuple[Point, ...]


class ACE(OptionGroup):
    """The ACE learner."""

    name: ClassVar[str] = "ace"
    title: ClassVar[str] = "ACE"
    style: ClassVar[str] = "vanilla"

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Play a few deals by the playbook, reflect on each, and yield the edited playbook."""
        for first in range(0, lab.train_deals, _BATCH):
            lab.report_progress(f"ACE: {len(policy.points)} points from {first} deals")
            deals = range(first, min(first + _BATCH, lab.train_deals))
            hands = [
                hand
                for hand in await lab.play(policy, deals, phase="playbook-training")
                if hand.own_decisions
            ]
            reviews = await together(_reflect(lab, policy.points, hand) for hand in hands)
            points = tuple(_marked(point, reviews) for point in policy.points)
            if lessons := [review["Lesson"] for review in reviews if review]:
                points = await _curate(lab, points, lessons, hands)
            policy = policy.changed(points=points)
            yield policy

    def expected_calls(self, work: Workload) -> float:
        return work.train_deals * (work.calls_per_hand + 1 + 1 / _BATCH)


async def _reflect(lab: Lab, points: Points, hand: Hand) -> dict[str, str]:
    form = lab.prompts.form("helpful", "harmful", "lesson") if points else lab.prompts.form("lesson")
    material = [_playbook(lab, points), lab.record(hand)]
    return (await lab.reflect(lab.prompts.text("ace.reflect"), material, form, hand.id)).fields


def _marked(point: Point, reviews: Sequence[dict[str, str]]) -> Point:
    """The point, with one more on a count for each review that names it there."""
    helpful = sum(point.number in _numbers(review, "Helpful") for review in reviews)
    harmful = sum(point.number in _numbers(review, "Harmful") for review in reviews)
    return point.model_copy(update={"helpful": point.helpful + helpful, "harmful": point.harmful + harmful})


async def _curate(lab: Lab, points: Points, lessons: Sequence[str], hands: Sequence[Hand]) -> Points:
    form = lab.prompts.form("add", "remove") if points else lab.prompts.form("add")
    material = [_playbook(lab, points), lab.prompts.section("ace.lessons", "\n".join(lessons))]
    edits = (await lab.reflect(lab.prompts.text("ace.curate"), material, form, "curate", hands[0].id)).fields
    kept = tuple(point for point in points if point.number not in _numbers(edits, "Remove"))
    text = edits.get("Add", "none")
    if text.lower().strip(" .\"'") == "none" or any(text == point.text for point in kept):
        return kept
    number = 1 + max((point.number for point in points), default=0)
    return (*kept, Point(number=number, text=text, sources=tuple(hand.id for hand in hands)))


def _playbook(lab: Lab, points: Points) -> str:
    return lab.prompts.section("ace.playbook", "\n".join(point.headline for point in points))


def _numbers(fields: dict[str, str], label: str) -> list[int]:
    return read_numbers(f"{label}: {fields.get(label, '')}", Field(label), most=10**9)
