"""Every option of a run, declared once for both the Python API and the command line."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from agentpro.core.errors import InputError, explain, unknown
from agentpro.core.policy import Plain, tidy

MOST_HANDS = 10_000_000

Tidied = BeforeValidator(tidy)


class ReflexionStrategy(StrEnum):
    """What a Reflexion actor is shown of its earlier attempts."""

    NONE = "none"
    LAST_ATTEMPT = "last-attempt"
    REFLEXION = "reflexion"
    LAST_ATTEMPT_AND_REFLEXION = "last-attempt-and-reflexion"


def option(group: str, default: Any, text: str, *, free: bool = False, **limits: Any) -> Any:
    """A `free` option does not change what happens in a hand, so it may differ when a run is resumed."""
    return Field(default, description=text, json_schema_extra={"group": group, "free": free}, **limits)


def split_names(names: Any) -> tuple[Any, ...]:
    """
    >>> split_names(" dqn, dmc,, ")
    ('dqn', 'dmc')
    """
    if isinstance(names, str):
        return tuple(filter(None, map(str.strip, names.split(","))))
    return tuple(names) if isinstance(names, list | tuple) else () if names is None else (names,)


class PlayOptions(Plain):
    agent: Any = option(
        "Table",
        None,
        "A style (vanilla, radical, cot, react, self-check, belief) "
        "or random, rule, dqn, dmc, optimal, playbook, human.",
    )
    opponents: Any = option(
        "Table",
        None,
        "Agents with commas between them. NAME@SPEC gives one its own model, weights or policy.",
    )
    seats: int | None = option(
        "Table", None, "Number of players; the opponents repeat to fill the seats.", ge=1, le=100
    )
    hands: int = option(
        "Table", 100, "Hands to play, rounded up to whole deals.", free=True, ge=1, le=MOST_HANDS
    )
    seed: int = option("Table", 0, "Runs with one seed meet the same deals.")
    rotation: Annotated[Literal["none", "seats", "paper"], Tidied] = option(
        "Table", "none", "Play each deal once (none), from every seat (seats), or K x K times (paper)."
    )
    rules: Path | None = option("Table", None, "A text file to use as the game's rules.")
    adjust: bool = option("Table", True, "Also give Hold'em payoffs with the luck taken out.")

    policy: Any = option("Agent", None, "A policy.json to play by, or to learn on from.")
    self_model: str | None = option("Agent", None, "A text on how the agent plays.", max_length=100_000)
    belief: bool = option("Agent", False, "State a self-belief and a world-belief before acting.")
    analogy: bool = option("Agent", False, "Read the most similar finished hand before acting.")
    analogy_bank: Path | None = option("Agent", None, "Your own example hands; implies --analogy.")
    summarize: bool = option("Agent", False, "Sum up each hand, and read the summaries in later ones.")
    reflect: bool = option("Agent", False, "Rewrite the guideline after each lost hand, on training deals.")
    hints: bool = option("Agent", False, "Show supporting context: bust chance, hand strength, pot odds.")

    model: Any = option(
        "Model", None, "hf:NAME_OR_FOLDER or openai:NAME. The default is a small local model."
    )
    reflector: Any = option("Model", None, "The model that reflects and sums up; the player's by default.")
    ranker: Any = option("Model", None, "The model that picks ERL heuristics; the player's by default.")
    temperature: float | None = option(
        "Model", None, "Unset, local models are greedy and servers choose.", ge=0, le=2
    )
    top_p: float | None = option("Model", None, "Nucleus sampling.", gt=0, le=1)
    max_tokens: int | None = option("Model", None, "Longest served reply; longest line of a local one.", ge=1)
    context_tokens: int = option("Model", 8192, "The context that prompts are cut to fit.", ge=1024)
    extra_body: Any = option("Model", None, "A JSON object of more fields for each served request.")
    dtype: Annotated[Literal["float32", "bfloat16", "float16"] | None, Tidied] = option(
        "Model", None, "float32, bfloat16 or float16; chosen for the hardware by default."
    )
    device: Annotated[str | None, Tidied] = option(
        "Model", None, "cpu, cuda, cuda:1 or mps; the best there is by default.", free=True
    )
    batch_tokens: int | None = option(
        "Model", None, "Most tokens that a local model holds at once.", free=True, ge=256
    )
    base_url: str | None = option(
        "Model", None, "A server for openai: models; or set OPENAI_BASE_URL.", free=True
    )
    timeout: float = option("Model", 300, "Seconds to wait for a served reply.", free=True, gt=0)
    retries: int = option("Model", 5, "Times to repeat a failed request.", free=True, ge=0, le=100)

    concurrency: int = option(
        "Limits", 128, "Hands, and served requests, in flight.", free=True, ge=1, le=10_000
    )
    rpm: float | None = option("Limits", None, "Most requests a minute to a served model.", free=True, gt=0)
    max_calls: int | None = option(
        "Limits", None, "Most model calls for the whole run, across reruns.", free=True, ge=0
    )
    max_cost: float | None = option(
        "Limits", None, "Send no more calls once this much is spent.", free=True, ge=0
    )
    input_price: float | None = option("Limits", None, "Price of a million prompt tokens.", free=True, ge=0)
    output_price: float | None = option("Limits", None, "Price of a million reply tokens.", free=True, ge=0)
    workers: int | None = option(
        "Limits", None, "Start a local Dask cluster of this many processes.", free=True, ge=1, le=1024
    )
    scheduler: str | None = option("Limits", None, "Join the Dask cluster at this address.", free=True)

    out: Path | None = option(
        "Output", None, "The run folder; by default under save/, named after the settings.", free=True
    )
    report: bool = option("Output", True, "Write report.html.", free=True)
    watch: bool = option("Output", False, "Print each hand, with the agent's reasoning.", free=True)

    @classmethod
    def of(cls, **given: Any) -> Self:
        if extra := next((name for name in given if name not in cls.model_fields), None):
            raise unknown("option", extra, cls.model_fields)
        try:
            return cls(**given)
        except ValidationError as error:
            raise InputError(f"Bad option {explain(error)}.") from None

    def fixed(self) -> dict[str, Any]:
        """The options that may not change within a run."""
        fields: dict[str, Any] = type(self).model_fields
        return {name: value for name, value in self if not fields[name].json_schema_extra["free"]}

    @field_validator("extra_body")
    @classmethod
    def _json_object(cls, body: Any) -> str | None:
        if body is None:
            return None
        fields = json.loads(body) if isinstance(body, str) else body
        if not isinstance(fields, dict):
            raise ValueError('it must be a JSON object, such as {"reasoning_effort": "low"}')
        return json.dumps(fields, sort_keys=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_cost is not None and (self.input_price is None or self.output_price is None):
            raise ValueError("--max-cost needs --input-price and --output-price")
        if self.workers and self.scheduler:
            raise ValueError("--workers starts a cluster and --scheduler joins one; give only one")
        return self


class LearnOptions(PlayOptions):
    method: Any = option("Learning", "grounded", "agent-pro, reflexion, erl or grounded.")
    learn_calls: int | None = option(
        "Learning", None, "Most model calls for learning; the test then goes ahead.", free=True, ge=0
    )
    train_deals: int = option(
        "Learning", 32, "Deals the model plays for each node, trial, pool or round.", ge=1, le=100_000
    )
    before: bool = option("Learning", True, "Also test the agent as it was before learning.", free=True)
    reveal: bool = option(
        "Learning", False, "Show the reflector cards that the seat never saw, as the paper does."
    )

    candidates: int = option("Agent-Pro", 8, "Most candidates for each node.", ge=1)
    depth: int = option("Agent-Pro", 3, "The search ends at this depth.", ge=1, le=100)
    rewrites: int = option(
        "Agent-Pro", 3, "Most tries at a guideline that does better in the lost hand.", ge=1
    )
    dev_deals: int | None = option(
        "Agent-Pro", None, "Deals that judge a candidate: 200 with one seat, else 30.", ge=1, le=100_000
    )
    accept: Annotated[Literal["significant", "any"], Tidied] = option(
        "Agent-Pro",
        "significant",
        "A candidate must win by more than noise (significant), or at all (any, the paper's rule).",
    )
    evidence: bool = option(
        "Agent-Pro", False, "Show the reflector what each action was worth in simulation."
    )

    strategy: Annotated[ReflexionStrategy, Tidied] = option(
        "Reflexion",
        ReflexionStrategy.REFLEXION,
        "none, last-attempt, reflexion or last-attempt-and-reflexion.",
    )
    trials: int = option("Reflexion", 3, "Most attempts at each deal.", ge=1)
    window: int = option("Reflexion", 3, "Reflections kept in memory.", ge=1)

    k: int = option("ERL", 20, "Heuristics picked for each hand.", ge=1)
    selection: Annotated[Literal["ranker", "embedding", "random"], Tidied] = option(
        "ERL", "ranker", "Pick by ranker, embedding or random."
    )
    pool: Annotated[Literal["all", "failures", "successes"], Tidied] = option(
        "ERL", "all", "Learn from all hands, failures or successes."
    )
    iterative: bool = option("ERL", False, "Training hands use the pool so far.")
    reward: bool = option("ERL", True, "Tell the reflector how the hand ended.")

    rounds: int = option("Grounded", 4, "Rounds of playing, measuring and revising.", ge=1)
    proposals: int = option("Grounded", 8, "Mistakes shown to the reflector each round.", ge=0)
    decisions: int = option(
        "Grounded",
        4000,
        "Simulated decisions that each round fits on; half as many test it.",
        ge=100,
        le=MOST_HANDS,
    )
    redeals: int = option("Grounded", 16, "Re-deals that value each decision.", ge=2, le=100_000)
    max_lessons: int = option("Grounded", 25, "Longest playbook.", ge=1)

    def dev_deals_at(self, seats: int) -> int:
        return self.dev_deals or (200 if seats == 1 else 30)
