"""A tally of the hands that an agent played: which action earned the most, in which situations.

One hand is mostly luck, and a model cannot average hundreds in its head. So the averaging is done here, from
the agent's own moves and payoffs alone. Nothing is simulated.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from math import inf, sqrt
from statistics import fmean, pvariance
from typing import Any

from agentpro.agents.prompts import Prompts
from agentpro.core.records import Feature, Hand

_FEWEST_TRIES = 2
_TRIES_IN_A_RANGE = 8
# In units of the payoff's variance, luck alone explains 1 for each comparison. A split must explain more.
_PRICE_OF_A_COMPARISON = 2.5
_LEAST_LEAD = 0.5  # In standard errors. Below it, a situation is too close to call.


@dataclass(frozen=True, order=True)
class _Range:
    """Neighbouring values of a feature."""

    low: float
    high: float

    def __str__(self) -> str:
        if self.low == -inf:
            return f"{self.high:g} or less"
        if self.high == inf:
            return f"{self.low:g} or more"
        return f"{self.low:g}" if self.low == self.high else f"{self.low:g} to {self.high:g}"


Value = Feature | _Range
Situation = tuple[Value, ...]
Payoffs = dict[str, list[float]]
"""By action, the payoff of the hand at each turn when it was taken."""


@dataclass(frozen=True)
class _Turn:
    features: Mapping[str, Value]
    action: str
    payoff: float


def tally(hands: Sequence[Hand], prompts: Prompts) -> str:
    """The tally in words, or nothing if no action stood out anywhere."""
    by_choice: dict[tuple[str, ...], list[_Turn]] = defaultdict(list)
    for hand in hands:
        for decision in hand.own_decisions:
            by_choice[decision.legal].append(_Turn(decision.features, decision.action, hand.payoff))
    lines = []
    for legal, turns in sorted(by_choice.items()):
        found = _findings(_with_ranges(turns), prompts)
        if found and len(by_choice) > 1:
            lines.append(prompts.text("tally.choice", legal=", ".join(legal)))
        lines += found
    return prompts.text("tally.results", hands=len(hands), text="\n".join(lines)) if lines else ""


def _findings(turns: Sequence[_Turn], prompts: Prompts) -> list[str]:
    """A line for each action that earned the most somewhere, among turns that offered the same choice."""
    variance = pvariance([turn.payoff for turn in turns])
    if not variance:
        return []
    names = _telling_features(turns, variance)
    situations = sorted(_split(turns, names).items(), key=lambda item: _order(item[0]))
    leaders = [(situation, _leader(payoffs, variance)) for situation, payoffs in situations]
    called = [(situation, action) for situation, action in leaders if action]
    if len(called) == len(situations) and len({action for _, action in called}) == 1:
        return [prompts.text("tally.best", action=called[0][1])]
    lines = []
    # A line lists values of the last feature. A feature before that has one value in each line.
    for context, alike in groupby(called, key=lambda found: found[0][:-1]):
        by_action = _values_by_action([(situation[-1:], action) for situation, action in alike])
        lines += [_line(action, names, context, values, prompts) for action, values in by_action.items()]
    return lines


def _telling_features(turns: Sequence[_Turn], variance: float) -> tuple[str, ...]:
    """The features, two at most, on which the difference between the actions depends the most."""
    names = sorted(_shared_features(turns), key=lambda name: len({turn.features[name] for turn in turns}))
    splits = [chosen for size in (0, 1, 2) for chosen in combinations(names, size)]

    def worth(chosen: tuple[str, ...]) -> float:
        situations = _split(turns, chosen).values()
        explained = sum(map(_between_actions, situations)) / variance
        return explained - _PRICE_OF_A_COMPARISON * sum(len(payoffs) - 1 for payoffs in situations)

    return max(splits, key=worth)


def _shared_features(turns: Sequence[_Turn]) -> list[str]:
    return [name for name in turns[0].features if all(name in turn.features for turn in turns)]


def _split(turns: Iterable[_Turn], names: Sequence[str]) -> dict[Situation, Payoffs]:
    situations: dict[Situation, Payoffs] = defaultdict(lambda: defaultdict(list))
    for turn in turns:
        situations[tuple(turn.features[name] for name in names)][turn.action].append(turn.payoff)
    return situations


def _between_actions(payoffs: Payoffs) -> float:
    """The part of a situation's sum of squares that lies between its actions."""
    mean = fmean(payoff for some in payoffs.values() for payoff in some)
    return sum(len(some) * (fmean(some) - mean) ** 2 for some in payoffs.values())


def _leader(payoffs: Payoffs, variance: float) -> str | None:
    """The action with the highest mean payoff, if another was tried too and is clearly behind."""
    tried = [action for action in sorted(payoffs) if len(payoffs[action]) >= _FEWEST_TRIES]
    if len(tried) < 2:
        return None
    best, second, *_ = sorted(tried, key=lambda action: -fmean(payoffs[action]))
    lead = fmean(payoffs[best]) - fmean(payoffs[second])
    error = sqrt(variance / len(payoffs[best]) + variance / len(payoffs[second]))
    return best if lead > _LEAST_LEAD * error else None


def _with_ranges(turns: Sequence[_Turn]) -> list[_Turn]:
    """The turns, with each number replaced by the range that it falls in."""
    numeric = [
        name for name in _shared_features(turns) if all(_is_number(turn.features[name]) for turn in turns)
    ]
    ranges = {name: _ranges(turns, name) for name in numeric}

    def coarser(features: Mapping[str, Value]) -> dict[str, Value]:
        return {**features, **{name: ranges[name][features[name]] for name in numeric}}

    return [replace(turn, features=coarser(turn.features)) for turn in turns]


def _ranges(turns: Sequence[_Turn], name: str) -> dict[Value, _Range]:
    """By value, the range of a numeric feature. A range grows until two actions were tried often in it."""
    groups: list[list[Any]] = [[]]
    tries: Counter[str] = Counter()
    for (value,), payoffs in sorted(_split(turns, [name]).items()):
        groups[-1].append(value)
        tries.update({action: len(some) for action, some in payoffs.items()})
        if sum(count >= _TRIES_IN_A_RANGE for count in tries.values()) >= 2:
            groups, tries = [*groups, []], Counter()
    leftover = groups.pop()
    groups = [*groups[:-1], groups[-1] + leftover] if groups else [leftover]
    return {value: _Range(group[0], group[-1]) for group in groups for value in group}


def _order(situation: Situation) -> list[tuple[bool, Value]]:
    """A key that sorts a feature's values even if it mixes words and numbers."""
    return [(isinstance(value, str), value) for value in situation]


def _values_by_action(leaders: Sequence[tuple[Situation, str]]) -> dict[str, list[Value]]:
    """The values of one feature at which each action leads.

    Neighbouring numbers become one range, since a model copies a long list wrongly. The outermost ranges
    are left open, as in "21 or less", which it then follows better than "7 to 21".
    """
    runs = [
        (action, [value for situation, _ in neighbours for value in situation])
        for action, neighbours in groupby(leaders, key=lambda found: found[1])
    ]
    by_action: dict[str, list[Value]] = defaultdict(list)
    for place, (action, values) in enumerate(runs):
        if not (values and isinstance(values[0], _Range) and isinstance(values[-1], _Range)):
            by_action[action] += values
            continue
        is_first, is_last = place == 0, place == len(runs) - 1
        low = -inf if is_first and not is_last else values[0].low
        high = inf if is_last and not is_first else values[-1].high
        by_action[action].append(_Range(low, high))
    return by_action


def _is_number(value: Value) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _line(
    action: str, names: Sequence[str], context: Situation, values: Sequence[Value], prompts: Prompts
) -> str:
    listed = [*map(str, context), ", or ".join(map(str, values))]
    conditions = [
        prompts.text("tally.values", feature=name.replace("_", " "), values=words.lower())
        for name, words in zip(names, listed, strict=True)
    ]
    return prompts.text("tally.best_when", action=action, situations=" and ".join(conditions))
