"""`RunSpec`: all that a user asks of one run. Flags, experiment files and Python keywords each build one.

Every option is declared once, on its group. Learners declare their own, and so do models' settings.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, NonNegativeInt, PlainValidator, model_validator

from agentpro.agents.prompts import Prompts
from agentpro.core.agent import Agent, RLCardAgent
from agentpro.core.errors import InputError, unknown
from agentpro.core.model import USUAL_CONTEXT, Model
from agentpro.core.options import MOST_HANDS, Normalized, OptionGroup, PathOption, option, split_names
from agentpro.core.policy import Policy, normalize_name
from agentpro.core.scorer import Scorer
from agentpro.learners import METHODS
from agentpro.learners.lab import Evidence
from agentpro.learners.learner import Learner
from agentpro.learners.online import Review
from agentpro.models import ServedModel
from agentpro.models.config import NamedModel, read_config
from agentpro.models.settings import PriceOptions, SharedSettings
from agentpro.runtime.budget import Budget, PriceList

PROTOCOLS = ("default", "paper")

Unchecked = PlainValidator(lambda given: given)
"""For an option that may hold an object of the user's, which is checked when it is loaded."""
_Listed = BeforeValidator(lambda numbers: split_names(numbers) or None)
Numbers = Annotated[tuple[int, ...] | None, _Listed]
Budgets = Annotated[tuple[NonNegativeInt, ...] | None, _Listed]
MethodOption = Annotated[str | Learner | Callable[..., object], Unchecked]
ModelOption = Annotated[str | Model | Callable[[], Model] | None, Unchecked]
AgentSource = str | Agent | RLCardAgent | Callable[..., Agent]
AgentsOption = Annotated[AgentSource | Sequence[AgentSource] | None, Unchecked]
ScorerSource = str | Scorer | Callable[..., Mapping[str, float]]
PolicyOption = Annotated[str | Path | Policy | None, Unchecked]
PromptsOption = Annotated[str | Path | Mapping[str, Any] | Prompts | None, Unchecked]


class PlayOptions(OptionGroup):
    """Who plays, and which hands."""

    title: ClassVar[str] = "Play"

    agent: Annotated[AgentSource | None, Unchecked] = option(
        None,
        "A style (vanilla, radical, cot, react, self-check, belief), "
        "a bot such as random, rule, dqn, dmc, optimal or playbook, human, or FILE.py:NAME.",
    )
    opponents: AgentsOption = option(
        None,
        "Agents with commas between them. NAME@SPEC gives one its own model or weights, "
        "and NAME+FILE.json a learned policy.",
    )
    seats: int | None = option(
        None, "Number of players; the opponents repeat to fill the seats.", ge=1, le=100
    )
    hands: int = option(100, "Hands to play, rounded up to whole deals.", free=True, ge=1, le=MOST_HANDS)
    seed: int = option(0, "Runs with one seed meet the same deals.")
    rotation: Annotated[Literal["none", "seats", "paper"] | None, Normalized] = option(
        None,
        "Play each deal once (none), from every seat (seats), or K x K times (paper). "
        "By default, seats for a game of your own, and otherwise none.",
    )
    seat: int | None = option(None, "Keep the agent in this seat, counted from 0.", ge=0, le=99)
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
    scorer: Annotated[ScorerSource | Sequence[ScorerSource] | None, Unchecked] = option(
        None, "Scorers of your own, as FILE.py:NAME, with commas between them.", free=True
    )


class AgentOptions(OptionGroup):
    """What a language-model agent is told."""

    title: ClassVar[str] = "Agent"

    policy: PolicyOption = option(None, "A policy.json to play by, or to learn on from.")
    transfer: bool = option(False, "Allow a --policy that was learned in another game.")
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
    prompts: PromptsOption = option(
        None, "The wording: full, brief (for tiny models), or a TOML file that changes any prompt."
    )

    @property
    def review(self) -> Review:
        """What the agent does after each hand, where it learns in passing."""
        return Review(self.summarize, self.reflect)


class ModelOptions(SharedSettings):
    """Which models play and reflect, and how they are reached and sampled."""

    title: ClassVar[str] = "Model"

    model: ModelOption = option(
        None,
        "hf:NAME_OR_FOLDER, PROVIDER:NAME (such as openai: or ollama:), a name from --config, "
        "or FILE.py:NAME. The default is a small local model.",
    )
    reflector: ModelOption = option(None, "The model that reflects and sums up; the player's by default.")
    ranker: ModelOption = option(None, "The model that picks ERL heuristics; the player's by default.")
    config: PathOption = option(None, "A TOML file that names models and gives each its settings.", free=True)
    context_tokens: int = option(
        USUAL_CONTEXT,
        "The context that prompts are cut to fit. Unset, the model's own where it is known.",
        ge=1024,
    )

    @cached_property
    def named(self) -> dict[str, NamedModel]:
        """The models of the config file, by name."""
        return read_config(self.config) if self.config else {}

    @property
    def finds_contexts(self) -> bool:
        """Whether each model's own context is looked up, in place of `context_tokens`."""
        return "context_tokens" not in self.given

    def concurrency_for(self, models: Iterable[Model]) -> int:
        """How many hands to have in play: `concurrency` if it is given, or else enough for every model."""
        served = [model.settings.concurrency for model in models if isinstance(model, ServedModel)]
        return self.given.get("concurrency") or max([self.concurrency, *served])


class Limits(PriceOptions):
    """What a run may spend, and where its work is done."""

    title: ClassVar[str] = "Limits"

    max_calls: int | None = option(
        None, "Most requests for the whole output folder, across reruns.", free=True, ge=0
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
    workers: int | None = option(
        None, "Start a local Dask cluster of this many processes.", free=True, ge=1, le=1024
    )
    scheduler: str | None = option(None, "Join the Dask cluster at this address.", free=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("--workers starts a cluster and --scheduler joins one; give only one")
        return self

    def budget_for(self, models: Sequence[Model]) -> Budget:
        """The budget of a run with those models. A limit on cost needs a price for each."""
        budget = Budget(self.max_calls, self.max_cost, PriceList(self.prices).including(models))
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
    title: ClassVar[str] = "Learning"

    method: MethodOption = option("agent-pro", f"{', '.join(METHODS)}, or FILE.py:NAME.")
    reflect_on: Annotated[Evidence | Literal["loss"] | None, Normalized] = option(
        None,
        "The evidence: single hands (for Agent-Pro, a loss), a tally of own hands, a tally of a simulator's "
        "redeals, or nothing. By default, that of the method's paper; with no --method, a tally.",
    )
    learn_calls: int | None = option(
        None, "The budget of learning in model calls. A method goes on until it is spent.", free=True, ge=0
    )
    learn_hands: int | None = option(
        None, "The budget of learning in hands. With both, the first one spent ends it.", ge=1, le=MOST_HANDS
    )
    train_deals: int | None = option(
        None,
        "Deals for each node, trial, pool or round: 400 for tally and grounded, 96 for GEPA, else 32.",
        ge=1,
        le=100_000,
    )
    before: bool = option(True, "Also test the agent as it was before learning.", free=True)
    ceiling: bool = option(
        False, "Also test the agent with advice that is known to be right, in one-seat Blackjack.", free=True
    )
    reveal: bool = option(False, "Show the reflector cards that the seat never saw, as the paper does.")
    seeds: Numbers = option(
        None,
        "Repeat the learning with each of these seeds, as in 1,2,3, and pool the tests.",
        free=True,
        max_length=100,
    )
    curve: Budgets = option(
        None,
        "Also test the policy as it was after so many calls, as in 100,300; with --learn-hands, hands.",
        free=True,
        max_length=100,
    )
    learn_seed: int | None = option(None, "The seed of learning alone; --seed by default.")
    test_opponents: AgentsOption = option(
        None,
        "Also test against these opponents, which learning never meets. They fill one table after another.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.seeds and len(set(self.seeds)) < len(self.seeds):
            raise ValueError("--seeds names a seed twice, and a repeat with the same seed would add nothing")
        if self.seeds and self.learn_seed is not None:
            raise ValueError("--seeds and --learn-seed: give only one")
        return self


class TrainingOptions(OptionGroup):
    title: ClassVar[str] = "Training"

    out: PathOption = option(None, "The weights file to write, such as dqn.safetensors.")
    hands: int = option(50_000, "Hands to train on.", ge=1, le=100 * MOST_HANDS)
    seats: int | None = option(None, "Number of players.", ge=1, le=100)
    seed: int = option(0, "The same seed gives the same weights.")
    test_hands: int = option(1000, "Unseen hands against each bot, for the final score.", ge=0, le=MOST_HANDS)


class ExploitOptions(OptionGroup):
    title: ClassVar[str] = "Exploitability"

    samples: int = option(
        16, "Times to ask in each situation, if the agent must be sampled.", ge=2, le=10_000
    )
    leaks: int = option(5, "How many of the costliest leaks to list.", ge=0, le=10_000)
    hands: int = option(2000, "Hands that a local best response plays, in Hold'em.", ge=1, le=MOST_HANDS)


PLAY_GROUPS: tuple[type[OptionGroup], ...] = (PlayOptions, AgentOptions, ModelOptions, Limits, OutputOptions)
LEARN_GROUPS: tuple[type[OptionGroup], ...] = (*PLAY_GROUPS, LearningOptions, *METHODS.values())

_FIELDS = [named for group in LEARN_GROUPS for named in group.model_fields.items()]
ON_BY_DEFAULT = [name for name, field in _FIELDS if field.default is True]
PLAY_OPTIONS = [name for group in PLAY_GROUPS for name in group.model_fields]
RUN_OPTIONS = [*PLAY_OPTIONS, *LearningOptions.model_fields]

FOR_DEALT_HANDS = (
    *("opponents", "seats", "seat", "rotation", "adjust", "scorer", "precision", "versus"),
    *("match", "memory", "control", "notes", "forecast", "show_forecast_errors"),
    *("summarize", "reflect", "reflector", "report", "watch"),
)
"""The options that mean nothing where an agent is only asked about situations: `chart` and `exploit`."""

EXPLOIT_OPTIONS = sorted({*PLAY_OPTIONS, *ExploitOptions.model_fields}.difference(FOR_DEALT_HANDS))

TOLD_TO_THE_AGENT = AgentOptions.model_fields.keys() - {"prompts"}  # Opponents use the wording too.
FOR_ONE_SIDE = (
    *("agent", "opponents", "seat", "memory", "control", "reflector", "ranker", "versus"),
    *TOLD_TO_THE_AGENT,
)
"""The options that would favour one side of a tournament's pair."""


def refuse_unknown(options: Iterable[str], known: Collection[str]) -> None:
    """Refuse any option that is not known. If it is a learner's, the error names that learner."""
    for name in options:
        if name in known:
            continue
        if owners := [method for method, kind in METHODS.items() if name in kind.model_fields]:
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} is an option of --method {' or '.join(owners)}, which is not in use.")
        raise unknown("option", name, known)


class RunSpec:
    """What to run: a game and the options of `play` or, if it `learns`, those of `learn`, in their groups.

    The learner's own options are checked when it is made.
    """

    def __init__(self, game: Any, options: Mapping[str, Any], *, learns: bool = False) -> None:
        if not learns:
            refuse_unknown(options, PLAY_OPTIONS)
        self.game = game
        self.play, self.agent = PlayOptions.pick(options), AgentOptions.pick(options)
        self.models = ModelOptions.pick(options)
        self.limits, self.output = Limits.pick(options), OutputOptions.pick(options)
        self.learning = LearningOptions.pick(options) if learns else None
        self.learner_options = {name: value for name, value in options.items() if name not in RUN_OPTIONS}

    @property
    def groups(self) -> list[OptionGroup]:
        """Its groups of options, apart from the learner's own."""
        learning = [self.learning] if self.learning else []
        return [self.play, self.agent, self.models, self.limits, self.output, *learning]

    @property
    def options(self) -> dict[str, Any]:
        """The options that were given, from which the same spec can be made."""
        given = {name: value for group in self.groups for name, value in group.given.items()}
        return {**given, **self.learner_options}

    def changed(self, **options: Any) -> Self:
        return type(self)(self.game, self.options | options, learns=self.learning is not None)


def paper_protocol(game: str) -> dict[str, Any]:
    """The options that the Agent-Pro authors' code sets in a game. Only Blackjack narrows top-p."""
    top_p = 0.95 if game.startswith("blackjack") else 1.0
    return {"temperature": 1.0, "top_p": top_p, "reveal": True, "accept": "any", "reflect_on": "loss"}


def protocol_of(settings: Mapping[str, Any]) -> str:
    """Which protocol a run's model kept to: "paper" or "default". Empty for a run with no model."""
    if not settings.get("model"):
        return ""
    kept = all(settings.get(name, value) == value for name, value in paper_protocol(settings["game"]).items())
    return "paper" if kept else "default"


def checked_protocol(name: Any) -> str:
    if not isinstance(name, str) or normalize_name(name) not in PROTOCOLS:
        raise unknown("protocol", str(name), PROTOCOLS)
    return normalize_name(name)
