"""Grade an agent's forecasts: scorers of their error and of what it cost, and a test's calibration."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from statistics import fmean

import numpy as np

from agentpro.core.errors import GameError
from agentpro.core.game import Game, State, replay
from agentpro.core.records import Decision, Hand, Strategy, Truth
from agentpro.core.results import ForecastResults
from agentpro.core.scorer import Scorer
from agentpro.core.seeds import derive
from agentpro.evaluation.estimates import estimate_values
from agentpro.forecasts.questions import Quiz
from agentpro.games.sampling import failures_explained

_TIE = 1e-9
_BINS = 10
_MANY_UNREADABLE = 0.05
_Turn = tuple[float | None, Truth | None, int]


class _QuizScorer(Scorer):
    def __init__(self, game: Game, quiz: Quiz) -> None:
        self._game, self._quiz = game, quiz

    def _own_turns(self, hand: Hand) -> Iterator[tuple[State, Decision]]:
        """Replay the hand, stopping before each of the agent's choices."""
        for decision, state in zip(hand.decisions, replay(self._game, hand), strict=False):
            if decision.seat == hand.seat and not decision.forced:
                if state.observe().text != decision.situation:
                    raise GameError("its forecasts cannot be graded, since its seed does not give it again")
                yield state, decision


class ForecastGrader(_QuizScorer):
    """Gives each decision the truth of its questions, and the hand its mean squared error."""

    lower_is_better = ("forecast_error",)

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        errors = []
        with failures_explained(self._game):
            for turn, (state, decision) in enumerate(self._own_turns(hand)):
                asked = [question.name for question in self._quiz.asked(state.observe())]
                random = Random(derive(hand.seed, "truth", hand.rotation, turn))
                answered = decision.forecasts or decision.calls  # A bot's turns are not worth the work.
                truths = self._quiz.truths(state, strategies, random) if asked and answered else {}
                decision.truths = {name: truths.get(name) for name in asked}
                for name, truth in decision.truths.items():
                    if truth and name in decision.forecasts:
                        errors.append((decision.forecasts[name] - truth.chance) ** 2)
        return {"forecast_error": fmean(errors)} if errors else {}


class LossSplitter(_QuizScorer):
    """Puts the cost of each mistake down to the agent's beliefs, or to its acting against them.

    If the action was the best one by the chances that the agent stated, those chances are to blame.
    Otherwise the action is. It runs after `ForecastGrader`.
    """

    lower_is_better = ("belief_loss", "action_loss")
    oracle = True

    def score(self, hand: Hand, strategies: Sequence[Strategy | None]) -> Mapping[str, float]:
        losses, judged = {"belief_loss": 0.0, "action_loss": 0.0}, False
        for state, decision in self._own_turns(hand):
            truths = {name: truth.chance for name, truth in decision.truths.items() if truth}
            if not truths or decision.truths.keys() - (truths.keys() & decision.forecasts.keys()):
                continue
            true_values = self._quiz.action_values(state.observe(), truths)
            believed_values = self._quiz.action_values(state.observe(), decision.forecasts)
            if true_values and believed_values:
                followed_belief = _cost(decision.action, believed_values) <= _TIE
                blamed = "belief_loss" if followed_belief else "action_loss"
                losses[blamed] += _cost(decision.action, true_values)
                judged = True
        return losses if judged else {}


def _cost(action: str, values: Mapping[str, float]) -> float:
    return max(values.values()) - values[action]


class ForecastTotals:
    """For each question and turn: the stated chance, the truth, and the hand's `sample`."""

    def __init__(self) -> None:
        self._turns: dict[str, list[_Turn]] = defaultdict(list)

    def add(self, hand: Hand) -> None:
        for decision in hand.decisions:
            for name, truth in decision.truths.items():
                self._turns[name].append((decision.forecasts.get(name), truth, hand.sample))

    def summary(self) -> dict[str, ForecastResults]:
        return {name: _summary(turns) for name, turns in self._turns.items()}

    def warnings(self) -> list[str]:
        unreadable = {name: fmean(turn[0] is None for turn in turns) for name, turns in self._turns.items()}
        return [
            f"UNREADABLE FORECASTS: {share:.0%} of those of {name} gave no chance, "
            "and are left out of its error."
            for name, share in unreadable.items()
            if share > _MANY_UNREADABLE
        ]


def _summary(turns: list[_Turn]) -> ForecastResults:
    graded = [(stated, truth, sample) for stated, truth, sample in turns if stated is not None and truth]
    results = ForecastResults(
        asked=len(turns),
        unreadable=sum(stated is None for stated, _, _ in turns),
        graded=len(graded),
        informed=sum(truth.informed is not None for _, truth, _ in graded),
        means={},
        errors={},
        calibration=[],
    )
    if not graded:
        return results
    stated, truth, cards_only = np.array([(said, true.chance, true.cards_only) for said, true, _ in graded]).T
    samples = np.array([sample for _, _, sample in graded])
    for name, chances in ("stated", stated), ("truth", truth), ("cards_only", cards_only):
        results["means"][name] = float(chances.mean())
    for name, chances in ("stated", stated), ("base_rate", truth.mean()), ("cards_only", cards_only):
        results["errors"][name] = estimate_values((chances - truth) ** 2, samples, score="forecast_error")
    tenths = np.minimum((stated * _BINS + 1e-9).astype(int), _BINS - 1)
    for within in (tenths == tenth for tenth in np.unique(tenths)):
        said, true = stated[within], estimate_values(truth[within], samples[within])
        results["calibration"].append({"forecasts": len(said), "stated": float(said.mean()), "truth": true})
    return results
