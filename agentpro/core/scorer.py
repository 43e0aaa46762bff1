"""The contract of a scorer: named numbers from a finished hand."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

from agentpro.core.errors import InputError, PartError, explained
from agentpro.core.records import Hand, Strategy

_RESERVED_NAMES = ("payoff", "win_rate")


class Scorer:
    """Gives a finished hand named scores, which are stored with it and summed up with intervals.

    Attributes:
        lower_is_better: The names of the scores of which less is better.
        oracle: Whether the scores come from a solver. A learner is never shown those.
        removes_luck: Whether it gives `adjusted_payoff`, which `adjust=False` turns off.
    """

    lower_is_better: Sequence[str] = ()
    oracle = False
    removes_luck = False

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        """The hand's scores. `strategies` has, by seat, the strategy of each opponent that is a bot."""
        raise NotImplementedError


class FittedScorer(Scorer):
    """A scorer that fits itself to the agent during a test. It scores each deal before it learns from it."""

    def unfitted(self) -> "FittedScorer":
        """A new one, for one test."""
        raise NotImplementedError

    def fit(self, deal: Sequence[tuple[Hand, Sequence[Strategy | None]]]) -> None:
        """Learn from the scored games of a deal, each given with its `strategies`."""
        raise NotImplementedError


class _FunctionScorer(Scorer):
    """A scorer made from a function or method, which may leave out the `strategies` argument."""

    def __init__(self, function: Callable[..., Any], source: object) -> None:
        self.__wrapped__ = source
        self._function = function
        self._wants_strategies = len(inspect.signature(function).parameters) > 1
        for name in "lower_is_better", "oracle", "removes_luck":
            setattr(self, name, getattr(source, name, getattr(Scorer, name)))

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        return self._function(hand, strategies) if self._wants_strategies else self._function(hand)


def as_scorer(source: Any) -> Scorer:
    """The scorer for an object with a `score` method, its class, or a function of the hand."""
    if isinstance(source, type):
        source = source()
    function = getattr(source, "score", source)
    if not callable(function):
        raise InputError(f"{source!r} is not a scorer: it needs a `score(hand)` method, or to be a function.")
    return _FunctionScorer(function, source)


def add_scores(hand: Hand, scorers: Sequence[Scorer], strategies: Sequence[Strategy | None]) -> None:
    """Run the scorers on a hand, and write their scores into it."""
    for scorer in scorers:
        with explained(f"A scorer failed on the deal with seed {hand.seed}"):
            scores = scorer.score(hand, strategies)
        if not isinstance(scores, Mapping):
            raise PartError(f"A scorer must return a dict of names and numbers, not {scores!r}.")
        for name, value in scores.items():
            _add_score(hand, name, value)


def _add_score(hand: Hand, name: str, value: Any) -> None:
    if not isinstance(name, str) or not name or name in _RESERVED_NAMES:
        raise PartError(f"A score cannot be named {name!r}. Give it another name.")
    number = value.item() if hasattr(value, "item") else value  # NumPy's scalars.
    if not isinstance(number, Real) or not math.isfinite(number):
        raise PartError(f"The score {name!r} must be a finite number, not {value!r}.")
    if name in ("adjusted_payoff", "regret"):
        setattr(hand, name, float(number))
    else:
        hand.scores[name] = float(number)
