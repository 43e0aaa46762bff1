"""Agent-Pro (Zhang et al., 2024): policy-level reflection, verification, and depth-first search.

The agent plays by a guideline, stating beliefs about itself and its opponents as it goes. It then checks
those beliefs against what happened, and writes a better guideline. The search keeps a new guideline only if
it beats the old one on fresh deals.

The paper reflects on one lost hand, and first verifies the rewrite on that deal. One hand is mostly luck, so
by default the agent explores, and reflects on a tally of all its training hands.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from agentpro.agents.records import EXPLORED
from agentpro.core.game import Game
from agentpro.core.options import Normalized, OptionGroup, option
from agentpro.core.policy import Estimate, Policy
from agentpro.core.records import Hand
from agentpro.learners import guidelines
from agentpro.learners.lab import Lab
from agentpro.learners.learner import TRAIN_DEALS, Workload

if TYPE_CHECKING:
    from agentpro.learners.gate import Gate


_EXPLORED_SHARE = 0.5
_TALLIED_DEALS = 400


async def search(parent: Node, steps: Steps) -> AsyncIterator[Node]:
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


class AgentPro(OptionGroup):
    """The Agent-Pro learner, with its options."""

    name: ClassVar[str] = "agent-pro"
    title: ClassVar[str] = "Agent-Pro"
    style: ClassVar[str] = "belief"

    reflect_on: Annotated[Literal["tally", "loss", "nothing"], Normalized] = option(
        "tally",
        "Write guidelines from a tally of the training hands, from one loss (the paper's way), "
        "or from nothing (blind search, a control).",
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
    evidence: bool = option(False, "Show the reflector what each action was worth in simulation.")
    gate: Annotated[Literal["redeal", "paired"], Normalized] = option(
        "redeal",
        "Judge a candidate by re-dealing the unseen cards, where the table allows (redeal), "
        "or by its payoffs alone (paired).",
    )

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Yield each policy that is the best found so far."""
        best = root = Node("root", policy)
        async for node in search(root, Steps(lab, self)):
            if node.gain > best.gain:
                best = node
                lab.log("best", node=node.name)
                yield node.policy
            if node.depth == self.depth:
                return

    def reflects_on(self, game: Game) -> str:
        """What `reflect_on` says, except that a game with no features has nothing to tally its hands by."""
        from agentpro.games.sampling import sample_views  # It loads NumPy, which --help has no need of.

        if self.reflect_on == "tally" and not any(view.features for view in sample_views(game)):
            return "loss"
        return self.reflect_on

    def usual_train_deals(self, game: Game) -> int:
        return TRAIN_DEALS if self.reflects_on(game) == "loss" else _TALLIED_DEALS

    def dev_deals_at(self, seats: int) -> int:
        return self.dev_deals or (200 if seats == 1 else 30)

    def expected_calls(self, work: Workload) -> float:
        """The calls of a search that tries every candidate."""
        judging = self.dev_deals_at(work.seats) * work.seats**2 * work.calls_per_hand
        replay = work.calls_per_hand if self.reflect_on == "loss" else 0
        candidate = 2 + self.rewrites * (1 + replay) + judging
        return self.depth * (work.train_deals * work.calls_per_hand + judging + self.candidates * candidate)


@dataclass
class Node:
    """A policy in the search tree.

    Attributes:
        name: Its path from the root, such as "2.1".
        gain: Its measured gain over the root, summed along that path.
        hands: The training hands that it played, once it has been expanded.
        gate: What judges its candidates, once it has been expanded.
    """

    name: str
    policy: Policy
    depth: int = 0
    gain: float = 0.0
    hands: list[Hand] = field(default_factory=list)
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


class Steps:
    """The steps of the search, each of which also records what it did."""

    def __init__(self, lab: Lab, options: AgentPro) -> None:
        from agentpro.learners.gate import Gates  # It loads NumPy, which --help has no need of.

        self._lab = lab
        self._options = options
        self._batches = count()
        self._rewrites = count()
        self._reflects_on = options.reflects_on(lab.game)
        self._gates = Gates(
            lab,
            dev_deals=options.dev_deals_at(lab.game.seats),
            any_gain=options.accept == "any",
            redeal=options.gate == "redeal",
            evidence=options.evidence,
        )

    async def play_and_collect_losses(self, parent: Node) -> list[Hand]:
        """Play new training deals by the node's policy, and return as many losses as it may have children."""
        self._lab.report_progress(f"Agent-Pro: playing by {parent.name}")
        batch = next(self._batches)
        explore = 0 if self._reflects_on == "loss" else _EXPLORED_SHARE
        parent.hands = await self._lab.train(parent.policy, batch, explore=explore)
        parent.gate = self._gates.for_parent(parent.name, parent.policy, parent.hands, batch)
        losses = [hand for hand in parent.hands if hand.result == "lost" and hand.own_decisions]
        losses.sort(key=_explored_moves)  # A loss by its own choices says the most about its beliefs.
        return losses[: self._options.candidates]

    def new_candidate(self, parent: Node, loss: Hand) -> Candidate:
        parent.children += 1
        name = f"{parent.name}.{parent.children}".removeprefix("root.")
        record = CandidateRecord(name, parent.name, loss.id, self._reflects_on)
        self._lab.log("candidate", record)
        return Candidate(
            parent, loss, Node(name, parent.policy, parent.depth + 1), record, self._options.rewrites
        )

    async def reflect_and_rewrite(self, candidate: Candidate) -> None:
        """Give the candidate a new guideline."""
        reflection, guideline = await self._rewrite(candidate)
        candidate.record.attempts.append(Attempt(reflection.call, reflection.fields, candidate.loss.payoff))
        candidate.tries_left -= 1
        candidate.rewritten = guideline is not None
        if guideline:
            candidate.node.policy = candidate.parent.policy.changed(guideline=guideline)

    async def _rewrite(self, candidate: Candidate) -> guidelines.Rewrite:
        reflector, occasion = self._lab.reflector, [next(self._rewrites)]
        parent, loss, latest = candidate.parent, candidate.loss, candidate.node.policy
        if self._reflects_on == "nothing":
            return await guidelines.from_nothing(reflector, occasion)
        evidence = self._gates.evidence(parent.policy, loss, parent.hands)
        if self._reflects_on == "tally":
            return await guidelines.from_tally(
                reflector, parent.policy, parent.hands, loss, occasion, evidence=evidence
            )
        failed = None if latest is parent.policy else latest.guideline
        return await guidelines.from_loss(
            reflector, parent.policy, loss, occasion, failed=failed, evidence=evidence
        )

    async def verify(self, candidate: Candidate) -> None:
        """A guideline that was written from one lost deal must do better on it. Any other need only exist."""
        candidate.verified = candidate.rewritten
        if candidate.rewritten and self._reflects_on == "loss":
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
        judgement = await parent.gate.judge(node.name, node.policy)
        record.verdict = judgement.verdict
        record.gain = judgement.gain
        record.deals = judgement.deals
        node.gain = parent.gain + judgement.gain.mean
        return judgement.verdict == "accepted"

    def backtrack(self, parent: Node) -> None:
        """The node has no candidate left, so the search returns to its parent."""
        self._lab.log("backtrack", node=parent.name)


def _explored_moves(hand: Hand) -> int:
    return sum(EXPLORED in decision.notes for decision in hand.decisions)
