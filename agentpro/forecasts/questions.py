"""Questions whose answers are chances: what an agent is asked to forecast, and how the truth is found."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from statistics import fmean
from typing import Any

from agentpro.core.errors import GameError, InputError
from agentpro.core.records import Observation, Strategy, Truth

REDEALS = 200


@dataclass(frozen=True)
class Question:
    """An event whose chance an agent can be asked for at its turn.

    Attributes:
        name: What results call it, in lower case, such as "best_hand".
        text: The event, in words that follow "the chance that".
        event: Given a hand with its unseen cards dealt again, and the seat that was asked: whether the
            event holds. A tie may count as 0.5. It may play that copy of the hand on.
        when: Given an observation, whether to ask at that turn. By default, at every turn.
    """

    name: str
    text: str
    event: Callable[[Any, int], float] | None = None
    when: Callable[[Observation], bool] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.name):
            raise InputError(f"Name a question in lower case, as in best_hand, and not {self.name!r}.")

    @property
    def label(self) -> str:
        """What starts its line in a reply."""
        return f"{self.name.replace('_', ' ').capitalize()} chance"

    def happens(self, hand: Any, seat: int) -> float:
        """Whether the event holds in one deal, from 0 to 1."""
        if not self.event:
            raise GameError(f"the question {self.name} needs an `event`")
        value = float(self.event(hand, seat))
        if not 0 <= value <= 1:
            raise GameError(f"the event of the question {self.name} must be from 0 to 1, not {value}")
        return value


class Quiz:
    """A game's questions. Their truth is simulated, unless a subclass works it out."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.questions = tuple(questions)
        if not all(isinstance(question, Question) for question in self.questions):
            raise InputError("Each of a game's questions must be an agentpro.Question.")
        if len({question.name for question in self.questions}) < len(self.questions):
            raise InputError("Two of the game's questions have one name.")

    def asked(self, observation: Observation) -> list[Question]:
        """The questions of one turn."""
        return [question for question in self.questions if not question.when or question.when(observation)]

    def truths(
        self, state: Any, strategies: Sequence[Strategy | None], random: Random
    ) -> Mapping[str, Truth]:
        """By question, the truth at the actor's turn. One that cannot be known is left out.

        Args:
            state: The hand, which must be left as it is.
            strategies: By seat, the strategy of each opponent that is a bot.
            random: The source of any draws.
        """
        if not getattr(state, "can_redeal", False):
            raise GameError("to grade forecasts, its hands must be able to deal their unseen cards again")
        view = state.observe()

        def chance(question: Question, known: Sequence[Strategy | None]) -> float:
            deals = islice(state.redeals(random, known), REDEALS)
            return fmean(question.happens(deal, view.seat) for deal in deals)

        return {
            question.name: Truth(
                cards_only=chance(question, [None] * len(strategies)),
                informed=chance(question, strategies) if any(strategies) else None,
            )
            for question in self.asked(view)
        }

    def action_values(self, observation: Any, chances: Mapping[str, float]) -> Mapping[str, float] | None:
        """What each action would be worth if the questions had those chances. None if that is not known."""
        return None
