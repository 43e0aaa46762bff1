"""The tally itself: its situations as data, as rules that can be played, and as text for a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np
from scipy.special import stdtrit

from agentpro.agents.prompts import Prompts
from agentpro.core import stats, triggers
from agentpro.core.policy import Estimate, Lesson
from agentpro.core.records import Hand, facing_a_bet
from agentpro.core.text import paragraphs
from agentpro.learners.knowledge import CertainPayoffs
from agentpro.learners.tally.situations import Leaf, find_situations
from agentpro.learners.tally.values import Sample

MOST_SITUATIONS = 36

_FEWEST_TRIES = 5
_STRICTER_FOR_A_SPLIT = 10
_SOURCES = 3
_MOST_HABITS = 8
# A line of a poker hand's ending: the seat, and its made hand or else its card, less the suit.
_SHOWED = re.compile(
    r"^P(\d+) showed (?:.*: )?(.+?)(?: of (?:spades|hearts|diamonds|clubs))?\.?$", re.MULTILINE
)


@dataclass(frozen=True)
class ActionValue:
    """An action's mean payoff in a situation, and how often it was tried. A fold's is `certain`."""

    action: str
    mean: float
    count: int
    certain: bool


@dataclass(frozen=True)
class Situation:
    """One row of a tally.

    Attributes:
        trigger: The conditions on the features, as a lesson writes them.
        values: One for each legal action, best first.
        lead: What the best action earned over the next.
        clear: Whether that lead is beyond noise. If not, the situation is too close to call.
        decisions: How many fell in it.
        sources: A few hands in which the best action was tried.
    """

    trigger: str
    values: tuple[ActionValue, ...]
    lead: Estimate
    clear: bool
    decisions: int
    sources: tuple[str, ...]


class Tally(str):
    """A table of action values. It is the text that a model reads, and carries the data behind that.

    Attributes:
        situations: Its rows.
        rules: The best action of each situation, as lessons that a `playbook` agent can play.
        habits: The part of the text that describes the opponents.
    """

    situations: tuple[Situation, ...]
    rules: tuple[Lesson, ...]
    habits: str

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        hands: Sequence[Hand],
        certain_payoffs: CertainPayoffs,
        prompts: Prompts,
        *,
        redealt: bool = False,
        most: int = MOST_SITUATIONS,
    ) -> Self:
        """The tally of samples from those hands. `redealt` says that a simulator valued them."""
        leaves = find_situations(samples, most)
        situations = tuple(_situation(leaf, certain_payoffs) for leaf in leaves)
        commonest = sorted(situations, key=lambda situation: -situation.decisions)[:most]
        lines = "\n".join(_line(situation, prompts) for situation in situations if situation in commonest)
        heading = "tally.redeals" if redealt else "tally.results"
        habits = prompts.section("tally.habits", "\n".join(_habits(hands, prompts)))

        tally = cls(paragraphs(prompts.text(heading, hands=len(hands), text=lines) if lines else "", habits))
        has_one_choice = len({leaf.legal for leaf in leaves}) == 1
        tally.situations, tally.habits = situations, habits
        tally.rules = tuple(
            _rule(situation, () if has_one_choice else leaf.legal, prompts)
            for situation, leaf in zip(situations, leaves, strict=True)
        )
        return tally


def _situation(leaf: Leaf, certain_payoffs: CertainPayoffs) -> Situation:
    samples, certain = leaf.samples, certain_payoffs(leaf.samples[0].features)
    tries = Counter(action for sample in samples for action in sample.tried)
    means = {action: fmean(sample.values[action] for sample in samples) for action in leaf.legal}
    ranked = sorted(leaf.legal, key=lambda action: -round(means[action], 9))
    values = tuple(ActionValue(action, means[action], tries[action], action in certain) for action in ranked)

    best, second = ranked[:2]
    leads = [sample.values[best] - sample.values[second] for sample in samples]
    hands = [sample.hand for sample in samples]
    fewest_tries = min((value.count for value in values[:2] if not value.certain), default=len(samples))
    return Situation(
        trigger=triggers.write(leaf.trigger),
        values=values,
        lead=stats.t_interval(leads, hands),
        clear=_is_beyond_noise(leads, hands, fewest_tries, leaf.depth),
        decisions=len(samples),
        sources=tuple(dict.fromkeys(sample.hand for sample in samples if best in sample.tried))[:_SOURCES],
    )


def _is_beyond_noise(leads: Sequence[float], hands: Sequence[str], tries: int, depth: int) -> bool:
    """A two-sided t test at 5%. It is stricter below a split, which was picked for the gap that it shows."""
    mean, deviations = stats.spread(leads, np.array(hands))
    if min(tries, len(deviations)) < _FEWEST_TRIES:
        return False
    tail = 0.025 / _STRICTER_FOR_A_SPLIT ** min(depth, 4)
    return mean > float(stdtrit(tries - 1, 1 - tail)) * stats.standard_error(deviations) + 1e-9


def _rule(situation: Situation, among: tuple[str, ...], prompts: Prompts) -> Lesson:
    return Lesson(
        trigger=situation.trigger,
        action=situation.values[0].action,
        among=among,
        reason=prompts.text("tally.reason"),
        gain=Estimate(**{end: round(value, 4) for end, value in situation.lead if value is not None}),
        author="tally",
        sources=situation.sources,
    )


def _line(situation: Situation, prompts: Prompts) -> str:
    values = []
    for value in situation.values:
        name = "tally.certain" if value.certain else "tally.value"
        values.append(prompts.text(name, action=value.action, mean=f"{value.mean:+.2f}", count=value.count))
    name, best = "tally.clear" if situation.clear else "tally.close", situation.values[0].action
    return prompts.text(name, trigger=situation.trigger, action=best, values="; ".join(values))


def _habits(hands: Sequence[Hand], prompts: Prompts) -> list[str]:
    """For each opponent: its moves when facing a bet and otherwise, and the hands that it showed down."""
    counts: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for hand in hands:
        moves = [(decision.seat, decision.action) for decision in hand.decisions]
        for (seat, action), is_facing in zip(moves, facing_a_bet(moves), strict=True):
            if seat != hand.seat:
                counts[seat, "facing_a_bet" if is_facing else "first_in"][action] += 1
        for seat, cards in _SHOWED.findall(hand.outcome):
            has_raised = (int(seat), "raise") in moves
            counts[int(seat), "showed_raising" if has_raised else "showed_calling"][cards] += 1
    lines = []
    for (seat, habit), seen in sorted(counts.items()):
        shares = (f"{name} {times / seen.total():.0%}" for name, times in seen.most_common(_MOST_HABITS))
        lines.append(prompts.text(f"tally.{habit}", seat=seat, shares=", ".join(shares), count=seen.total()))
    return lines
