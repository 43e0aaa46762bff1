"""What a job will spend, found by playing some of its hands with stand-ins for its models."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, field
from typing import NamedTuple, Self

from agentpro.agents.conversation import max_part_chars
from agentpro.agents.human import Human
from agentpro.agents.llm import STYLES, LLMAgent
from agentpro.core.match import MatchRules
from agentpro.core.metering import made_metered, metering
from agentpro.core.model import Model, Reply, Request
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.experiments.examples import sample_hands
from agentpro.experiments.job import Course, Job
from agentpro.games.bots import RandomBot, find_bot
from agentpro.learners.learner import Workload

_HANDS = 30
_ENOUGH_CALLS = 300
_FAVOURITES = 4
_MARGIN = 1.25  # For the luck of the sample, and for replies that must be asked for again.
_CHARS_PER_TOKEN = (5, 3)  # At the low end and at the high end.
_UNFORMED_REPLY_TOKENS = 512
_REFLECTION_TOKENS = 1000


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
    """The least and the most that is expected. `unbounded` if a user's learner may spend more."""

    low: Load
    high: Load
    unbounded: bool = False

    def within(self, calls: int | None) -> "Range":
        return Range(self.low.within(calls), self.high.within(calls), self.unbounded and calls is None)


def total(ranges: Iterable[Range]) -> Range:
    lows, highs, unbounded = zip(Range(Load(), Load()), *ranges, strict=True)
    return Range(sum(lows, Load()), sum(highs, Load()), any(unbounded))


def expected_calls(job: Job) -> int:
    """One quick figure, from the turns that bots take. A user's agent counts as one call for each turn."""
    game = job.lineup.game
    hands = sample_hands(game, find_bot(game, "rule") or RandomBot(), 50)
    turns = sum(len(hand.decisions) for hand in hands) / len(hands) / game.seats
    speakers = [player for player in job.lineup.players if isinstance(player, LLMAgent)]
    per_turn = sum(1 + STYLES[speaker.name].checks + bool(speaker.examples) for speaker in speakers)
    if job.lineup.reflector and not isinstance(job.lineup.agent, LLMAgent):
        per_turn += 1
    calls = job.hands * turns * per_turn
    if match := job.lineup.match:
        calls *= 1 + match.control
    if course := job.course:
        work = Workload(turns * per_turn, course.train_deals, job.hands, game.seats)
        estimate = getattr(course.learner, "expected_calls", lambda _: course.max_calls or 0)
        learning = estimate(work)
        calls = calls * (1 + course.test_before) + min(learning, course.max_calls or learning)
    return round(calls)


def rehearse(job: Job) -> Range:
    """The range of a job's spending, as if none of it were stored yet. No model is called."""
    hands = len(job.table.games(job.hands))
    terse, wordy = _sample(job, wordy=False), _sample(job, wordy=True)
    first_look = next(job.stopping.looks(hands // job.table.games_per_deal)) * job.table.games_per_deal
    least = _extreme(min, (sample.separate * (first_look / sample.hands) + sample.shared for sample in terse))
    most_per_hand = _extreme(max, (sample.everything * (1 / sample.hands) for sample in wordy))
    low, high = least * (1 / _MARGIN), most_per_hand * (hands * _MARGIN)
    if job.lineup.match:
        high = _with_memory(job, job.lineup.match, high, hands)
    if not (job.course or job.review):
        return Range(low, high).within(job.budget.calls)

    taught_per_hand = most_per_hand + _policy_text(job) * most_per_hand.calls
    if job.review:
        return Range(low, _learning(job, job.review, hands, taught_per_hand) or high).within(job.budget.calls)
    assert job.course
    fewest_per_hand = _extreme(min, (sample.separate * (1 / sample.hands) for sample in terse))
    return _with_learning(job, job.course, Range(low, high), fewest_per_hand, taught_per_hand).within(
        job.budget.calls
    )


def _with_memory(job: Job, match: MatchRules, playing: Load, hands: int) -> Load:
    """The most that matches take: their hands, those of the control, and notes that a short sample misses."""
    notes = hands // match.notes_every if match.notes_every else 0
    return playing * (1 + match.control) + _reflection(job) * notes


def _with_learning(
    job: Job, course: Course, test: Range, fewest_per_hand: Load, most_per_hand: Load
) -> Range:
    """If learning changes nothing, every test shares the calls of the first, so the low end has only one."""
    hands = len(job.table.games(job.hands))
    tables = 1 + bool(course.test_opponents)
    untaught_tests = tables if course.test_before else bool(course.curve)
    taught_tests = tables + len(course.curve)
    tests = test.high * untaught_tests + most_per_hand * (hands * _MARGIN * taught_tests)

    most = _learning(job, course.learner, course.train_deals, most_per_hand)
    if most is None:  # A user's learner, which may spend anything that it is allowed.
        return Range(test.low, tests + _reflection(job) * (course.max_calls or 0), course.max_calls is None)
    least = fewest_per_hand * (course.train_deals / _MARGIN**2)
    ranking = _ranking_calls(course, job, hands) * taught_tests
    tests += _reflection(job) * ranking
    return Range(test.low + least.within(course.max_calls), tests + most.within(course.max_calls))


def _learning(job: Job, learner: object, train_deals: int, per_hand: Load) -> Load | None:
    """The most that a learner is expected to spend, if it can say."""
    if not (expected_calls := getattr(learner, "expected_calls", None)):
        return None
    seats = job.lineup.game.seats
    reflections = expected_calls(Workload(0, train_deals, 0, seats))
    hands = expected_calls(Workload(1, train_deals, 0, seats)) - reflections
    asked_twice = 2 if job.lineup.prompts.entries["reply.ask_for_missing"] else 1
    return per_hand * (hands * _MARGIN) + _reflection(job) * (reflections * asked_twice)


def _ranking_calls(course: Course, job: Job, hands: int) -> float:
    """The calls that a learned policy adds to its own test, as ERL's ranker does."""
    expected_calls = course.learner.expected_calls  # type: ignore[attr-defined]
    work = Workload(0, course.train_deals, hands, job.lineup.game.seats)
    return float(expected_calls(work) - expected_calls(work._replace(test_hands=0)))


def _policy_text(job: Job) -> Load:
    """What the longest policy adds to a prompt."""
    tokens = max_part_chars(job.lineup.context_tokens) / _CHARS_PER_TOKEN[1]
    return _load(job, getattr(job.lineup.agent, "model", job.lineup.reflector), 0, tokens, 0)


def _reflection(job: Job) -> Load:
    chars = len(job.lineup.game.rules) + 2 * max_part_chars(job.lineup.context_tokens)
    return _load(job, job.lineup.reflector, 1, chars / _CHARS_PER_TOKEN[1], _REFLECTION_TOKENS)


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
        wordy: Whether it writes as much as it may, or as little.
        separate: The calls that are paid for every time.
        shared: The distinct calls to greedy models, which are paid for once.
    """

    job: Job
    pick: Callable[[Sequence[str], int], str]
    wordy: bool
    hands: int = 0
    everything: Load = field(default_factory=Load)
    separate: Load = field(default_factory=Load)
    shared: Load = field(default_factory=Load)
    picked: Counter[str] = field(default_factory=Counter)
    _asked: set[tuple[str, str]] = field(default_factory=set)

    async def play(self, table: Table) -> None:
        with made_metered(self.job.models), metering(self._answer):
            async for _ in table.play_in_turn(range(min(_HANDS, max(self.job.hands, table.games_in_a_row)))):
                self.hands += 1
                if self.everything.calls >= _ENOUGH_CALLS:
                    break

    async def _answer(self, model: Model, request: Request) -> Reply:
        lines, reply_tokens = [], 0 if request.form or not self.wordy else _UNFORMED_REPLY_TOKENS
        for part in request.form:
            words = part.max_tokens if self.wordy and not part.choices else 1
            value = self.pick(part.choices, request.seed) if part.choices else " ".join(["1,"] * words)
            self.picked.update([value] * bool(part.choices))
            lines.append(f"{part.label}: {value}")
            reply_tokens += words + 8 * self.wordy
        prompt_tokens = len(request.prompt) / _CHARS_PER_TOKEN[self.wordy] + 64 * self.wordy
        load = _load(self.job, model, 1, prompt_tokens, reply_tokens)
        self.everything += load
        if not getattr(model, "greedy", False) or request.varied:
            self.separate += load
        elif (model.name, request.prompt) not in self._asked:
            self._asked.add((model.name, request.prompt))
            self.shared += load
        return Reply("\n".join(lines))


def _sample(job: Job, *, wordy: bool) -> list[_StandIn]:
    """Hands played at random, and then with a liking for each of the commonest actions in turn."""
    table = job.table.changed(scorers=())
    players = [
        RandomBot() if isinstance(player, Human) else player for player in (table.agent, *table.opponents)
    ]
    table = table.changed(agent=players[0], opponents=tuple(players[1:]))

    def played(pick: Callable[[Sequence[str], int], str]) -> _StandIn:
        stand_in = _StandIn(job, pick, wordy)
        wait(stand_in.play(table))
        return stand_in

    def liking(favourite: str) -> Callable[[Sequence[str], int], str]:
        return lambda choices, _: favourite if favourite in choices else choices[0]

    at_random = played(lambda choices, seed: choices[seed % len(choices)])
    favourites = [action for action, _ in at_random.picked.most_common(_FAVOURITES)]
    return [at_random, *(played(liking(action)) for action in favourites)]
