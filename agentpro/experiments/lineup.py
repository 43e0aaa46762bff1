"""The parts that meet at one table."""

from collections.abc import Callable
from dataclasses import dataclass

from agentpro.agents.conversation import max_part_chars
from agentpro.agents.human import Human
from agentpro.agents.prompts import Prompts
from agentpro.core.agent import Agent
from agentpro.core.game import Game
from agentpro.core.match import MatchRules
from agentpro.core.model import Model, context_of
from agentpro.core.policy import Policy
from agentpro.core.scorer import Scorer
from agentpro.learners.reflector import Reflector


@dataclass(frozen=True)
class Lineup:
    """A game, its players, and how its hands are scored.

    Attributes:
        agent: The agent under study, playing by `policy`.
        opponents: The agents in the other seats.
        agent_for: Gives the agent playing by another policy. None if it cannot use one.
        reflector: The model that reflects on the agent's hands, if there is one.
        scorers: The game's scorers, then the user's.
        match: The rules of its matches, if its hands are played in matches.
        shows_forecast_errors: Whether the reflector sees the agent's forecasts beside the truth.
    """

    game: Game
    agent: Agent
    opponents: tuple[Agent, ...]
    policy: Policy
    agent_for: Callable[[Policy], Agent] | None
    reflector: Model | None
    prompts: Prompts
    context_tokens: int
    scorers: tuple[Scorer, ...]
    match: MatchRules | None = None
    shows_forecast_errors: bool = False

    @property
    def players(self) -> tuple[Agent, ...]:
        return (self.agent, *self.opponents)

    @property
    def has_human(self) -> bool:
        return any(isinstance(player, Human) for player in self.players)

    @property
    def lower_is_better(self) -> set[str]:
        """The names of the scores of which less is better."""
        return {name for scorer in self.scorers for name in scorer.lower_is_better}

    def playing_by(self, policy: Policy) -> Agent:
        """The agent, playing by `policy`."""
        assert self.agent_for, "The edge lets only an agent that can use a policy learn one."
        return self.agent_for(policy)

    def new_reflector(self, seed: int, *, reveal: bool = False) -> Reflector:
        """A reflector with its counts at zero. `reveal` shows it cards that the seat never saw."""
        assert self.reflector, "The edge gives a reflector to every agent that learns."
        part_chars = max_part_chars(context_of(self.reflector, self.context_tokens))
        return Reflector(
            self.reflector, self.game, self.prompts, part_chars, seed, reveal, self.shows_forecast_errors
        )


def label(agent: Agent) -> str:
    """A name for an agent that differs between those of ours that play differently."""
    is_ours = type(agent).__module__.startswith("agentpro.")
    return getattr(agent, "label", agent.name) if is_ours else agent.name
