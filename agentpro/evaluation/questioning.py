"""Finds an agent's behaviour strategy in a small game, by asking it in each information set."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from agentpro.agents.llm import STYLES, LLMAgent
from agentpro.core.agent import Agent, Bot, decide
from agentpro.core.errors import PartError, explained
from agentpro.core.metering import forwarding
from agentpro.core.model import Model, Reply, Request
from agentpro.core.observation import Observation
from agentpro.core.records import Decision
from agentpro.core.seeds import derive
from agentpro.core.sync import cancel
from agentpro.games.solving.tree import GameTree, Seat, Situation

Method = Literal["strategy", "deterministic", "probabilities", "samples"]


def method_for(agent: Agent) -> Method:
    """The best way to learn how the agent plays. All but "samples" are exact."""
    if isinstance(agent, Bot):
        return "strategy"
    if _is_deterministic(agent):
        return "deterministic"
    gives_probabilities = getattr(agent, "gives_probabilities", hasattr(agent, "probabilities"))
    return "probabilities" if gives_probabilities or has_model_chances(agent) else "samples"


def _is_deterministic(agent: Agent) -> bool:
    if isinstance(agent, LLMAgent):
        models = agent.model, agent.ranker or agent.model
        return not agent.varied and all(getattr(model, "greedy", False) for model in models)
    return bool(getattr(agent, "deterministic", False))


def count_situations(tree: GameTree) -> int:
    """The number of information sets, in both seats, that offer a choice."""
    return sum(len(situation.observation.legal) > 1 for seat in tree.seats for situation in seat.situations)


class Answers(NamedTuple):
    """How an agent plays one seat.

    Attributes:
        behaviour: By sequence, the chance or the sampled share of its action.
        samples: For each situation asked, a row of the sequences that were played. Empty unless sampled.
        asked: The number of situations asked. Those that the agent's own play never reaches are left out.
        fallbacks: The number of answers that were not a legal action, and were played as the fallback.
    """

    behaviour: np.ndarray
    samples: np.ndarray
    asked: int
    fallbacks: int


@dataclass
class Questioner:
    """Asks one agent about one seat. Early turns come first, since later ones are shown their answers."""

    agent: Agent
    seat: Seat
    samples: int = 1
    seed: int = 0
    width: Callable[[], int] = lambda: 64
    report_progress: Callable[[], None] = lambda: None
    reachable: np.ndarray | None = None  # By sequence, whether to ask at all; by default, everywhere.

    def __post_init__(self) -> None:
        self._method = method_for(self.agent)
        self._behaviour = self.seat.normalised(np.zeros(self.seat.size))
        self._samples: dict[int, list[int]] = {}
        self._asked = self._fallbacks = 0
        # By sequence that the agent may play: lists of its own decisions that end with that action.
        self._histories: dict[int, list[list[Decision]]] = {0: [[]]}

    async def answers(self) -> Answers:
        """Ask in every information set that the agent's own play reaches."""
        by_depth = sorted(self.seat.situations, key=lambda situation: situation.depth)
        for _, situations in groupby(by_depth, key=lambda situation: situation.depth):
            await _run_all([partial(self._ask, situation) for situation in situations], self.width)
        samples = np.array([self._samples[first] for first in sorted(self._samples)], int)
        return Answers(self._behaviour, samples, self._asked, self._fallbacks)

    async def _ask(self, situation: Situation) -> None:
        if self.reachable is not None and not self.reachable[situation.first]:
            return
        histories = self._histories.get(situation.parent)
        if len(situation.observation.legal) == 1:
            if histories:
                self._histories[situation.first] = histories
            return
        if histories:
            self._asked += 1
            if self._method in ("strategy", "probabilities"):
                await self._ask_for_chances(situation, histories[0])
            else:
                await self._ask_for_moves(situation, histories)
        self.report_progress()

    async def _ask_for_chances(self, situation: Situation, earlier: list[Decision]) -> None:
        view, agent = situation.observation, self.agent
        with explained(f"The agent {agent.name} failed"):
            if isinstance(agent, Bot):
                chances = agent.strategy(view)
            elif isinstance(agent, LLMAgent) and has_model_chances(agent):
                chances = await model_chances(agent, view, earlier)
            else:
                chances = await agent.probabilities(view, earlier, self._seed(situation, 0))  # type: ignore[attr-defined]
        self._behaviour[situation.sequences] = _checked(chances, view.legal, agent)
        for sequence, action in enumerate(view.legal, situation.first):
            if self._behaviour[sequence]:
                self._histories[sequence] = [[*earlier, Decision(action, view.seat, view.text)]]

    async def _ask_for_moves(self, situation: Situation, histories: list[list[Decision]]) -> None:
        """Each sample goes on from one that really led here, so its beliefs are ones that it would have."""
        view, played = situation.observation, []
        for sample in range(self.samples if self._method == "samples" else 1):
            decisions = list(histories[sample % len(histories)])
            decision = await decide(self.agent, view, decisions, self._seed(situation, sample), describe=True)
            self._fallbacks += decision.fallback
            played.append(situation.first + view.legal.index(decision.action))
            self._histories.setdefault(played[-1], []).append(decisions)
        self._behaviour[situation.sequences] = [
            played.count(sequence) / len(played) for sequence in np.r_[situation.sequences]
        ]
        if self._method == "samples":
            self._samples[situation.first] = played

    def _seed(self, situation: Situation, sample: int) -> int:
        return derive(self.seed, "exploit", situation.observation.seat, situation.first, sample)


def _checked(chances: Any, legal: Sequence[str], agent: Agent) -> np.ndarray:
    """The chances in the order of `legal`."""
    if isinstance(chances, Mapping):
        with suppress(TypeError, ValueError):
            ordered = np.array([chances.get(action, 0.0) for action in legal], float)
            if ordered.min() >= 0 and abs(ordered.sum() - 1) < 1e-4:
                return ordered / ordered.sum()
    raise PartError(
        f"The agent {agent.name} must give chances of {', '.join(legal)} that add up to 1, not {chances!r}."
    )


async def _run_all(jobs: Sequence[Callable[[], Awaitable[None]]], width: Callable[[], int]) -> None:
    """Run the jobs, at most `width()` at once. The first failure stops them all."""
    running: set[asyncio.Task[None]] = set()

    async def wait_until_fewer_than(limit: Callable[[], int]) -> None:
        while len(running) >= limit():
            done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            running.difference_update(done)

    try:
        for job in jobs:
            await wait_until_fewer_than(width)
            running.add(asyncio.ensure_future(job()))
        await wait_until_fewer_than(lambda: 1)
    finally:
        await cancel(running)


def has_model_chances(agent: Agent) -> bool:
    """Whether the agent's only random step is one choice of action, by a model that gives its chances.

    An agent that first writes a thought or a belief has to be sampled, since its action depends on that text.
    """
    if not isinstance(agent, LLMAgent) or not getattr(agent.model, "gives_chances", False):
        return False
    style = STYLES[agent.name]
    writes = style.thinks or style.believes or style.checks or agent.belief or agent.forecast
    picks = agent.examples or (agent.policy and agent.policy.heuristics)
    return not (writes or picks)


async def model_chances(agent: LLMAgent, view: Observation, earlier: list[Decision]) -> dict[str, float]:
    """The chance of each action, from the very prompt that the agent would send."""
    listener = _Listener(agent.model)
    await replace(agent, model=listener).act(view, earlier, 0)
    return listener.chances


@dataclass
class _Listener:
    """Stands in for a model: it asks that model for its chances, and keeps them."""

    model: Model
    chances: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def context_tokens(self) -> int | None:
        return getattr(self.model, "context_tokens", None)

    @forwarding
    async def generate(self, request: Request) -> Reply:
        reply = await self.model.generate(replace(request, chances=True))
        self.chances = json.loads(reply.text)
        return replace(reply, text=f"{request.form[-1].label}: {next(iter(self.chances))}")
