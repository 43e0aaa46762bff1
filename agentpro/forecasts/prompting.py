"""Forecasts in words: asking a model for them, reading them, and showing a reflector their errors."""

from collections.abc import Mapping, Sequence

from agentpro.agents.parser import read_chance
from agentpro.agents.prompts import Prompts
from agentpro.core.model import Field
from agentpro.core.records import Hand
from agentpro.forecasts.questions import Question

# A local model picks one of these. A served model is shown only the hint, and may answer as it likes.
_PERCENTAGES = tuple(f"{percent}%" for percent in range(101))


def forecast_fields(questions: Sequence[Question], prompts: Prompts) -> list[Field]:
    return [
        Field(question.label, prompts.text("forecast.hint", event=question.text), _PERCENTAGES)
        for question in questions
    ]


def read_forecasts(questions: Sequence[Question], fields: Mapping[str, str]) -> dict[str, float]:
    """The chance that a reply's fields give for each question. Those that cannot be read are left out."""
    chances = {question.name: read_chance(fields.get(question.label, "")) for question in questions}
    return {name: chance for name, chance in chances.items() if chance is not None}


def forecast_errors(hand: Hand, questions: Sequence[Question], prompts: Prompts) -> str:
    """Each of the agent's graded forecasts in a hand, beside the truth."""
    lines = []
    for turn, decision in enumerate(hand.own_decisions, 1):
        for question in questions:
            stated, truth = decision.forecasts.get(question.name), decision.truths.get(question.name)
            if stated is not None and truth:
                chances = {"stated": f"{stated:.0%}", "truth": f"{truth.chance:.0%}"}
                lines.append(prompts.text("forecast.error", turn=turn, event=question.text, **chances))
    return prompts.section("forecast.errors", "\n".join(lines))
