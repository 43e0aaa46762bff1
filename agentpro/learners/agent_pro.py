"""Agent-Pro (Zhang et al., 2024): policy-level reflection, verification, and depth-first search.

The agent plays by a guideline, stating beliefs about itself and its opponents as it goes. It then checks
those beliefs against what happened, and writes a better guideline. The search keeps a new guideline only if
it beats the old one on fresh deals.

The paper reflects on one lost hand, and first verifies the rewrite on that deal. Shown a tally, which is our
addition, the model writes from that, so there is no deal to verify on.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, model_validator

from agentpro.core.options import Normalized, option, split_names
from agentpro.core.policy import Estimate, Policy, normalize_name
from agentpro.core.records import Hand
from agentpro.learners.guidelines import GuidelineWriter
from agentpro.learners.lab import Evidence, Lab
from agentpro.learners.learner import Method, Workload

if TYPE_CHECKING:
    from agentpro.learners.gate import Gate

Part = Literal["beliefs", "checks", "world-model", "verification", "gate", "search"]
_Parts = BeforeValidator(lambda names: tuple(sorted(set(map(normalize_name, split_names(names))))))

_FEWEST_DEV_DEALS = 30
_TIGHT_CANDIDATES = 2  # On a tight budget, few dev deals should not judge many siblings.
_SHARE_FOR_TRAINING = 0.15  # Of the budget that is left.


async def search(parent: Node, steps: SearchSteps) -> AsyncIterator[Node]:
    """Agent-Pro's search. It yields every policy that it accepts below `parent`, depth first."""
    for loss in await steps.play_and_collect_losses(parent):
        candidate = steps.new_candidate(parent, loss)
        while not candidate.verified and candidate.tries_left:
            await steps.reflect_and_rewrite(candidate)
            await steps.verify(candidate)
        if candidate.verified and await steps.beats_its_parent_on_dev_deals(candidate):
            yield candidate.node
            async for descendant in search(candidate.node, steps):
                yield descendant
    steps.backtrack(parent)


class AgentPro(Method):
    """The Agent-Pro learner, with its options."""

    name: ClassVar[str] = "agent-pro"
    title: ClassVar[str] = "Agent-Pro"
    skips_work: ClassVar[bool] = True
    style: ClassVar[str] = "belief"
    shown: ClassVar[tuple[Evidence, ...]] = ("hands", "tally", "redeals", "nothing")

    without: Annotated[tuple[Part, ...], _Parts] = option(
        (), "Parts to leave out: beliefs, checks, world-model, verification, gate, search."
    )
    candidates: int = option(8, "Most candidates for each node.", ge=1)
    depth: int = option(3, "The search ends at this depth.", ge=1, le=100)
    rewrites: int = option(3, "Most tries at a usable guideline for each candidate.", ge=1)
    dev_deals: int | None = option(
        None, "Deals that judge a candidate: 200 with one seat, else 30.", ge=1, le=100_000
    )
    accept: Annotated[Literal["significant", "any"], Normalized] = option(
        "significant",
        "A candidate must win by more than noise (significant), or at all (any, the paper's rule).",
    )
    gate: Annotated[Literal["paired", "redeal"], Normalized] = option(
        "paired",
        "Judge a candidate by its payoffs (paired), or by a simulator's re-deals (redeal).",
    )

    @model_validator(mode="after")
    def _can_be_tested(self) -> Self:
        if self.accept == "significant" and (self.dev_deals or _FEWEST_DEV_DEALS) < _FEWEST_DEV_DEALS:
            raise ValueError(f"telling a gain from noise takes --dev-deals {_FEWEST_DEV_DEALS} or more")
        return self

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Yield each policy that is the best found so far. With a budget, search again from the best."""
        best, steps = Node("root", policy), SearchSteps(lab, self)
        # With no search there is one line of candidates, so each level is a step of its own.
        levels, usual_steps = (1, self.depth) if "search" in self.without else (self.depth, 1)
        for _ in lab.steps(usual_steps):
            deepest = best.depth + levels
            async for node in search(best, steps):
                if node.gain > best.gain or "gate" in self.without:
                    best = node
                    lab.log("best", node=node.name)
                    yield node.policy
                if node.depth == deepest:
                    break

    def dev_deals_at(self, seats: int) -> int:
        return self.dev_deals or (200 if seats == 1 else _FEWEST_DEV_DEALS)

    def expected_calls(self, work: Workload) -> float:
        """The calls of a search that tries every candidate."""
        judging = self.dev_deals_at(work.seats) * work.seats**2 * work.calls_per_hand
        candidate = 2 + self.rewrites * (1 + work.calls_per_hand) + judging
        return self.depth * (work.train_deals * work.calls_per_hand + judging + self.candidates * candidate)


@dataclass
class Node:
    """A policy in the search tree.

    Attributes:
        name: Its path from the root, such as "2.1".
        gain: Its measured gain over the root, summed along that path.
        gate: What judges its candidates, once it has been expanded.
    """

    name: str
    policy: Policy
    depth: int = 0
    gain: float = 0.0
    gate: Gate = field(init=False)
    children: int = 0


@dataclass
class Attempt:
    """The record of one rewrite: its reflection, and the payoff in the lost hand and in its replay."""

    call: str
    reflection: dict[str, str]
    lost: float
    replay: str | None = None
    payoff: float | None = None


@dataclass
class CandidateRecord:
    """The record of a candidate, from which the report draws the search tree."""

    node: str
    parent: str
    source: str
    reflected_on: str
    verdict: str = "unfinished"
    attempts: list[Attempt] = field(default_factory=list)
    gain: Estimate | None = None
    deals: int | None = None
    any_gain: bool | None = None


@dataclass
class Candidate:
    """A revision of a node's policy. `loss` is the hand whose beliefs are checked for it."""

    parent: Node
    loss: Hand
    node: Node
    record: CandidateRecord
    tries_left: int
    rewritten: bool = False
    verified: bool = False


class SearchSteps:
    """The steps of the search, each of which also records what it did."""

    def __init__(self, lab: Lab, options: AgentPro) -> None:
        self._lab = lab
        self._options = options
        self._writer = GuidelineWriter(lab.reflector, options.without)
        self._batches = count()
        self._rewrites = count()
        self._deals_used = self._dev_deals_used = 0
        self._reflects_on = {"hands": "loss", "nothing": "nothing"}.get(lab.evidence, "tally")

    async def play_and_collect_losses(self, parent: Node) -> list[Hand]:
        """Play new training deals by the node's policy, and return as many losses as it may have children."""
        lab = self._lab
        lab.report_progress(f"Agent-Pro: playing by {parent.name}")
        deals = range(self._deals_used, self._deals_used + lab.fitted(lab.train_deals, _SHARE_FOR_TRAINING))
        self._deals_used = deals.stop
        hands = await lab.train(parent.policy, next(self._batches), deals=deals)
        parent.gate = self._new_gate(parent, hands)
        losses = [hand for hand in hands if hand.result == "lost" and hand.own_decisions]
        if "search" in self._options.without:
            return losses[:1]
        is_tight = not parent.gate.rotate
        return losses[: min(self._options.candidates, _TIGHT_CANDIDATES if is_tight else len(losses))]

    def _new_gate(self, parent: Node, training: list[Hand]) -> Gate:
        from agentpro.learners.gate import Gate  # It loads NumPy, which --help has no need of.

        options, first = self._options, self._dev_deals_used
        wanted = range(first, first + options.dev_deals_at(self._lab.game.seats))
        gate = Gate(self._lab, parent.name, parent.policy, wanted, papers_rule=options.accept == "any")
        self._dev_deals_used = gate.deals.stop
        if options.gate == "redeal":
            gate.use_redeals(training)
        return gate

    def new_candidate(self, parent: Node, loss: Hand) -> Candidate:
        parent.children += 1
        name = f"{parent.name}.{parent.children}".removeprefix("root.")
        record = CandidateRecord(name, parent.name, loss.id, self._reflects_on)
        self._lab.log("candidate", record)
        node = Node(name, parent.policy, parent.depth + 1)
        return Candidate(parent, loss, node, record, self._options.rewrites)

    async def reflect_and_rewrite(self, candidate: Candidate) -> None:
        """Give the candidate a new guideline."""
        parent, latest = candidate.parent.policy, candidate.node.policy
        loss = None if self._reflects_on == "nothing" else candidate.loss
        failed = None if latest is parent else latest.guideline
        rewrite = await self._writer.rewrite(parent, loss, next(self._rewrites), failed)
        candidate.record.attempts.append(Attempt(rewrite.call, rewrite.fields, candidate.loss.payoff))
        candidate.tries_left -= 1
        candidate.rewritten = rewrite.policy is not None
        candidate.node.policy = rewrite.policy or latest

    async def verify(self, candidate: Candidate) -> None:
        """A guideline that was written from one lost deal must do better on it. Any other need only exist."""
        candidate.verified = candidate.rewritten
        must_replay = self._reflects_on == "loss" and "verification" not in self._options.without
        if candidate.rewritten and must_replay:
            candidate.verified = await self._does_better_on_the_lost_deal(candidate)
        if not candidate.verified and not candidate.tries_left:
            candidate.record.verdict = "unverified"

    async def _does_better_on_the_lost_deal(self, candidate: Candidate) -> bool:
        node, attempts = candidate.node, candidate.record.attempts
        phase = f"verify-{node.name}-{len(attempts) - 1}"
        [replay] = await self._lab.play(node.policy, [candidate.loss.deal], phase=phase)
        attempts[-1].replay = replay.id
        attempts[-1].payoff = replay.payoff
        return candidate.parent.gate.went_better(replay, candidate.loss)

    async def beats_its_parent_on_dev_deals(self, candidate: Candidate) -> bool:
        parent, node, record = candidate.parent, candidate.node, candidate.record
        if "gate" in self._options.without:
            record.verdict = "ungated"
            return True
        record.verdict, gain, record.deals = await parent.gate.judge(node.name, node.policy)
        record.gain, record.any_gain = gain, parent.gate.any_gain
        node.gain = parent.gain + gain.mean
        return record.verdict == "accepted"

    def backtrack(self, node: Node) -> None:
        """Log that the node has no candidate left."""
        self._lab.log("backtrack", node=node.name)
