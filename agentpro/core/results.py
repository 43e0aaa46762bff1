"""The shapes of a run's summary and of a comparison, as they are stored and returned."""

from typing import Any, Literal, NotRequired, TypedDict, cast

from agentpro.core.policy import Estimate

USUAL_SCORES = ("payoff", "adjusted_payoff", "win_rate", "regret")
PRECISE_FIRST = ("regret", "adjusted_payoff", "payoff")
"""The measures of what an agent wins, from the one with the least luck in it."""

COSTS = ("regret", "forecast_error", "belief_loss", "action_loss")
"""The scores that are never negative, and mostly zero."""

RunState = Literal["not started", "partial", "finished"]
CurveUnit = Literal["calls", "hands"]


class Interval(TypedDict):
    """A mean and its interval. The ends are None with too few deals, and equal if the mean is exact."""

    mean: float
    low: float | None
    high: float | None


class Mistake(TypedDict):
    """A wrong action in one situation: what it costs, how often it was taken, and the first such hand."""

    situation: str
    action: str
    cost: float
    hand: str
    times: int


class Comparison(TypedDict):
    """How much better one agent did than another. `problem` says why no verdict can be given.

    A `sequential` interval holds however often the runs were compared as they grew.
    """

    first: str
    second: str
    metric: str
    paired: bool
    deals: int
    level: float
    difference: Interval
    verdict: Literal["better", "worse", "cannot tell yet"]
    more_hands: int | None
    problem: NotRequired[str]
    sequential: NotRequired[bool]


class Winnings(TypedDict):
    """What the agent has won in a match by the end of its hand number `hand`, counted from 1."""

    hand: int
    total: Interval


class CalibrationBin(TypedDict):
    """Forecasts of about one size: how many, their mean, and the mean of their true chances."""

    forecasts: int
    stated: float
    truth: Interval


class ForecastResults(TypedDict):
    """How one question was answered.

    Attributes:
        graded: The forecasts that could be read, and whose truth is known. The figures are of these.
        informed: Those of them whose truth used a bot's strategy.
        means: The mean chance: as `stated`, by the `truth`, and by the `cards_only`.
        errors: The mean squared distance from the truth of the `stated` chances, of the `base_rate`,
            and of the `cards_only` chances.
    """

    asked: int
    unreadable: int
    graded: int
    informed: int
    means: dict[str, float]
    errors: dict[str, Interval]
    calibration: list[CalibrationBin]


class Results(TypedDict):
    """What a series of hands came to.

    Attributes:
        hands: The games played.
        deals: The independent observations among them: distinct deals, or whole matches.
        payoff: None if no hand was finished, as is `win_rate`.
        adjusted_payoff: In Limit Hold'em, the payoff with the luck taken out.
        stake: How far a rare hand moves the mean of its deal or match. Intervals allow for such hands.
        regret: In a solved game, the payoff given up against the best play.
        exact_regret: Present where `regret` is not sampled from the hands, but comes from the game's tree.
        mistakes: The five costliest.
        scores: Those of other scorers, by name.
        lower_is_better: The names of those of which less is better.
        forecasts: With `--forecast`, how each question was answered.
        winnings: In matches, the mean total after each hand, with the luck taken out in Hold'em.
        actions: How often the agent took each. Forced moves are in none of the counts.
        fallbacks: The moves that stood in for an answer that could not be read.
        missing_fields: The moves whose reply lacked a belief or thought that was asked for.
        lessons_shown: How often a grounded lesson applied, and `lessons_followed` how often it was obeyed.
        selections: How ERL's heuristics were picked.
        warnings: What a reader must know.
    """

    hands: int
    deals: int
    payoff: Interval | None
    win_rate: Interval | None
    adjusted_payoff: NotRequired[Interval]
    stake: NotRequired[float]
    regret: NotRequired[Interval]
    exact_regret: NotRequired[float]
    mistakes: NotRequired[list[Mistake]]
    scores: NotRequired[dict[str, Interval]]
    lower_is_better: NotRequired[list[str]]
    forecasts: NotRequired[dict[str, ForecastResults]]
    winnings: NotRequired[list[Winnings]]
    opponent_payoffs: list[Interval]
    actions: dict[str, int]
    fallbacks: int
    opponent_fallbacks: int
    missing_fields: NotRequired[int]
    lessons_shown: int
    lessons_followed: int
    selections: dict[str, int]
    warnings: list[str]


class Transfer(TypedDict):
    """A test against a table of opponents that learning never met."""

    opponents: list[str]
    after: Results
    before: NotRequired[Results]
    comparison: NotRequired[Comparison]


class Control(TypedDict):
    """The test of some rules, played with no model. `comparison` sets the taught agent against them."""

    phase: str
    results: Results
    comparison: NotRequired[Comparison]


class CurvePoint(TypedDict):
    """The test of the policy that was ready within a budget of `calls`, or of `hands`."""

    calls: NotRequired[int]
    hands: NotRequired[int]
    phase: str
    results: Results


class StepCounts(TypedDict):
    """A learner's steps, graded by a solver: the hands it reflected on, and the policies it tried."""

    hands: int
    mistaken: int
    proposed: int
    better: int
    better_kept: int
    worse_kept: int
    last_ungraded: bool


class Learning(TypedDict):
    """What learning took, and the controls that its result is set against.

    Attributes:
        calls: The model calls that it used, `hands` the hands, and `rollouts` the simulated hands.
        evidence: What the method was shown: hands, a tally of its own hands, one of redeals, or nothing.
        stopped: Why a budget ended it early, if one did.
        simulator: How it used the game's simulator, if it did.
        unchanged: True if nothing was learned.
        cost: Of learning alone, summed over seeds.
        before: The test of the untaught agent, and `comparison` that of after with before.
        playbook: The test of its lessons, with no model.
        controls: `tally`, the tally's own rules from the same hands, and `first_playbook`, what the model
            wrote before it saw any hand.
        transfers: The test against each table of `--test-opponents`. `transfer` is the first.
        ceiling: With `--ceiling`, the test with advice that is known to be right.
        share_learned: 1 less the regret after over the regret before. None if there was nothing to learn.
    """

    method: str
    evidence: NotRequired[str]
    calls: int
    hands: NotRequired[int]
    rollouts: NotRequired[int]
    stopped: str | None
    reflections: int
    unusable_reflections: int
    lessons_by_author: dict[str, int]
    simulator: NotRequired[str]
    unchanged: NotRequired[bool]
    cost: NotRequired[float]
    before: NotRequired[Results]
    playbook: NotRequired[Results]
    ceiling: NotRequired[Results]
    share_learned: NotRequired[Interval | None]
    steps: NotRequired[StepCounts]
    comparison: NotRequired[Comparison]
    controls: NotRequired[dict[str, Control]]
    transfers: NotRequired[list[Transfer]]
    transfer: NotRequired[Transfer]
    curve: NotRequired[list[CurvePoint]]


class Match(TypedDict):
    """How a run's matches were played. `control` is the same matches without memory."""

    length: int
    memory: bool
    control: NotRequired[Results]
    comparison: NotRequired[Comparison]


class SeatResults(TypedDict):
    """The hands that the agent played in one seat. `comparison` sets them against those before learning."""

    seat: int
    hands: int
    scores: dict[str, Interval]
    comparison: NotRequired[Comparison]


class SeedState(TypedDict):
    """How far one learning seed got, and its test hands."""

    name: str
    state: RunState
    hands: int


class Summary(Results):
    """What summary.json holds, beside the keys of `Results`.

    Attributes:
        model_calls: Those sent by this invocation, and `total_calls` those of the whole run.
        cost: None unless every call has a price and a count of tokens.
        usage: Calls and tokens, by purpose.
        cost_per_hand: The cost of the calls behind the result's hands, for each hand.
        served_models: For each served model, the names that its server reported, with the calls under each.
        dropped_settings: For each model, the settings that were not the user's, and that its server refused.
        state: Whether the run is not started, partial or finished.
        stopped: Why the run ended early, if it did.
        seats: Where the agent plays several, each one apart.
        skipped: After `import`, the records that were left out.
        unseeded: True where a seed does not fix the game's hands. The run is then compared unpaired.
        repeats: After `--seeds`, the folder of each seed that is pooled. Counts are then totals, and
            `forecasts` is in each seed's own run. `seeds` also lists those that a budget cut short.
        versus: After `--versus`, the comparison with that run.
    """

    game: str
    agent: str
    model: str | None
    opponents: list[str]
    seed: int
    rotation: str
    phase: str
    unit: str
    model_calls: int
    total_calls: int
    tokens: dict[str, int]
    cost: float | None
    usage: dict[str, Any]
    cost_per_hand: NotRequired[float]
    served_models: NotRequired[dict[str, dict[str, int]]]
    dropped_settings: NotRequired[dict[str, list[str]]]
    state: RunState
    stopped: str | None
    learning: NotRequired[Learning]
    match: NotRequired[Match]
    seats: NotRequired[list[SeatResults]]
    reflections: NotRequired[int]
    unusable_reflections: NotRequired[int]
    skipped: NotRequired[int]
    unseeded: NotRequired[bool]
    repeats: NotRequired[list[str]]
    seeds: NotRequired[list[SeedState]]
    versus: NotRequired[Comparison]


def as_interval(estimate: Estimate) -> Interval:
    return Interval(mean=estimate.mean, low=estimate.low, high=estimate.high)


def all_scores(results: Results) -> dict[str, Interval | None]:
    """Every score of the results by name: the usual ones, then those of other scorers."""
    stored = cast(dict[str, Interval | None], results)
    return {**{name: stored[name] for name in USUAL_SCORES if name in stored}, **results.get("scores", {})}


def state_of(summary: Summary) -> RunState:
    """How far a run got. For a summary that does not say, it follows from the reason for stopping."""
    if "state" in summary:
        return summary["state"]
    if not summary["stopped"]:
        return "finished"
    return "partial" if summary["total_calls"] else "not started"


def best_metric(results: Results) -> str:
    """The most precise measure of payoff that the results have."""
    return next(metric for metric in PRECISE_FIRST if metric in results)


def lower_is_better(results: Results, score: str) -> bool:
    return score == "regret" or score in results.get("lower_is_better", ())


def budget_of(point: CurvePoint) -> int:
    """The calls or hands within which a point's policy was ready."""
    return point["hands"] if "hands" in point else point["calls"]


def transfer_prefix(number: int) -> str:
    """How the phases of a table of `--test-opponents` begin, counting from 1. `before` or `after` follows."""
    return "transfer-" if number == 1 else f"transfer-{number}-"


def transfers_of(learning: Learning) -> dict[str, Transfer]:
    """The tests against other opponents, by the prefix of their phases."""
    transfers = learning.get("transfers") or ([learning["transfer"]] if "transfer" in learning else [])
    return {transfer_prefix(number): transfer for number, transfer in enumerate(transfers, 1)}


def tests_of(summary: Summary) -> dict[str, Results]:
    """The results of every test of a learning run, by phase."""
    learning = summary["learning"]
    others: list[CurvePoint | Control] = [*learning.get("curve", ()), *learning.get("controls", {}).values()]
    tests: dict[str, Results | None] = {test["phase"]: test["results"] for test in others}
    for prefix, transfer in transfers_of(learning).items():
        tests |= {f"{prefix}before": transfer.get("before"), f"{prefix}after": transfer["after"]}
    tests["before"] = learning.get("before") or tests.get("before")
    tests |= {"after": summary, "playbook": learning.get("playbook"), "ceiling": learning.get("ceiling")}
    return {phase: results for phase, results in tests.items() if results}


def set_score(results: Results, name: str, interval: Interval) -> None:
    """Put a score where `all_scores` finds it."""
    if name in USUAL_SCORES:
        cast(dict[str, Interval], results)[name] = interval
    else:
        results.setdefault("scores", {})[name] = interval
