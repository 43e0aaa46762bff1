"""Finds an agent's behaviour strategy in a small game, by asking it in each information set."""

import asyncio
import json
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from agentpro.agents.llm import STYLES, LLMAgent
from agentpro.core.agent import Agent, Bot, decide
from agentpro.core.errors import PartError, explained
from agentpro.core.metering import forwarding
from agentpro.core.model import Model, Reply, Request, traits_of
from agentpro.core.records import Decision
from agentpro.core.seeds import derive
from agentpro.core.sync import cancel
from agentpro.games.solving.tree import GameTree, InfoSet, Seat

Method = Literal["strategy", "deterministic", "probabilities", "samples"]


@runtime_checkable
class GivesProbabilities(Protocol):
    """An agent that can say with what chance it would take each action."""

    async def probabilities(self, observation: Any, earlier: Sequence[Decision], seed: int) -> Any: ...


def method_for(agent: Agent) -> Method:
    """The best way to learn how the agent plays. All but "samples" are exact."""
    if isinstance(agent, Bot):
        return "strategy"
    if not isinstance(agent, LLMAgent):
        if getattr(agent, "deterministic", False):
            return "deterministic"
        return "probabilities" if isinstance(agent, GivesProbabilities) else "samples"
    if not agent.varied and all(traits_of(one).greedy for one in (agent.model, agent.ranker or agent.model)):
        return "deterministic"
    # An agent that first writes or picks anything has to be sampled, since its action depends on that.
    style = STYLES[agent.name]
    writes = style.thinks or style.believes or style.checks or agent.belief or agent.forecast
    picks = agent.examples or (agent.policy and agent.policy.heuristics)
    gives_chances = getattr(agent.model, "gives_chances", False)
    return "probabilities" if gives_chances and not (writes or picks) else "samples"


def count_situations(tree: GameTree) -> int:
    """The number of information sets, in both seats, that offer a choice."""
    return sum(len(infoset.observation.legal) > 1 for seat in tree.seats for infoset in seat.infosets)


class Answers(NamedTuple):
    """How an agent plays one seat.

    Attributes:
        behaviour: By sequence, the chance or the sampled share of its action.
        samples: For each infoset asked, a row of the sequences that were played. Empty unless sampled.
        asked: The number of infosets asked. Those that the agent's own play never reaches are left out.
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
        for depth in sorted({infoset.depth for infoset in self.seat.infosets}):
            await self._ask_all(infoset for infoset in self.seat.infosets if infoset.depth == depth)
        samples = np.array([self._samples[first] for first in sorted(self._samples)], int)
        return Answers(self._behaviour, samples, self._asked, self._fallbacks)

    async def _ask_all(self, infosets: Iterable[InfoSet]) -> None:
        """Ask in at most `width()` of them at once. The first failure stops them all."""
        waiting, running = deque(infosets), set[asyncio.Task[None]]()
        try:
            while waiting or running:
                while waiting and len(running) < self.width():
                    running.add(asyncio.create_task(self._ask(waiting.popleft())))
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
                running -= done
        finally:
            await cancel(running)

    async def _ask(self, infoset: InfoSet) -> None:
        if self.reachable is not None and not self.reachable[infoset.first]:
            return
        histories = self._histories.get(infoset.parent)
        if len(infoset.observation.legal) == 1:
            if histories:
                self._histories[infoset.first] = histories
            return
        if histories:
            self._asked += 1
            if self._method in ("strategy", "probabilities"):
                await self._ask_for_chances(infoset, histories[0])
            else:
                await self._ask_for_moves(infoset, histories)
        self.report_progress()

    async def _ask_for_chances(self, infoset: InfoSet, earlier: list[Decision]) -> None:
        view, agent = infoset.observation, self.agent
        with explained(f"The agent {agent.name} failed"):
            if isinstance(agent, Bot):
                chances = agent.strategy(view)
            elif isinstance(agent, GivesProbabilities):
                chances = await agent.probabilities(view, earlier, self._seed(infoset, 0))
            else:  # The chances come from the very prompt that the agent would send.
                assert isinstance(agent, LLMAgent)
                listener = _Listener(agent.model)
                await replace(agent, model=listener).act(view, earlier, 0)
                chances = listener.chances
        self._behaviour[infoset.sequences] = _checked(chances, view.legal, agent)
        for sequence, action in enumerate(view.legal, infoset.first):
            if self._behaviour[sequence]:
                self._histories[sequence] = [[*earlier, Decision(action, view.seat, view.text)]]

    async def _ask_for_moves(self, infoset: InfoSet, histories: list[list[Decision]]) -> None:
        """Each sample goes on from one that really led here, so its beliefs are ones that it would have."""
        view, played = infoset.observation, []
        for sample in range(self.samples if self._method == "samples" else 1):
            decisions = list(histories[sample % len(histories)])
            decision = await decide(self.agent, view, decisions, self._seed(infoset, sample), describe=True)
            self._fallbacks += decision.fallback
            played.append(infoset.first + view.legal.index(decision.action))
            self._histories.setdefault(played[-1], []).append(decisions)
        counts = np.bincount(np.subtract(played, infoset.first), minlength=len(view.legal))
        self._behaviour[infoset.sequences] = counts / len(played)
        if self._method == "samples":
            self._samples[infoset.first] = played

    def _seed(self, infoset: InfoSet, sample: int) -> int:
        return derive(self.seed, "exploit", infoset.observation.seat, infoset.first, sample)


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


class _Listener:
    """Stands in for a model: it asks that model for its chances, and keeps them."""

    def __init__(self, model: Model) -> None:
        self.model, self.name, self.context_tokens = model, model.name, traits_of(model).context_tokens
        self.chances: dict[str, float] = {}

    @forwarding
    async def generate(self, request: Request) -> Reply:
        reply = await self.model.generate(replace(request, chances=True))
        self.chances = json.loads(reply.text)
        return replace(reply, text=f"{request.form[-1].label}: {next(iter(self.chances))}")
