"""Action values from the agent's own hands, by doubly robust estimation (Dudik et al., 2011).

A hand shows what one action won. A random forest predicts what each action would have won, and the hand
corrects the prediction for the action that was taken. So the means are right even where the forest is not.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agentpro.core.records import Decision, Features, Hand
from agentpro.learners.knowledge import CertainPayoffs

_SWEEPS = 2
_FOREST = {"n_estimators": 24, "min_samples_leaf": 8, "max_features": 0.6, "random_state": 0}
_LEAST_CHANCE = 0.1  # No hand may weigh more than ten others.


@dataclass(frozen=True)
class Sample:
    """One decision, with a noisy estimate of each legal action's value.

    Attributes:
        hand: The id of its hand. The decisions of one hand share their luck.
        tried: The actions whose estimate rests on a hand that was played out.
    """

    hand: str
    features: Features
    values: Mapping[str, float]
    tried: tuple[str, ...]


@dataclass
class _Turn:
    """A decision, with the payoffs that were certain at it. `is_last` if the agent had no later one."""

    hand: Hand
    decision: Decision
    certain: Mapping[str, float]
    is_last: bool

    @property
    def sunk(self) -> float:
        """The payoff of giving up. Counting from it takes the size of the pot out of the noise."""
        return max(self.certain.values(), default=0.0)


def own_samples(hands: Sequence[Hand], certain_payoffs: CertainPayoffs) -> list[Sample]:
    """A sample for each of the agent's decisions. An action is valued with the best play after it."""
    turns = list(_turns(hands, certain_payoffs))
    if not turns:
        return []
    predict = _predictor(turns)
    returns = [turn.hand.payoff for turn in turns]
    for _ in range(_SWEEPS):
        predictions = predict(returns)
        returns = _returns(turns, predictions)

    samples = []
    for turn, values, won, chance in zip(turns, predictions, returns, _chances(turns), strict=True):
        action = turn.decision.action
        values[action] += (won - values[action]) / max(chance, _LEAST_CHANCE)
        samples.append(Sample(turn.hand.id, turn.decision.features, values, (action,)))
    return samples


def _turns(hands: Sequence[Hand], certain_payoffs: CertainPayoffs) -> Iterator[_Turn]:
    for hand in hands:
        decisions = [decision for decision in hand.own_decisions if decision.features]
        for decision in decisions:
            payoffs = certain_payoffs(decision.features)
            certain = {action: payoffs[action] for action in decision.legal if action in payoffs}
            yield _Turn(hand, decision, certain, is_last=decision is decisions[-1])


def _predictor(turns: Sequence[_Turn]) -> Callable[[Sequence[float]], list[dict[str, float]]]:
    """A function from what was won after each turn to a prediction for each of its legal actions."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.feature_extraction import DictVectorizer

    pairs = [(place, action) for place, turn in enumerate(turns) for action in turn.decision.legal]
    rows = [
        {**turns[place].decision.features, "(action)": action, "(choices)": len(turns[place].decision.legal)}
        for place, action in pairs
    ]
    inputs = np.nan_to_num(DictVectorizer(sparse=False, dtype=np.float32).fit_transform(rows))
    taken = np.array([action == turns[place].decision.action for place, action in pairs])
    sunk = np.array([turn.sunk for turn in turns])

    def predict(returns: Sequence[float]) -> list[dict[str, float]]:
        forest = RandomForestRegressor(oob_score=True, **_FOREST)
        with warnings.catch_warnings(action="ignore"):  # A turn that every tree saw is predicted as 0.
            gains = forest.fit(inputs[taken], returns - sunk).predict(inputs)
        gains[taken] = forest.oob_prediction_  # Out of bag, so that no hand predicts its own luck.
        predictions: list[dict[str, float]] = [{} for _ in turns]
        for (place, action), gain in zip(pairs, gains.tolist(), strict=True):
            predictions[place][action] = turns[place].certain.get(action, turns[place].sunk + gain)
        return predictions

    return predict


def _returns(turns: Sequence[_Turn], predictions: Sequence[Mapping[str, float]]) -> list[float]:
    """What was won after each turn, had the best play followed, as in Watkins's Q(1).

    The real payoff counts for as long as the agent went on with the best actions. From its first other one,
    the prediction for the best takes its place.
    """
    returns, later = [], 0.0
    for turn, values in zip(reversed(turns), reversed(predictions), strict=True):
        returns.append(turn.hand.payoff if turn.is_last else later)
        best = max(values, key=values.__getitem__)
        later = returns[-1] if turn.decision.action == best else values[best]
    return returns[::-1]


def _chances(turns: Sequence[_Turn]) -> list[float]:
    """The propensity of each turn's action: its recorded chance, or else its share among the same choice."""
    moves = [turn.decision for turn in turns]
    offered = Counter(move.legal for move in moves)
    taken = Counter((move.legal, move.action) for move in moves)
    return [one.chances.get(one.action, taken[one.legal, one.action] / offered[one.legal]) for one in moves]
