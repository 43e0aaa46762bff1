"""A dry run: a job's calls, tokens and cost, estimated from sample hands that a stub model plays."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from agentpro.agents.adapters import Human
from agentpro.agents.llm import LLMAgent
from agentpro.api.run_folders import check_stored
from agentpro.core.agent import Bot
from agentpro.core.errors import StoreError
from agentpro.core.metering import metering
from agentpro.core.model import USUAL_CONTEXT, Model, Reply, Request, traits_of
from agentpro.core.sync import wait
from agentpro.experiments.job import Job, LearningConfig
from agentpro.games.bots import RandomBot
from agentpro.learners.learner import Method, Workload
from agentpro.learners.online import Review
from agentpro.matches.table import MatchTable
from agentpro.report.tables.model import Grid
from agentpro.report.tables.writers import as_markdown
from agentpro.storage.store import reading

Pick = Callable[[Sequence[str], int], str]
"""Given the choices and a seed: the one to take."""

_HANDS = 30
_ENOUGH_CALLS = 300
_FAVOURITES = 4
_MARGIN = 1.25  # For the luck of the sample, and for replies that must be asked for again.
_UNFORMED_REPLY_TOKENS = 512
_REFLECTION_TOKENS = 1000
_TYPICAL_REFLECTION_PROMPT = 1000
_TYPICAL_REFLECTION_TOKENS = 300
_TYPICAL_FIELD_TOKENS = 80

_TITLES = {"calls": "Calls", "prompt_tokens": "Prompt tokens", "reply_tokens": "Reply tokens", "cost": "Cost"}


@dataclass(frozen=True)
class Plan:
    """The answer to a dry run, which prints as Markdown.

    Attributes:
        rows: For each run, its folder as `run`, and the `calls`, `prompt_tokens`, `reply_tokens` and `cost`
            that it is expected to take. Each is a dict of `likely`, `low` and `high`, or None if unknown.
        total: The same for all the runs together.
        stored_calls: How many of those calls are stored already, and will not be paid for again.
    """

    rows: list[dict[str, Any]]
    total: dict[str, Any]
    stored_calls: int

    def grid(self) -> Grid:
        shown = self.rows + [{"run": "Total", **self.total}] * (len(self.rows) > 1)
        rows = [[row["run"], *(_span(row[name], name) for name in _TITLES)] for row in shown]
        notes = [
            "A dry run: no call was made. Each figure is a likely one, and then a low and a high estimate. "
            f"Likely is for a model that never folds, {_TYPICAL_FIELD_TOKENS} tokens for a thought, "
            f"{_TYPICAL_REFLECTION_TOKENS} for a reflection, and half of any search or retries.",
            "The high estimate is no bound: hidden reasoning adds to it, and so does a context above "
            f"{USUAL_CONTEXT:,} tokens that only the server knows of. --max-calls and --max-cost are bounds.",
        ]
        if self.stored_calls:
            notes.append(f"{self.stored_calls:,} of these calls are stored already.")
        if self.total["calls"]["high"] is None:
            notes.append("A learner of your own has no high estimate until you give --learn-calls.")
        if self.total["cost"]["low"] is None:
            notes.append("For the cost, give --input-price and --output-price.")
        return Grid(["Run", *_TITLES.values()], rows, notes)

    def __str__(self) -> str:
        return as_markdown(self.grid())


def plan(jobs: Mapping[str, Job]) -> Plan:
    """The plan for jobs that share one budget, each under the name that it is shown by."""
    for job in jobs.values():
        check_stored(job)
    limit = next(iter(jobs.values())).budget.calls
    ranges = {name: _total(map(_estimate, job.repeats()), limit) for name, job in jobs.items()}
    unbounded = {name: limit is None and _is_unbounded(job) for name, job in jobs.items()}
    folders = (repeat.folder for job in jobs.values() for repeat in job.repeats())
    return Plan(
        rows=[{"run": name, **_ends(ranges[name], unbounded[name])} for name in jobs],
        total=_ends(_total(ranges.values(), limit), any(unbounded.values())),
        stored_calls=sum(map(_stored_calls, folders)),
    )


class _Writer(NamedTuple):
    """A stand-in's tokens: at most for a free-text field, extra for each line, and for a chat template."""

    field_tokens: float
    extra_tokens: int
    chars_per_token: int
    prompt_overhead: int


_TERSE = _Writer(1, 0, 5, 0)
_TYPICAL = _Writer(_TYPICAL_FIELD_TOKENS, 3, 4, 16)
_WORDY = _Writer(math.inf, 8, 3, 64)


@dataclass(frozen=True)
class Load:
    """Model calls, with their tokens and their cost. The cost is NaN if a price is unknown."""

    calls: float = 0
    prompt_tokens: float = 0
    reply_tokens: float = 0
    cost: float = 0

    def __add__(self, other: Self) -> "Load":
        return Load(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, factor: float) -> "Load":
        return Load(*(part and factor and part * factor for part in astuple(self)))

    def within(self, calls: int | None) -> "Load":
        """As much of it as a limit on calls allows."""
        return self if calls is None or self.calls <= calls else self * (calls / self.calls)


def _total(ranges: Iterable[Sequence[Load]], limit: int | None) -> list[Load]:
    """The sum of each of the estimates, within the limit on calls."""
    return [sum(loads, Load()).within(limit) for loads in zip(*ranges, strict=True)]


def _estimate(job: Job) -> list[Load]:
    """The likely, low and high estimates for a job with one seed, as if none of it were stored yet."""
    low, high = _low(job), _high(job)
    typical = wait(_StandIn(job, _TYPICAL, _staying_in).play())
    reflection = _load(job, job.reflector, 1, _TYPICAL_REFLECTION_PROMPT, _TYPICAL_REFLECTION_TOKENS)
    learner = job.learning and job.learning.learner
    search = 0.5 if isinstance(learner, Method) and learner.skips_work else 1
    likely = _extreme(max, [_whole_run(job, typical.scaled_to, reflection, search=search), low])
    if not _is_unbounded(job):
        likely = _extreme(min, [likely, high])
    return [load.within(job.budget.calls) for load in (likely, low, high)]


def _is_unbounded(job: Job) -> bool:
    """Whether it has a user's learner that neither says what it does nor has a budget."""
    return bool(job.learning and job.learning.options.learn_calls is None and not _learners_work(job))


def _low(job: Job) -> Load:
    """The cheapest style of play, stopped at the first look. If nothing is learned, all tests are one."""
    table, samples = job.table, _samples(job, _TERSE)
    first_look = next(job.stopping.looks(len(table.games(job.hands)) // table.games_per_deal))
    per_hand = _extreme(min, (sample.separate * (1 / sample.hands) for sample in samples))
    test = per_hand * (first_look * table.games_per_deal) + _extreme(min, (one.shared for one in samples))
    if job.learning and (work := _learners_work(job)):
        hands = min(job.learning.train_deals, work.hands)
        test += (per_hand * (hands / _MARGIN)).within(job.learning.options.learn_calls)
    return test * (1 / _MARGIN)


def _high(job: Job) -> Load:
    """The dearest style of play, with the longest policy, and every reflection asked for twice."""
    per_hand = _extreme(max, (sample.everything * (1 / sample.hands) for sample in _samples(job, _WORDY)))
    if job.learning or job.spec.agent.review:
        model = job.agent.model if isinstance(job.agent, LLMAgent) else job.reflector
        per_hand += _load(job, model, 0, job.part_chars(model) / _WORDY.chars_per_token, 0) * per_hand.calls
    chars = len(job.game.rules) + 2 * job.part_chars(job.reflector)
    reflection = _load(job, job.reflector, 1, chars / _WORDY.chars_per_token, _REFLECTION_TOKENS)
    return _whole_run(job, lambda hands: per_hand * (hands * _MARGIN), reflection * 2, search=1)


def _whole_run(job: Job, playing: Callable[[int], Load], reflection: Load, *, search: float) -> Load:
    """The load of the job's learning and tests, if a learner makes the share `search` of its longest search.

    `playing` gives the load of a number of hands by one policy, and `reflection` is that of one reflection.
    """
    hands, work = len(job.table.games(job.hands)), _learners_work(job)
    test = playing(hands)
    if isinstance(job.table, MatchTable):
        match = job.table.rules
        notes = hands // match.notes_every if match.notes_every else 0
        test = test * (1 + match.control) + reflection * notes
    if job.spec.agent.review and work:
        return playing(1) * hands + reflection * work.reflections
    if not (config := job.learning):
        return test
    options, tables = config.options, 1 + len(config.test_opponents)
    taught_tests = tables + len(options.curve or ())
    tests = test * (taught_tests + tables * options.before + options.ceiling)
    if not work:  # A user's learner may spend all that it is allowed.
        return tests + reflection * (options.learn_calls or 0)
    learning = playing(config.train_deals) * (work.hands / config.train_deals) + reflection * work.reflections
    learning = _within_budget(learning, work, config) or learning * search
    return tests + reflection * (work.rankings * taught_tests) + learning


def _within_budget(learning: Load, work: "_Work", config: LearningConfig) -> Load | None:
    """The load of a method that repeats its steps until its budget is spent. None if it has no budget."""
    repeats = []
    if config.options.learn_hands and work.hands:
        repeats.append(config.options.learn_hands / work.hands)
    if config.options.learn_calls is not None and learning.calls:
        repeats.append(config.options.learn_calls / learning.calls)
    if config.evidence == "nothing" and not work.hands:  # A placebo writes once.
        repeats.append(1)
    return learning * min(repeats) if repeats else None


class _Work(NamedTuple):
    """A learner's longest search. `rankings` are the calls that its policy adds to a test, as ERL's does."""

    hands: float
    reflections: float
    rankings: float


def _learners_work(job: Job) -> _Work | None:
    """The work of the job's learner, or of its reviews. None if a user's learner does not say."""
    config, hands = job.learning, len(job.table.games(job.hands))
    learner, deals = (config.learner, config.train_deals) if config else (job.spec.agent.review, hands)
    if not isinstance(learner, Method | Review):
        return None
    work = Workload(0, deals, 0, job.game.seats, all(isinstance(one, Bot) for one in job.table.opponents))
    reflections = learner.expected_calls(work)
    played = learner.expected_calls(work._replace(calls_per_hand=1)) - reflections
    rankings = learner.expected_calls(work._replace(test_hands=hands)) - reflections
    return _Work(played, reflections, rankings)


def _load(job: Job, model: Model | None, calls: int, prompt_tokens: float, reply_tokens: float) -> Load:
    prices = model and job.budget.prices.of(model.name)
    cost = prices.cost(round(prompt_tokens), round(reply_tokens)) if prices else math.nan
    return Load(calls, prompt_tokens, reply_tokens, cost)


def _extreme(pick: Callable[[Sequence[float]], float], loads: Iterable[Load]) -> Load:
    return Load(*map(pick, zip(*map(astuple, loads), strict=True)))


@dataclass
class _StandIn:
    """A stub for every model, which takes the choice that `pick` gives and counts what it is asked.

    `shared` has the distinct calls to greedy models, which are paid for once, and `separate` the rest.
    """

    job: Job
    writer: _Writer
    pick: Pick
    hands: int = 0
    everything: Load = field(default_factory=Load)
    separate: Load = field(default_factory=Load)
    shared: Load = field(default_factory=Load)
    picked: Counter[str] = field(default_factory=Counter)
    _asked: set[tuple[str, str]] = field(default_factory=set)
    _distinct: list[int] = field(default_factory=list)

    async def play(self) -> Self:
        """Play the sample hands. A random bot stands in for any human."""
        players = self.job.agent, *self.job.table.opponents
        agent, *others = (RandomBot() if isinstance(one, Human) else one for one in players)
        table = self.job.table.changed(agent=agent, opponents=tuple(others), scorers=())
        numbers = range(min(_HANDS, max(self.job.hands, table.games_in_a_row)))
        with metering(self._answer):
            async with aclosing(table.play_in_turn(numbers)) as hands:
                async for _ in hands:
                    self.hands += 1
                    self._distinct.append(len(self._asked))
                    if self.everything.calls >= _ENOUGH_CALLS:
                        break
        return self

    def scaled_to(self, hands: int) -> Load:
        """The load of that many hands. Distinct prompts grow as a power of the hands, by Heaps' law."""
        ratio, at_half = hands / self.hands, self._distinct[(self.hands - 1) // 2]
        power = min(1, math.log2(len(self._asked) / at_half)) if at_half and self.hands > 1 else 1
        return self.separate * ratio + self.shared * ratio**power

    async def _answer(self, model: Model, request: Request) -> Reply:
        writer, lines = self.writer, []
        reply_tokens = 0 if request.form else min(writer.field_tokens, _UNFORMED_REPLY_TOKENS)
        for part in request.form:
            words = 1 if part.choices else int(min(writer.field_tokens, part.max_tokens))
            value = self.pick(part.choices, request.seed) if part.choices else " ".join(["1,"] * words)
            self.picked.update([value] * bool(part.choices))
            lines.append(f"{part.label}: {value}")
            reply_tokens += words + writer.extra_tokens
        prompt_tokens = len(request.prompt) / writer.chars_per_token + writer.prompt_overhead
        load = _load(self.job, model, 1, prompt_tokens, reply_tokens)
        self.everything += load
        if not traits_of(model).greedy or request.varied:
            self.separate += load
        elif (model.name, request.prompt) not in self._asked:
            self._asked.add((model.name, request.prompt))
            self.shared += load
        return Reply("\n".join(lines))


def _samples(job: Job, writer: _Writer) -> list[_StandIn]:
    """Hands played at random, and then with a liking for each of the commonest actions in turn."""

    def liking(favourite: str) -> Pick:
        return lambda choices, _: favourite if favourite in choices else choices[0]

    at_random = wait(_StandIn(job, writer, _at_random).play())
    favourites = [action for action, _ in at_random.picked.most_common(_FAVOURITES)]
    return [at_random, *(wait(_StandIn(job, writer, liking(action)).play()) for action in favourites)]


def _at_random(choices: Sequence[str], seed: int) -> str:
    return choices[seed % len(choices)]


def _staying_in(choices: Sequence[str], seed: int) -> str:
    """Language models seldom fold, so their hands are far longer than those of random play."""
    return _at_random([choice for choice in choices if choice != "fold"] or choices, seed)


def _stored_calls(folder: Path) -> int:
    with suppress(StoreError), reading(folder) as store:
        return len(store.calls.keys())
    return 0


def _ends(estimates: Sequence[Load], unbounded: bool) -> dict[str, Any]:
    def end(load: Load, name: str, rounded: Callable[[float], int]) -> float | None:
        value = getattr(load, name)
        if math.isnan(value):
            return None
        return value if name == "cost" else rounded(round(value, 6))

    likely, low, high = estimates
    return {
        name: {
            "likely": end(likely, name, round),
            "low": end(low, name, math.floor),
            "high": None if unbounded else end(high, name, math.ceil),
        }
        for name in _TITLES
    }


def _span(ends: Mapping[str, float | None], name: str) -> str:
    style = ",.4f" if name == "cost" else ","
    likely, low, high = (None if end is None else format(end, style) for end in ends.values())
    if low is None:
        return "unknown"
    if high is None:
        return f"{low} or more"
    return low if low == high else f"{likely} ({low} to {high})"
