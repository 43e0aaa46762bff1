"""The options of a run, in groups. Each learner declares its own, and `models.py` those of models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, NonNegativeInt, model_validator

from agentpro.api.models import ModelOptions
from agentpro.core.errors import unknown
from agentpro.core.model import Model, Prices
from agentpro.core.options import MOST_HANDS, Normalized, OptionGroup, PathOption, option, split_names
from agentpro.learners import METHODS
from agentpro.runtime.budget import Budget, PriceList

_Listed = BeforeValidator(lambda numbers: split_names(numbers) or None)
Numbers = Annotated[tuple[int, ...] | None, _Listed]
Counts = Annotated[tuple[NonNegativeInt, ...] | None, _Listed]


class TableOptions(OptionGroup):
    """Who plays, and which hands."""

    title: ClassVar[str] = "Table"

    agent: Any = option(
        None,
        "A style (vanilla, radical, cot, react, self-check, belief), "
        "a bot such as random, rule, dqn, dmc, optimal or playbook, human, or FILE.py:NAME.",
    )
    opponents: Any = option(
        None,
        "Agents with commas between them. NAME@SPEC gives one its own model or weights, "
        "and NAME+FILE.json a learned policy.",
    )
    seats: int | None = option(
        None, "Number of players; the opponents repeat to fill the seats.", ge=1, le=100
    )
    hands: int = option(100, "Hands to play, rounded up to whole deals.", free=True, ge=1, le=MOST_HANDS)
    seed: int = option(0, "Runs with one seed meet the same deals.")
    rotation: Annotated[Literal["none", "seats", "paper"], Normalized] = option(
        "none", "Play each deal once (none), from every seat (seats), or K x K times (paper)."
    )
    match: int | None = option(
        None,
        "Play in matches of this many hands, in which players remember the earlier ones.",
        ge=2,
        le=10_000,
    )
    memory: bool = option(True, "In a match, let the agent remember.")
    control: bool = option(True, "Also play the matches without the agent's memory.", free=True)
    rules: PathOption = option(None, "A text file to use as the game's rules.")
    adjust: bool = option(True, "Also give Hold'em payoffs with the luck taken out.")
    scorer: Any = option(None, "Scorers of your own, as FILE.py:NAME, with commas between them.", free=True)


class AgentOptions(OptionGroup):
    """What a language-model agent is told."""

    title: ClassVar[str] = "Agent"

    policy: Any = option(None, "A policy.json to play by, or to learn on from.")
    self_model: str | None = option(None, "A text on how the agent plays.", max_length=100_000)
    belief: bool = option(False, "State a self-belief and a world-belief before acting.")
    analogy: bool = option(False, "Read the most similar finished hand before acting.")
    analogy_bank: PathOption = option(None, "Your own example hands; implies --analogy.")
    summarize: bool = option(False, "Sum up each hand, and read the summaries in later ones.")
    reflect: bool = option(False, "Rewrite the guideline after each lost hand, on training deals.")
    hints: bool = option(False, "Show supporting context: bust chance, hand strength, pot odds.")
    forecast: bool = option(False, "State chances that are graded, such as that of holding the best hand.")
    show_forecast_errors: bool = option(
        False, "Show the reflector each forecast beside the truth; implies --forecast."
    )
    notes: int | None = option(None, "In a match, keep notes and rewrite them every this many hands.", ge=1)
    prompts: Any = option(
        None, "The wording: full, brief (for tiny models), or a TOML file that changes any prompt."
    )


class LimitOptions(OptionGroup):
    """What a run may spend, and where its work is done."""

    title: ClassVar[str] = "Limits"

    max_calls: int | None = option(
        None, "Most model calls for the whole run, across reruns.", free=True, ge=0
    )
    max_cost: float | None = option(None, "Send no more calls once this much is spent.", free=True, ge=0)
    precision: float | None = option(
        None,
        "Stop once the interval is this narrow on either side; --hands is then the most to play.",
        free=True,
        gt=0,
    )
    versus: PathOption = option(
        None,
        "Stop once there is a verdict against this stored run; --hands is then the most to play.",
        free=True,
    )
    input_price: float | None = option(None, "Price of a million prompt tokens.", free=True, ge=0)
    output_price: float | None = option(None, "Price of a million reply tokens.", free=True, ge=0)
    cached_price: float | None = option(
        None, "Price of a million cached prompt tokens; the input price by default.", free=True, ge=0
    )
    workers: int | None = option(
        None, "Start a local Dask cluster of this many processes.", free=True, ge=1, le=1024
    )
    scheduler: str | None = option(None, "Join the Dask cluster at this address.", free=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_cost is not None and (self.input_price is None) != (self.output_price is None):
            raise ValueError("--max-cost needs --input-price and --output-price")
        if self.cached_price is not None and self.input_price is None:
            raise ValueError("--cached-price needs --input-price")
        if self.workers and self.scheduler:
            raise ValueError("--workers starts a cluster and --scheduler joins one; give only one")
        return self

    def budget_for(self, models: Sequence[Model]) -> Budget:
        """The budget of a run with those models. A limit on cost needs a price for each."""
        usual = Prices.of(self.input_price, self.output_price, self.cached_price)
        budget = Budget(self.max_calls, self.max_cost, PriceList(usual).including(models))
        for model in models:
            budget.require_prices(model)
        return budget


class OutputOptions(OptionGroup):
    """Where a run is kept, and what is shown of it."""

    title: ClassVar[str] = "Output"

    out: PathOption = option(
        None, "The run folder; by default under save/, named after the settings.", free=True
    )
    report: bool = option(True, "Write report.html.", free=True)
    watch: bool = option(False, "Print each hand, with the agent's reasoning.", free=True)


class LearningOptions(OptionGroup):
    """The options that every learner shares."""

    title: ClassVar[str] = "Learning"

    method: Any = option("grounded", "agent-pro, reflexion, erl, grounded, or FILE.py:NAME.")
    learn_calls: int | None = option(
        None, "Most model calls for learning; the test then goes ahead.", free=True, ge=0
    )
    train_deals: int = option(
        32, "Deals the model plays for each node, trial, pool or round.", ge=1, le=100_000
    )
    before: bool = option(True, "Also test the agent as it was before learning.", free=True)
    reveal: bool = option(False, "Show the reflector cards that the seat never saw, as the paper does.")
    seeds: Numbers = option(
        None,
        "Repeat the learning with each of these seeds, as in 1,2,3, and pool the tests.",
        free=True,
        max_length=100,
    )
    curve: Counts = option(
        None,
        "Also test the policy as it was after each of these numbers of calls, as in 100,300,1000.",
        free=True,
        max_length=100,
    )
    learn_seed: int | None = option(None, "The seed of learning alone; --seed by default.")
    test_opponents: Any = option(None, "Also test against these opponents, which learning never meets.")


PLAY_GROUPS: tuple[type[OptionGroup], ...] = (
    TableOptions,
    AgentOptions,
    ModelOptions,
    LimitOptions,
    OutputOptions,
)
LEARN_GROUPS: tuple[type[OptionGroup], ...] = (*PLAY_GROUPS, LearningOptions, *METHODS.values())


def option_names(groups: Iterable[type[OptionGroup]]) -> list[str]:
    """The names of all the options in those groups."""
    return [name for group in groups for name in group.model_fields]


@dataclass(frozen=True)
class Options:
    """A run's options, checked and sorted into their groups. `given` has them as the user gave them."""

    given: Mapping[str, Any]
    table: TableOptions
    agent: AgentOptions
    models: ModelOptions
    limits: LimitOptions
    output: OutputOptions
    learning: LearningOptions | None

    @classmethod
    def of(cls, given: Mapping[str, Any], *, learns: bool = False) -> Self:
        """Check the options of `play`, or with `learns`, those of `learn`."""
        groups = LEARN_GROUPS if learns else PLAY_GROUPS
        known = option_names(groups)
        if stranger := next((name for name in given if name not in known), None):
            raise unknown("option", stranger, known)
        for learner in METHODS.values():
            learner.pick(given)
        return cls(
            dict(given),
            TableOptions.pick(given),
            AgentOptions.pick(given),
            ModelOptions.pick(given),
            LimitOptions.pick(given),
            OutputOptions.pick(given),
            LearningOptions.pick(given) if learns else None,
        )

    def changed(self, **options: Any) -> Self:
        """A copy with those options set."""
        return self.of({**self.given, **options}, learns=self.learning is not None)
