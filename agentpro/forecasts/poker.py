"""The forecasts of every poker game, and what each action is worth by them."""

from collections.abc import Mapping, Sequence

from agentpro.core.observation import Observation
from agentpro.forecasts.questions import Question


def _can_raise(observation: Observation) -> bool:
    return "raise" in observation.legal


BEST_HAND = Question("best_hand", "you hold the best hand now, with a tie counted as half")
OPPONENT_FOLD = Question("opponent_fold", "the next player folds if you raise now", when=_can_raise)
POKER_QUESTIONS = (BEST_HAND, OPPONENT_FOLD)


def pot_odds_values(
    legal: Sequence[str], chances: Mapping[str, float], *, pot: float, to_call: float, raise_size: float
) -> dict[str, float]:
    """What each action wins against one opponent, if no more is bet after it and the best hand holds.

    >>> chances = {"best_hand": 0.25, "opponent_fold": 0.5}
    >>> pot_odds_values(["fold", "call", "raise"], chances, pot=6, to_call=2, raise_size=2)
    {'fold': 0.0, 'call': 0.0, 'raise': 2.5}
    """
    best_hand, fold = chances[BEST_HAND.name], chances.get(OPPONENT_FOLD.name, 0.0)

    def showdown(raised: float) -> float:
        return best_hand * (pot + to_call + 2 * raised) - to_call - raised

    values = {"fold": 0.0, "raise": fold * pot + (1 - fold) * showdown(raise_size)}
    return {action: values.get(action, showdown(0)) for action in legal}
