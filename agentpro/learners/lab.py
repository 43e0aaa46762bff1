"""What a learner works with: training and dev deals, a reflector, a tally, a simulator and a budget."""

from __future__ import annotations

import math
import sys
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, fields, is_dataclass
from itertools import count
from random import Random
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from pydantic import BaseModel

from agentpro.agents.records import EXPLORED
from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import BudgetSpent, InputError
from agentpro.core.model import Field
from agentpro.core.policy import Lesson, Policy
from agentpro.core.records import Decision, Hand, Observation
from agentpro.core.seeds import derive
from agentpro.core.sync import Workers
from agentpro.core.table import Table
from agentpro.core.text import clip
from agentpro.learners.knowledge import KnownGame, as_seen
from agentpro.learners.reflector import Reflection, Reflector
from agentpro.playbooks.bot import PlaybookBot

if TYPE_CHECKING:  # These load NumPy, which --help has no need of.
    from agentpro.learners.simulator import Simulator
    from agentpro.learners.tally.table import Tally

Evidence = Literal["hands", "tally", "redeals", "nothing"]
"""What a method is shown: single hands, a tally of its own hands, a tally of re-deals, or nothing."""

TALLIED_DEALS = 1000

_TALLY_ROUNDS = 2
_MOST_IDLE_STEPS = 3
_GUESSED_CALLS_PER_HAND = 3
_WEIGHT_OF_THE_GUESS = 8  # In hands.


class Host(Protocol):
    """The run behind a lab, which plays and stores its hands."""

    @property
    def workers(self) -> Workers | None: ...

    @property
    def calls(self) -> int:
        """The model calls that learning has needed so far."""

    def hands(self, table: Table, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]: ...

    def keep(self, table: Table, phase: str, number: int, hand: Hand, policy: Policy | None) -> None:
        """Store a hand. `policy` is what the agent played it by, if all of its moves were its own."""

    def report_progress(self, step: str) -> None: ...


class Terms(NamedTuple):
    """What the user grants a learner: the size of its steps, its evidence, and its budget."""

    train_deals: int
    evidence: Evidence = "hands"
    max_calls: int | None = None
    max_hands: int | None = None


class Lab:
    """A learner's tools. Its calls and hands are stored and budgeted, and it has no way to a test deal.

    Attributes:
        game: What a player may know of the game: its `rules`, `seats`, `actions` and `features`.
        prompts: The wording of the run.
        model: The model that reflects.
        seed: The source of the learner's randomness.
        train_deals: How many deals the user wants played in each step of learning.
        evidence: What the user wants the method to be shown.
        max_part_chars: The length allowed to each part of a prompt that can grow.
        hands_played: The hands that learning has played so far.
        rollouts: The simulated hands that it has played out, to value decisions.
        controls: Rules that are tested with no model beside the result: those of the "tally" that a model
            was shown, and the "first_playbook" that a model wrote before it saw a hand.
    """

    def __init__(
        self,
        table: Table,
        agent_for: Callable[[Policy], Agent],
        reflector: Reflector,
        terms: Terms,
        host: Host,
    ) -> None:
        self.game = reflector.game
        self.prompts = reflector.prompts
        self.model = reflector.model
        self.seed = derive(table.seed, "learner")
        self.train_deals = terms.train_deals
        self.evidence = terms.evidence
        self.max_part_chars = reflector.max_part_chars
        self.reflector = reflector
        self.simulator_use = ""
        self.hands_played = 0
        self.rollouts = 0
        self.controls: dict[str, Policy] = {}
        self._table = table.changed(split="train", rotation="none")
        self._agent_for = agent_for
        self._terms = terms
        self._host = host
        self._hands_begun = 0
        self._hands_with_calls = 0
        self._true_actions: dict[str, list[str]] = {}
        self._events: list[tuple[str, object]] = []

    # Playing

    async def play(
        self,
        policy: Policy,
        deals: Sequence[int],
        *,
        split: Literal["train", "dev"] = "train",
        phase: str = "",
        attempt: int = 0,
        rotate: bool = False,
        explore: float = 0.0,
        model: bool = True,
    ) -> list[Hand]:
        """Play numbered deals by a policy, and store the hands. A number always gives the same cards.

        Args:
            policy: What the agent plays by.
            deals: The numbers of the deals, such as `range(32)`.
            split: "train" or "dev": two endless streams of deals that never overlap.
            phase: The name under which the hands are stored; by default, one for that split and policy.
            attempt: Another number changes the agent's random draws, and nothing else.
            rotate: Whether each deal is played from every seat and, where the game can, with every
                player's cards.
            explore: The share of the agent's moves that are drawn at random, to see what they lead to.
            model: If false, the policy's lessons are followed to the letter, which costs no call.
        """
        if split not in ("train", "dev"):
            raise InputError(f'A learner plays the "train" or the "dev" deals, not {split!r}.')
        rotation = "paper" if rotate else "none"
        agent = self._agent_for(policy) if model else PlaybookBot(policy)
        if explore:
            agent = Explorer(agent, explore, self.game)
        table = self._table.changed(agent=agent, split=split, attempt=attempt, rotation=rotation)
        rules = () if model else ["rules"]
        occasion = derive(policy.model_dump_json(), attempt, rotation, str(explore), *rules)
        phase = phase or f"{split}-{occasion:x}"[:14]
        return await self._play(table if model else _raw(table), deals, phase, None if explore else policy)

    async def train(
        self, policy: Policy, batch: int, *, explore: float = 0.0, deals: Sequence[int] = ()
    ) -> list[Hand]:
        """Play the `batch`-th set of training deals, or `deals`. Unexplored, they are on the curve."""
        phase, spent = f"train-{batch}", {"calls": self.calls, "hands": self.hands_played}
        deals = deals or range(batch * self.train_deals, (batch + 1) * self.train_deals)
        hands = await self.play(policy, deals, phase=phase, explore=explore)
        if not explore:
            self.log("training", phase=phase, **spent)
        return hands

    async def explore(self, explorer: Agent, deals: Sequence[int], phase: str) -> list[Hand]:
        """Let an agent of the learner's own play training deals that `play` never deals."""
        table = self._table.changed(agent=explorer, split="train explored")
        return await self._play(_raw(table), deals, phase, None)

    def games_per_rotated_deal(self) -> int:
        """How many hands one deal makes with `rotate`."""
        return self._table.changed(rotation="paper").games_per_deal

    async def _play(self, table: Table, deals: Sequence[int], phase: str, by: Policy | None) -> list[Hand]:
        games = table.games_per_deal
        numbers = [deal * games + game for deal in deals for game in range(games)]
        if len(numbers) > self.hands_left:
            raise BudgetSpent(f"--learn-hands {self._terms.max_hands} is spent")
        self._hands_begun += len(numbers)
        hands: list[Hand] = []
        async with aclosing(self._host.hands(table, numbers)) as playing:
            async for hand in playing:
                number = numbers[len(hands)]
                hand.id = f"{phase}/{number}"
                hands.append(hand)
                self._host.keep(table, phase, number, hand, by)
                self.hands_played += 1
                self._hands_with_calls += any(decision.calls for decision in hand.decisions)
                if "hidden_moves" in hand.cards:
                    self._true_actions[hand.id] = [decision.action for decision in hand.decisions]
        return hands if self.reflector.reveal else list(map(as_seen, hands))

    # The budget

    @property
    def calls(self) -> int:
        """The model calls that learning has needed so far."""
        return self._host.calls

    @property
    def calls_left(self) -> float:
        """What is left of `--learn-calls`. Without that, it is infinite."""
        return math.inf if self._terms.max_calls is None else self._terms.max_calls - self.calls

    @property
    def hands_left(self) -> float:
        """What is left of `--learn-hands`. Without that, it is infinite."""
        return math.inf if self._terms.max_hands is None else self._terms.max_hands - self._hands_begun

    def fitted(self, hands: int, share: float = 1.0, *, model: bool = True) -> int:
        """That many hands, or fewer if they would take more than `share` of the budget that is left.

        `model` says whether a model is to play them. It is at least 1.
        """
        affordable = self.hands_left
        if model or not self.opponents_are_bots:
            calls = self.calls + _GUESSED_CALLS_PER_HAND * _WEIGHT_OF_THE_GUESS
            calls_per_hand = calls / (self._hands_with_calls + _WEIGHT_OF_THE_GUESS)
            affordable = min(affordable, self.calls_left / calls_per_hand)
        return max(1, int(min(hands, share * affordable)))

    def steps(self, usual: int) -> Iterator[int]:
        """The numbers of a method's steps: `usual` of them or, with a budget, as many as spend it."""
        if self.hands_left == self.calls_left == math.inf:
            yield from range(usual)
            return
        idle = 0
        for step in count():
            left = self.hands_left, self.calls_left
            if min(left) <= 0 or idle == _MOST_IDLE_STEPS:
                return
            yield step
            idle = idle + 1 if left == (self.hands_left, self.calls_left) else 0

    def batches(self, size: int) -> Iterator[range]:
        """The training deals in batches: `train_deals` in all or, with a budget, as many as spend it."""
        has_budget = min(self.hands_left, self.calls_left) < math.inf
        first = 0
        for _ in self.steps(math.ceil(self.train_deals / size)):
            deals = self.fitted(size, 0.5) if has_budget else min(size, self.train_deals - first)
            yield range(first, first + deals)
            first += deals

    # Reflecting

    def record(self, hand: Hand, *, reward: bool = True) -> str:
        """A finished hand in words, as its player saw it. Without `reward`, its ending is left out."""
        return self.reflector.record(hand, reward=reward)

    def tally(self, hands: Sequence[Hand]) -> Tally:
        """What each action was worth in those hands. It is text, with `situations` and `rules` as data."""
        from agentpro.learners.tally.table import Tally
        from agentpro.learners.tally.values import own_samples

        self.reflector.hands_shown.update(hand.id for hand in hands)
        certain = self.game.certain_payoffs
        tally = Tally.of(own_samples(hands, certain), hands, certain, self.prompts)
        self.set_control("tally", tally.rules)
        self.log("tally", hands=len(hands), text=str(tally), situations=tally.situations)
        return tally

    async def gather_tally(self) -> None:
        """Make the tally that every reflection is shown, from half of the hands. No model plays them."""
        from agentpro.learners.tally.rounds import Tallier

        usual = TALLIED_DEALS if self.opponents_are_bots else self.train_deals
        deals = self.fitted(self._terms.max_hands or usual, 0.5, model=False)
        tallier = Tallier(self)
        for size in filter(None, (deals // _TALLY_ROUNDS, deals - deals // _TALLY_ROUNDS)):
            self.reflector.tally = await tallier.play_round(size)
            self.set_control("tally", self.reflector.tally.rules)

    def set_control(self, name: str, rules: Sequence[Lesson]) -> None:
        """Have those rules tested with no model, beside the result."""
        if rules:
            self.controls[name] = Policy(game=self.game.family, lessons=tuple(rules))

    async def reflect(
        self, task: str, parts: Sequence[str], form: Sequence[Field], *occasion: int | str, whole: str = ""
    ) -> Reflection:
        """Set the reflecting model a task, and read its reply.

        Args:
            task: What it is to do. It reads this last, after the rules, the format and the material.
            parts: The material, such as records of hands. Parts that are too long are cut to fit.
            form: The labelled parts that the reply must have.
            occasion: Anything that tells this call from others with the same prompt. It seeds the call.
            whole: Material that is never cut, such as the policy that is being revised. It comes first.
        """
        return await self.reflector.reflect(task, parts, tuple(form), *occasion, whole=whole)

    # Simulating

    @property
    def opponents_are_bots(self) -> bool:
        """Whether every opponent's strategy is known, so that a simulator needs no stand-in for any."""
        return all(isinstance(opponent, Bot) for opponent in self._table.opponents)

    @property
    def can_simulate(self) -> bool:
        """Whether the game has features, and can deal its unseen cards again."""
        from agentpro.learners.simulator import simulator_lacks

        return not simulator_lacks(self._table.game)

    def simulator(self, player: Bot, observed: Sequence[Hand], redeals: int) -> Simulator:
        """A model-free copy of the table. Its rollouts are counted; say in `simulator_use` what for.

        Args:
            player: The bot that plays on in the agent's seat.
            observed: Training hands, to which stand-ins are fitted for opponents that are not bots.
            redeals: How many times the unseen cards are dealt again to value a decision.
        """
        from agentpro.learners.simulator import Simulator, SimulatorHost

        def count_rollouts(number: int) -> None:
            self.rollouts += number
            self.simulator_use = self.simulator_use or "the learner valued decisions by re-deals"

        host = SimulatorHost(count_rollouts, self._host.workers, self._true_actions)
        return Simulator(self._table, player, observed, redeals, host)

    # Recording

    def log(self, kind: str, record: object = None, /, **details: object) -> None:
        """Add an event to the run's history: keywords, or a dataclass that may still be filled in."""
        self._events.append((kind, record or details))

    def events(self) -> list[dict[str, Any]]:
        """The history so far, as it is stored."""
        return [{"kind": kind, **as_json(details)} for kind, details in self._events]

    def report_progress(self, step: str) -> None:
        """Show what the learner is doing in the progress line."""
        self._host.report_progress(step)


def _raw(table: Table) -> Table:
    """The table without the removal of luck, which costs far more than a hand that no model plays."""
    return table.changed(scorers=tuple(scorer for scorer in table.scorers if not scorer.removes_luck))


@dataclass(frozen=True)
class Explorer:
    """Epsilon-greedy: plays as `agent` does, but draws a `share` of its moves at random, with no call."""

    agent: Agent
    share: float
    game: KnownGame

    @property
    def name(self) -> str:
        return self.agent.name

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        random = Random(derive(seed, "explore"))
        if random.random() < self.share:
            action = random.choice(self.game.uncertain_actions(observation))
            return Decision(action, notes={EXPLORED: "drawn at random"})
        return await self.agent.act(observation, earlier, seed)


def as_json(value: Any, longest: int = sys.maxsize) -> Any:
    """A record as JSON, with no text over `longest`. A dataclass loses its None fields."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str):
        return clip(value, longest)
    if isinstance(value, dict):
        return {str(name): as_json(part, longest) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(part, longest) for part in value]
    if isinstance(value, BaseModel):
        return as_json(value.model_dump(mode="json"), longest)
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {name: as_json(part, longest) for name, part in parts.items() if part is not None}
    return as_json(value.tolist() if hasattr(value, "tolist") else str(value), longest)  # As from NumPy.
