"""One run to be made: its parts, what it does with them, and where it is kept."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from agentpro.core.agent import Agent
from agentpro.core.identity import models_held_by
from agentpro.core.match import MatchTable
from agentpro.core.model import Model
from agentpro.core.table import Table
from agentpro.evaluation.stopping import Stopping
from agentpro.experiments.lineup import Lineup
from agentpro.learners.learner import Learner
from agentpro.learners.online import Review
from agentpro.runtime.budget import Budget
from agentpro.storage.identity import RunIdentity


@dataclass(frozen=True)
class Course:
    """How a run learns before its test.

    Attributes:
        method: The learner's name.
        seed: The source of the training and dev deals, and of the reflector's draws.
        train_deals: The deals that a learner plays in each of its steps.
        max_calls: The most model calls that learning may need.
        reveal: Whether the reflector sees cards that the seat never saw.
        test_before: Whether the untaught agent is tested too.
        test_opponents: Other opponents, for a second test.
        curve: The budgets, in calls, at which the policy is tested for a learning curve.
    """

    learner: Learner
    method: str
    seed: int
    train_deals: int
    max_calls: int | None = None
    reveal: bool = False
    test_before: bool = True
    test_opponents: tuple[Agent, ...] = ()
    curve: tuple[int, ...] = ()


@dataclass(frozen=True)
class Job:
    """All that an experiment needs. It learns if it has a `course`, and otherwise only plays.

    Attributes:
        identify: Gives the run's identity. Part of that is known only once a model has been downloaded.
        review: What the agent does after each hand, where it learns in passing.
        stopping: When its test may end before `hands`.
        workers: The size of a local Dask cluster to start.
        scheduler: The address of a Dask cluster to join.
        watch: Whether each hand is printed.
        keep_recipe: Writes down how to make the run again. It is called once the folder is claimed.
    """

    lineup: Lineup
    folder: Path
    identify: Callable[[], RunIdentity]
    hands: int
    seed: int = 0
    rotation: str = "none"
    course: Course | None = None
    review: Review = field(default_factory=Review)
    stopping: Stopping = field(default_factory=Stopping)
    budget: Budget = field(default_factory=Budget)
    concurrency: int = 128
    workers: int | None = None
    scheduler: str | None = None
    watch: bool = False
    keep_recipe: Callable[[], None] = lambda: None

    @property
    def models(self) -> list[Model]:
        """Every model that its parts hold."""
        learning = (self.course.learner, self.course.test_opponents) if self.course else ()
        return models_held_by(self.lineup.players, self.lineup.reflector, learning)

    @property
    def table(self) -> Table:
        """The table whose hands are the result. An agent that learns in passing keeps off the test deals."""
        lineup, split = self.lineup, "train" if self.review else "test"
        parts = lineup.game, lineup.agent, lineup.opponents, self.seed, split, self.rotation, lineup.scorers
        return MatchTable(*parts, rules=lineup.match) if lineup.match else Table(*parts)
