"""One run to be made: its parts, what it does with them, and where it is kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from agentpro.agents.adapters import Human
from agentpro.agents.conversation import max_part_chars
from agentpro.agents.prompts import Prompts
from agentpro.core.agent import Agent
from agentpro.core.game import Game
from agentpro.core.model import Model, context_of
from agentpro.core.policy import Policy
from agentpro.core.table import Table
from agentpro.evaluation.stopping import Stopping
from agentpro.experiments.spec import LearningOptions, RunSpec
from agentpro.forecasts.prompting import forecast_errors
from agentpro.learners.knowledge import KnownGame
from agentpro.learners.lab import Evidence
from agentpro.learners.learner import Learner
from agentpro.learners.reflector import Reflector
from agentpro.runtime.budget import Budget
from agentpro.storage.identity import RunIdentity, model_fingerprints

Lineups = Sequence[tuple[Agent, ...]]
"""The opponents at each of several tables."""


@dataclass(frozen=True)
class LearningConfig:
    """How a run learns before its test: its `options`, and the parts and defaults that follow from them.

    Attributes:
        seed: The source of the training and dev deals, and of the reflector's draws.
        is_later_seed: Whether the run leaves the untaught agent's points of the curve to an earlier seed.
    """

    options: LearningOptions
    learner: Learner
    method: str
    evidence: Evidence
    seed: int
    train_deals: int
    test_opponents: Lineups
    is_later_seed: bool = False


@dataclass(frozen=True, kw_only=True)
class Job:
    """A spec, with the parts that it names. It learns if it has `learning`, and otherwise only plays.

    Attributes:
        table: Where the hands of the result are played. Its agent, the one under study, plays by `policy`.
        agent_for: Gives the agent playing by another policy. None if it cannot use one.
        models: Every model that its parts are known to use.
        stopping: When its test may end before `hands`.
        settings: The options that change its hands, as they are stored.
        fingerprints: Digests of the user's code.
        short_hash: Six hex digits that stand for the settings and fingerprints, for the name of a folder.
        hands_key: A digest of all that decides its hands. Those stored under the same key are reused.
            None if a part cannot be described in full, and then they are played again.
    """

    spec: RunSpec
    table: Table
    policy: Policy
    agent_for: Callable[[Policy], Agent] | None
    reflector: Model | None
    models: tuple[Model, ...]
    prompts: Prompts
    learning: LearningConfig | None
    budget: Budget
    hands: int
    stopping: Stopping = field(default_factory=Stopping)

    folder: Path = Path()
    settings: Mapping[str, Any] = field(default_factory=dict)
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    short_hash: str = ""
    hands_key: str | None = None

    @property
    def game(self) -> Game:
        return self.table.game

    @property
    def agent(self) -> Agent:
        return self.table.agent

    @property
    def seed(self) -> int:
        return self.table.seed

    @property
    def identity(self) -> RunIdentity:
        """What the run is. A model's weights have a fingerprint only once they have been downloaded."""
        return RunIdentity(dict(self.settings), {**self.fingerprints, **model_fingerprints(self.models)})

    @property
    def has_human(self) -> bool:
        return any(isinstance(player, Human) for player in (self.agent, *self.table.opponents))

    @property
    def is_pooled(self) -> bool:
        """Whether its folder holds a run for each learning seed."""
        return bool(self.learning and self.learning.options.seeds)

    def repeats(self) -> list["Job"]:
        """A job for each learning seed, or only this job if it has one seed."""
        if not (self.learning and self.learning.options.seeds):
            return [self]
        jobs: list[Job] = []
        for seed in self.learning.options.seeds:
            spec = self.spec.changed(seeds=None, learn_seed=seed)
            if jobs:  # The untaught agent is the same for every seed, so it is tested once.
                spec = spec.changed(before=False, ceiling=False)
            assert spec.learning
            learning = replace(self.learning, options=spec.learning, seed=seed, is_later_seed=bool(jobs))
            settings = {name: value for name, value in self.settings.items() if name != "pooled"}
            if seed != self.seed:
                settings["learn_seed"] = seed
            folder = self.folder / f"seed-{seed}"
            jobs.append(replace(self, spec=spec, learning=learning, settings=settings, folder=folder))
        return jobs

    def playing_by(self, policy: Policy) -> Agent:
        assert self.agent_for, "Only an agent that can use a policy is let learn one."
        return self.agent_for(policy)

    def part_chars(self, model: Model | None) -> int:
        """The most characters in a part of a prompt to that model."""
        usual = self.spec.models.context_tokens
        return max_part_chars(context_of(model, usual) if model else usual)

    def new_reflector(self, seed: int, *, reveal: bool = False) -> Reflector:
        """A reflector with its counts at zero. `reveal` shows it cards that the seat never saw."""
        chars = self.part_chars(self.reflector)
        reflector = Reflector(self.reflector, KnownGame.of(self.game), self.prompts, chars, seed, reveal)
        if self.spec.agent.show_forecast_errors and (quiz := self.game.quiz()):
            reflector.annotate = partial(forecast_errors, questions=quiz.questions, prompts=self.prompts)
        return reflector


def label(agent: Agent) -> str:
    """What results call an agent: its `label`, which tells apart those of one name, or else its name."""
    own = getattr(agent, "label", None)
    return own if isinstance(own, str) else agent.name
