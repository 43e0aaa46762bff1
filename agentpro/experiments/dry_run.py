"""What a job will spend, found by playing some of its hands with stand-ins for its models."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import astuple, dataclass, field
from typing import NamedTuple, Self

from agentpro.agents.conversation import max_part_chars
from agentpro.agents.human import Human
from agentpro.agents.llm import LLMAgent
from agentpro.core.match import MatchRules
from agentpro.core.metering import metering
from agentpro.core.model import Model, Reply, Request, context_of, traits_of
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.experiments.job import Job, LearningConfig
from agentpro.games.bots import RandomBot
from agentpro.learners.learner import Workload

Pick = Callable[[Sequence[str], int], str]
"""Given the choices and a seed: the one to take."""

_HANDS = 30
_ENOUGH_CALLS = 300
_FAVOURITES = 4
_MARGIN = 1.25  # For the luck of the sample, and for replies that must be asked for again.
_UNFORMED_REPLY_TOKENS = 512
_REFLECTION_TOKENS = 1000
_TYPICAL_REFLECTION_PROMPT = 1000
TYPICAL_REFLECTION_TOKENS = 300
TYPICAL_FIELD_TOKENS = 80


class _Writer(NamedTuple):
    """How a stand-in writes.

    Attributes:
        field_tokens: The most that it writes for each free-text field, such as a thought.
        extra_tokens: What it adds to each line, for its label and for stray words.
        prompt_overhead: The tokens of a chat template.
    """

    field_tokens: float
    extra_tokens: int
    chars_per_token: int
    prompt_overhead: int


_TERSE = _Writer(1, 0, 5, 0)
_TYPICAL = _Writer(TYPICAL_FIELD_TOKENS, 3, 4, 16)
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


class Range(NamedTuple):
    """The likely spending, and low and high estimates. `unbounded` if a user's learner has no high one."""

    likely: Load
    low: Load
    high: Load
    unbounded: bool = False

    def within(self, calls: int | None) -> "Range":
        likely, low, high = (load.within(calls) for load in self[:3])
        return Range(likely, low, high, self.unbounded and calls is None)


def total(ranges: Iterable[Range]) -> Range:
    likely, lows, highs, unbounded = zip(Range(Load(), Load(), Load()), *ranges, strict=True)
    return Range(sum(likely, Load()), sum(lows, Load()), sum(highs, Load()), any(unbounded))


def dry_run(job: Job) -> Range:
    """What a job with one seed would spend, as if none of it were stored yet. No model is called."""
    hands = len(job.table.games(job.hands))
    terse, wordy = _samples(job, _TERSE), _samples(job, _WORDY)
    first_look = next(job.stopping.looks(hands // job.table.games_per_deal)) * job.table.games_per_deal
    least = _extreme(min, (sample.separate * (first_look / sample.hands) + sample.shared for sample in terse))
    most_per_hand = _extreme(max, (sample.everything * (1 / sample.hands) for sample in wordy))
    low, high, unbounded = least * (1 / _MARGIN), most_per_hand * (hands * _MARGIN), False
    taught_per_hand = most_per_hand + _policy_text(job) * most_per_hand.calls
    if job.match:
        high = _with_memory(job, job.match, high, hands)
    if job.review:
        high = _learning(job, job.review, hands, taught_per_hand) or high
    if job.learning:
        fewest_per_hand = _extreme(min, (sample.separate * (1 / sample.hands) for sample in terse))
        low, high, unbounded = _with_learning(job, job.learning, low, high, fewest_per_hand, taught_per_hand)
    likely = _extreme(max, [_likely(job, hands), low])
    return Range(likely if unbounded else _extreme(min, [likely, high]), low, high, unbounded).within(
        job.budget.calls
    )


def _likely(job: Job, hands: int) -> Load:
    """The spending if nobody folds, replies have a typical length, and a learner's search ends halfway."""
    sample = _play_sample(job, _TYPICAL, _staying_in)
    reflection = _load(job, job.reflector, 1, _TYPICAL_REFLECTION_PROMPT, TYPICAL_REFLECTION_TOKENS)
    test = sample.scaled_to(hands) * (1 + bool(job.match and job.match.control))
    if job.review:
        return (sample.everything * (1 / sample.hands) + reflection) * hands
    if not (config := job.learning):
        return test
    tests = test * ((1 + config.test_before) * (1 + bool(config.test_opponents)) + len(config.curve))
    if not (work := _learners_work(job, config.learner, config.train_deals)):
        return tests + reflection * (config.max_calls or 0)
    per_hand = sample.scaled_to(config.train_deals) * (1 / config.train_deals)
    return tests + ((per_hand * work.hands + reflection * work.reflections) * 0.5).within(config.max_calls)


def _with_memory(job: Job, match: MatchRules, playing: Load, hands: int) -> Load:
    """The most that matches take: their hands, those of the control, and notes that a short sample misses."""
    notes = hands // match.notes_every if match.notes_every else 0
    return playing * (1 + match.control) + _reflection(job) * notes


def _with_learning(
    job: Job,
    config: LearningConfig,
    test_low: Load,
    test_high: Load,
    fewest_per_hand: Load,
    most_per_hand: Load,
) -> tuple[Load, Load, bool]:
    """The low and high estimates with learning, and whether the learner may spend without limit.

    If learning changes nothing, every test shares the calls of the first, so the low one has only one.
    """
    hands = len(job.table.games(job.hands))
    tables = 1 + bool(config.test_opponents)
    untaught_tests = tables if config.test_before else bool(config.curve and not config.is_later_seed)
    taught_tests = tables + len(config.curve)
    tests = test_high * untaught_tests + most_per_hand * (hands * _MARGIN * taught_tests)

    most = _learning(job, config.learner, config.train_deals, most_per_hand)
    if most is None:  # A user's learner, which may spend anything that it is allowed.
        return test_low, tests + _reflection(job) * (config.max_calls or 0), config.max_calls is None
    least = fewest_per_hand * (config.train_deals / _MARGIN**2)
    ranking = _ranking_calls(config, job, hands) * taught_tests
    tests += _reflection(job) * ranking
    return test_low + least.within(config.max_calls), tests + most.within(config.max_calls), False


class _Work(NamedTuple):
    hands: float
    reflections: float


def _learners_work(job: Job, learner: object, train_deals: int) -> _Work | None:
    """The most hands and reflections that a learner expects to need, if it can say."""
    if not (expected_calls := getattr(learner, "expected_calls", None)):
        return None
    reflections = expected_calls(Workload(0, train_deals, 0, job.game.seats))
    return _Work(expected_calls(Workload(1, train_deals, 0, job.game.seats)) - reflections, reflections)


def _learning(job: Job, learner: object, train_deals: int, per_hand: Load) -> Load | None:
    """The most that a learner is expected to spend, if it can say."""
    if not (work := _learners_work(job, learner, train_deals)):
        return None
    asked_twice = 2 if job.prompts.entries["reply.ask_for_missing"] else 1
    return per_hand * (work.hands * _MARGIN) + _reflection(job) * (work.reflections * asked_twice)


def _ranking_calls(config: LearningConfig, job: Job, hands: int) -> float:
    """The calls that a learned policy adds to its own test, as ERL's ranker does."""
    expected_calls = config.learner.expected_calls  # type: ignore[attr-defined]
    work = Workload(0, config.train_deals, hands, job.game.seats)
    return float(expected_calls(work) - expected_calls(work._replace(test_hands=0)))


def _policy_text(job: Job) -> Load:
    """What the longest policy adds to a prompt."""
    model = job.agent.model if isinstance(job.agent, LLMAgent) else job.reflector
    return _load(job, model, 0, _part_chars(job, model) / _WORDY.chars_per_token, 0)


def _reflection(job: Job) -> Load:
    chars = len(job.game.rules) + 2 * _part_chars(job, job.reflector)
    return _load(job, job.reflector, 1, chars / _WORDY.chars_per_token, _REFLECTION_TOKENS)


def _part_chars(job: Job, model: Model | None) -> int:
    return max_part_chars(context_of(model, job.context_tokens) if model else job.context_tokens)


def _load(job: Job, model: Model | None, calls: int, prompt_tokens: float, reply_tokens: float) -> Load:
    prices = model and job.budget.prices.of(model.name)
    cost = prices.cost(round(prompt_tokens), round(reply_tokens)) if prices else math.nan
    return Load(calls, prompt_tokens, reply_tokens, cost)


def _extreme(pick: Callable[[Sequence[float]], float], loads: Iterable[Load]) -> Load:
    return Load(*map(pick, zip(*map(astuple, loads), strict=True)))


@dataclass
class _StandIn:
    """Answers for every model, taking the choice that `pick` gives, and counts what it is asked.

    Attributes:
        separate: The calls that are paid for every time.
        shared: The distinct calls to greedy models, which are paid for once.
    """

    job: Job
    pick: Pick
    writer: _Writer
    hands: int = 0
    everything: Load = field(default_factory=Load)
    separate: Load = field(default_factory=Load)
    shared: Load = field(default_factory=Load)
    picked: Counter[str] = field(default_factory=Counter)
    _asked: set[tuple[str, str]] = field(default_factory=set)
    _distinct: list[int] = field(default_factory=list)

    async def play(self, table: Table) -> None:
        numbers = range(min(_HANDS, max(self.job.hands, table.games_in_a_row)))
        with metering(self._answer):
            async with aclosing(table.play_in_turn(numbers)) as hands:
                async for _ in hands:
                    self.hands += 1
                    self._distinct.append(len(self._asked))
                    if self.everything.calls >= _ENOUGH_CALLS:
                        break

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

    at_random = _play_sample(job, writer, _at_random)
    favourites = [action for action, _ in at_random.picked.most_common(_FAVOURITES)]
    return [at_random, *(_play_sample(job, writer, liking(action)) for action in favourites)]


def _at_random(choices: Sequence[str], seed: int) -> str:
    return choices[seed % len(choices)]


def _staying_in(choices: Sequence[str], seed: int) -> str:
    """Language models seldom fold, so their hands are far longer than those of random play."""
    return _at_random([choice for choice in choices if choice != "fold"] or choices, seed)


def _play_sample(job: Job, writer: _Writer, pick: Pick) -> _StandIn:
    agent, *opponents = (
        RandomBot() if isinstance(one, Human) else one for one in (job.agent, *job.opponents)
    )
    stand_in = _StandIn(job, pick, writer)
    wait(stand_in.play(job.table.changed(agent=agent, opponents=tuple(opponents), scorers=())))
    return stand_in
