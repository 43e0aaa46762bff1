"""One run to be made: its parts, what it does with them, and where it is kept."""

from collections.abc import Callable, Mapping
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
from agentpro.core.results import CurveUnit
from agentpro.core.scorer import Scorer
from agentpro.core.table import Table
from agentpro.evaluation.stopping import Stopping
from agentpro.forecasts.prompting import forecast_errors
from agentpro.learners.knowledge import KnownGame
from agentpro.learners.lab import Evidence
from agentpro.learners.learner import Learner
from agentpro.learners.online import Review
from agentpro.learners.reflector import Reflector
from agentpro.matches.table import MatchRules, MatchTable
from agentpro.runtime.budget import Budget
from agentpro.storage.identity import RunIdentity, model_fingerprints


@dataclass(frozen=True)
class LearningConfig:
    """How a run learns before its test. Most fields are the options of `LearningOptions`, as plain values.

    Attributes:
        seed: The source of the training and dev deals, and of the reflector's draws.
        sound_advice: If given, the agent is also tested with this advice, to see if it can follow any.
        is_later_seed: Whether the run leaves the untaught agent's points of the curve to an earlier seed.
        repeat_seeds: If there are any, learning is repeated with each of them in place of `seed`.
    """

    learner: Learner
    method: str
    seed: int
    train_deals: int
    evidence: Evidence = "hands"
    max_calls: int | None = None
    max_hands: int | None = None
    reveal: bool = False
    test_before: bool = True
    sound_advice: str = ""
    test_opponents: tuple[Agent, ...] = ()
    curve: tuple[int, ...] = ()
    is_later_seed: bool = False
    repeat_seeds: tuple[int, ...] = ()

    @property
    def curve_unit(self) -> CurveUnit:
        """A curve runs over hands where learning has a budget of hands, and otherwise over calls."""
        return "calls" if self.max_hands is None else "hands"


@dataclass(frozen=True, kw_only=True)
class Job:
    """A run's parts. It learns if it has `learning`, and otherwise only plays.

    Attributes:
        agent: The agent under study, playing by `policy`.
        agent_for: Gives the agent playing by another policy. None if it cannot use one.
        models: Every model that its parts are known to use.
        finds_contexts: Whether each model's own context is looked up, in place of `context_tokens`.
        review: What the agent does after each hand, where it learns in passing.
        stopping: When its test may end before `hands`.
        settings: The options that change its hands, as they are stored.
        fingerprints: Digests of the user's code.
        short_hash: Six hex digits that stand for the settings and fingerprints, for the name of a folder.
        hands_key: A digest of all that decides its hands. Those stored under the same key are reused.
            None if a part cannot be described in full, and then they are played again.
    """

    game: Game
    agent: Agent
    opponents: tuple[Agent, ...]
    policy: Policy
    agent_for: Callable[[Policy], Agent] | None
    reflector: Model | None
    models: tuple[Model, ...]
    prompts: Prompts
    context_tokens: int
    finds_contexts: bool = False
    scorers: tuple[Scorer, ...]
    shows_forecast_errors: bool = False

    hands: int
    seed: int = 0
    rotation: str = "none"
    seat: int | None = None
    match: MatchRules | None = None
    learning: LearningConfig | None = None
    review: Review = field(default_factory=Review)
    stopping: Stopping = field(default_factory=Stopping)

    folder: Path = Path()
    settings: Mapping[str, Any] = field(default_factory=dict)
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    short_hash: str = ""
    hands_key: str | None = None

    budget: Budget = field(default_factory=Budget)
    concurrency: int = 128
    workers: int | None = None
    scheduler: str | None = None
    watch: bool = False

    @property
    def identity(self) -> RunIdentity:
        """What the run is. A model's weights have a fingerprint only once they have been downloaded."""
        return RunIdentity(dict(self.settings), {**self.fingerprints, **model_fingerprints(self.models)})

    @property
    def table(self) -> Table:
        """The table whose hands are the result. An agent that learns in passing keeps off the test deals."""
        split = "train" if self.review else "test"
        parts = self.game, self.agent, self.opponents, self.seed, split, self.rotation, self.scorers
        if self.match:
            return MatchTable(*parts, seat=self.seat, rules=self.match)
        return Table(*parts, seat=self.seat)

    @property
    def has_human(self) -> bool:
        return any(isinstance(player, Human) for player in (self.agent, *self.opponents))

    @property
    def lower_is_better(self) -> set[str]:
        return {name for scorer in self.scorers for name in scorer.lower_is_better}

    @property
    def is_pooled(self) -> bool:
        """Whether its folder holds a run for each learning seed."""
        return bool(self.learning and self.learning.repeat_seeds)

    def repeats(self) -> list["Job"]:
        """A job for each learning seed, or only this job if it has one seed."""
        if not (self.learning and self.is_pooled):
            return [self]
        jobs: list[Job] = []
        for seed in self.learning.repeat_seeds:
            learning = replace(self.learning, seed=seed, repeat_seeds=())
            if jobs:  # The untaught agent is the same for every seed, so it is tested once.
                learning = replace(learning, test_before=False, sound_advice="", is_later_seed=True)
            settings = {name: value for name, value in self.settings.items() if name != "pooled"}
            if seed != self.seed:
                settings["learn_seed"] = seed
            jobs.append(
                replace(self, learning=learning, settings=settings, folder=self.folder / f"seed-{seed}")
            )
        return jobs

    def playing_by(self, policy: Policy) -> Agent:
        assert self.agent_for, "Only an agent that can use a policy is let learn one."
        return self.agent_for(policy)

    def new_reflector(self, seed: int, *, reveal: bool = False) -> Reflector:
        """A reflector with its counts at zero. `reveal` shows it cards that the seat never saw."""
        context = context_of(self.reflector, self.context_tokens) if self.reflector else self.context_tokens
        reflector = Reflector(
            self.reflector, KnownGame.of(self.game), self.prompts, max_part_chars(context), seed, reveal
        )
        if self.shows_forecast_errors and (quiz := self.game.quiz()):
            reflector.annotate = partial(forecast_errors, questions=quiz.questions, prompts=self.prompts)
        return reflector


def label(agent: Agent) -> str:
    """What results call an agent: its `label`, which tells apart those of one name, or else its name."""
    own = getattr(agent, "label", None)
    return own if isinstance(own, str) else agent.name
