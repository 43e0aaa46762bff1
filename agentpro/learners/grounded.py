"""Grounded reflection: a model writes whole playbooks, and they are tried with no model.

A rule with a trigger can be played for nothing, so a draft costs one call however many hands judge it. The
model first writes from what it knows. In each round it then reads the tally and the record of its own rules,
and revises. Its drafts and the tally's own rules meet the same fresh deals, and the best is kept.
"""

import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Annotated, ClassVar, Literal

from agentpro.agents.prompts import Prompts
from agentpro.core.options import MOST_HANDS, Normalized, option
from agentpro.core.policy import Lesson, Policy
from agentpro.core.records import Hand
from agentpro.core.sync import together
from agentpro.core.text import paragraphs
from agentpro.learners.lab import Evidence, Lab
from agentpro.learners.learner import Method, Workload
from agentpro.playbooks.wording import read_playbook, rule_grammar, rule_text

_OPENING_TRIALS_IN_A_ROUND = 8


@dataclass
class Draft:
    """A playbook on trial, as the run's history records it.

    Attributes:
        author: "model", "tally", or "user" for the policy that learning began with.
        call: The journal key of the call that wrote it.
        problems: The rules of that reply which could not be read.
        payoff: Its mean on the latest dev deals, whose hands are in `phase`.
        record: In words, how often each rule fired on them, and what those hands won.
    """

    author: str
    lessons: tuple[Lesson, ...]
    call: str | None = None
    problems: list[str] = field(default_factory=list)
    payoff: float | None = None
    phase: str | None = None
    record: str = ""

    def described(self, prompts: Prompts) -> str:
        rules = self.record or "\n".join(rule_text(lesson, prompts) for lesson in self.lessons)
        return paragraphs(rules, prompts.section("grounded.unread", "\n".join(self.problems)))


class Grounded(Method):
    """The grounded learner, with its options."""

    name: ClassVar[str] = "grounded"
    title: ClassVar[str] = "Grounded"
    shown: ClassVar[tuple[Evidence, ...]] = ("redeals", "tally")
    keeps_a_tally: ClassVar[bool] = True

    rounds: int = option(4, "Rounds of tallying, revising and comparing.", ge=1)
    proposals: int = option(2, "Playbooks that the model drafts each round.", ge=0)
    decisions: int = option(1500, "Most decisions that re-deals value each round.", ge=100, le=MOST_HANDS)
    redeals: int = option(4, "Re-deals that value each decision.", ge=2, le=100_000)
    max_lessons: int = option(36, "Longest playbook.", ge=1)
    lessons: Annotated[Literal["all", "mined", "model"], Normalized] = option(
        "all", "Keep the best playbook of all, only the tally's (mined), or only the model's."
    )

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Yield the best playbook of each round."""
        from agentpro.learners.tally.rounds import Tallier  # It loads NumPy, which --help has no need of.

        tallier = Tallier(lab, self.max_lessons, self.redeals, self.decisions)
        proposals = self._drafts_per_round(lab)
        given = [Draft("user", policy.lessons)] if policy.lessons else []
        first = await self._write(lab, range(proposals), "", None)
        if first:
            lab.set_control("first_playbook", first[0].lessons)
            yield policy.changed(lessons=(given or first)[0].lessons)
        # A short trial, so that the first revision too can read how its rules fared.
        compares = bool(proposals or given)
        opening = self._hands_in_round(lab, 0, compares) // _OPENING_TRIALS_IN_A_ROUND
        written = (await _compare(lab, policy, [*given, *first], opening, 0))[:1]

        for number in lab.steps(self.rounds) if proposals else range(self.rounds):
            hands = self._hands_in_round(lab, number, compares)
            tally = await tallier.play_round(math.ceil(hands / 2) if compares else hands)
            if proposals:
                lab.set_control("tally", tally.rules)
            lab.report_progress(f"Grounded: revising in round {number + 1}")
            latest = written[0] if written else None
            occasions = range((number + 1) * proposals, (number + 2) * proposals)
            written += await self._write(lab, occasions, tally, latest)

            mined = [] if self.lessons == "model" else [Draft("tally", tally.rules)]
            ranked = await _compare(lab, policy, [*mined, *written], hands // 2, number + 1)
            lab.log("playbooks", round=number + 1, tally=str(tally), drafts=ranked)
            written = [replace(draft) for draft in ranked if draft.author != "tally"][:1]
            if ranked:
                yield policy.changed(lessons=ranked[0].lessons)
            if lab.hands_left < 1:
                return

    def expected_calls(self, work: Workload) -> float:
        drafts = 0 if self.lessons == "mined" else (self.rounds + 1) * self.proposals
        return drafts + (0 if work.among_bots else 2 * self.rounds * work.train_deals * work.calls_per_hand)

    def _drafts_per_round(self, lab: Lab) -> int:
        """A budget of calls alone goes into more drafts, since more rounds would need more hands."""
        if self.lessons == "mined":
            return 0
        if "proposals" in self.given or lab.calls_left == math.inf:
            return self.proposals
        affordable = max(1, int(lab.calls_left / (self.rounds + 1)))
        return affordable if lab.hands_left == math.inf else min(self.proposals, affordable)

    def _hands_in_round(self, lab: Lab, number: int, compares: bool) -> int:
        """Half are tallied, and half compare the playbooks, if there are any besides the tally's."""
        if lab.hands_left < math.inf:
            return math.ceil(lab.hands_left / max(1, self.rounds - number))
        return lab.train_deals * (2 if compares else 1)

    async def _write(self, lab: Lab, occasions: range, tally: str, latest: Draft | None) -> list[Draft]:
        """The usable drafts of one call for each occasion. The first come from the rules alone."""
        prompts, game = lab.prompts, lab.game
        grammar = rule_grammar(game.features, game.meanings, game.actions, prompts)
        task = prompts.text(
            "grounded.first" if occasions.start == 0 else "grounded.revise", most=self.max_lessons
        )
        current = prompts.section("grounded.current", latest.described(prompts)) if latest else ""
        form = prompts.form("playbook")
        reflections = await together(
            lab.reflect(task, [tally, grammar], form, occasion, whole=current) for occasion in occasions
        )
        drafts = []
        for reflection in reflections:
            lessons, problems = read_playbook(reflection.text, game.features, game.actions)
            if lessons:
                drafts.append(Draft("model", tuple(lessons[: self.max_lessons]), reflection.call, problems))
            elif reflection.fields:
                lab.reflector.unusable += 1
        return drafts


async def _compare(lab: Lab, policy: Policy, drafts: Sequence[Draft], hands: int, number: int) -> list[Draft]:
    """The distinct drafts, best first by their payoffs on the same fresh deals. A tie goes to the earlier."""
    distinct: dict[tuple[str, ...], Draft] = {}
    for draft in drafts:
        distinct.setdefault(tuple(lesson.headline for lesson in draft.lessons), draft)
    drafts = list(distinct.values())
    if not drafts or (len(drafts) == 1 and drafts[0].author == "tally"):
        return drafts
    # Where hands are not rationed and cost no call, each playbook gets as many as the tally did.
    are_free = lab.hands_left == math.inf and lab.opponents_are_bots
    first, size = lab.hands_played, hands if are_free else hands // len(drafts)
    if not size:
        return drafts
    deals = range(first, first + size)
    for place, draft in enumerate(drafts, 1):
        draft.phase = f"dev-round-{number}-playbook-{place}"
        playbook = policy.changed(lessons=draft.lessons)
        played = await lab.play(playbook, deals, split="dev", phase=draft.phase, model=False)
        draft.payoff = fmean(hand.payoff for hand in played)
        draft.record = _record(draft.lessons, played, lab.prompts)
    return sorted(drafts, key=lambda draft: -(draft.payoff or 0))


def _record(lessons: Sequence[Lesson], hands: Sequence[Hand], prompts: Prompts) -> str:
    """Each rule, with the hands in which it fired and their mean payoff."""
    fired = [{headline for made in hand.own_decisions for headline in made.lessons} for hand in hands]
    lines = []
    for lesson in lessons:
        won = [hand.payoff for hand, used in zip(hands, fired, strict=True) if lesson.headline in used]
        name, mean = ("grounded.fired", fmean(won)) if won else ("grounded.never_fired", 0)
        lines.append(prompts.text(name, rule=rule_text(lesson, prompts), count=len(won), mean=f"{mean:+.2f}"))
    gaps = sum(made.fallback for hand in hands for made in hand.own_decisions)
    mean_payoff = f"{fmean(hand.payoff for hand in hands):+.2f}"
    lines.append(prompts.text("grounded.overall", hands=len(hands), mean=mean_payoff, gaps=gaps))
    return "\n".join(lines)
