"""The options of `train`, `exploit` and `tournament`."""

from typing import ClassVar

from agentpro.api.options import AgentOptions
from agentpro.core.options import MOST_HANDS, OptionGroup, PathOption, option


class TrainingOptions(OptionGroup):
    """How a network is trained and scored."""

    title: ClassVar[str] = "Training"

    out: PathOption = option(None, "The weights file to write, such as dqn.safetensors.")
    hands: int = option(50_000, "Hands to train on.", ge=1, le=100 * MOST_HANDS)
    seats: int | None = option(None, "Number of players.", ge=1, le=100)
    seed: int = option(0, "The same seed gives the same weights.")
    test_hands: int = option(1000, "Unseen hands against each bot, for the final score.", ge=0, le=MOST_HANDS)


class ExploitOptions(OptionGroup):
    """How an agent's exploitability is measured."""

    title: ClassVar[str] = "Exploitability"

    samples: int = option(
        16, "Times to ask in each situation, if the agent must be sampled.", ge=2, le=10_000
    )
    leaks: int = option(5, "How many of the costliest leaks to list.", ge=0, le=10_000)
    hands: int = option(2000, "Hands that a local best response plays, in Hold'em.", ge=1, le=MOST_HANDS)


NOT_FOR_EXPLOIT = (
    *("opponents", "seats", "rotation", "adjust", "scorer"),
    *("match", "memory", "control", "notes", "forecast", "show_forecast_errors"),
    *("summarize", "reflect", "reflector", "report", "watch"),
)
"""The options of `play` that mean nothing against a best response."""

NOT_FOR_TOURNAMENTS = (
    *("agent", "opponents", "memory", "control", "reflector", "ranker", "versus"),
    *(name for name in AgentOptions.model_fields if name != "prompts"),
)
"""The options of `play` that concern only one side of a pair."""
