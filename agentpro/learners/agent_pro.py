"""Agent-Pro (Zhang et al., 2024): policy-level reflection, verification, and depth-first search.

The agent plays by a guideline, stating beliefs about itself and its opponents as it goes. After a loss, it
checks those beliefs against what happened and writes a better guideline. The search keeps a new guideline
only if it does better in the hand that was lost, and then beats the old one on fresh deals.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from agentpro.agents.records import guideline_text
from agentpro.core.options import Normalized, OptionGroup, option
from agentpro.core.policy import Estimate, Guideline, Policy
from agentpro.core.records import Hand
from agentpro.learners.lab import Lab
from agentpro.learners.learner import Workload
from agentpro.learners.reflector import Reflection, Reflector

if TYPE_CHECKING:
    from agentpro.learners.gate import Gate


async def search(parent: Node, steps: Steps) -> AsyncIterator[Node]:
    """Agent-Pro's search. It yields every policy that it accepts below `parent`, depth first."""
    for loss in await steps.play_and_collect_losses(parent):
        candidate = steps.new_candidate(parent, loss)
        while not candidate.verified and candidate.tries_left:
            await steps.reflect_and_rewrite(candidate)
            await steps.verify_on_the_lost_deal(candidate)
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

    candidates: int = option(8, "Most candidates for each node.", ge=1)
    depth: int = option(3, "The search ends at this depth.", ge=1, le=100)
    rewrites: int = option(3, "Most tries at a guideline that does better in the lost hand.", ge=1)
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
        first_default="paired",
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

    def dev_deals_at(self, seats: int) -> int:
        return self.dev_deals or (200 if seats == 1 else 30)

    def expected_calls(self, work: Workload) -> float:
        """The calls of a search that tries every candidate."""
        judging = self.dev_deals_at(work.seats) * work.seats**2 * work.calls_per_hand
        candidate = 1 + self.rewrites * (1 + work.calls_per_hand) + judging
        return self.depth * (work.train_deals * work.calls_per_hand + judging + self.candidates * candidate)


async def reflect_and_rewrite(
    reflector: Reflector,
    policy: Policy,
    loss: Hand,
    *,
    occasion: Sequence[int | str],
    failed: Guideline | None = None,
    evidence: str = "",
) -> tuple[Reflection, Guideline | None]:
    """Put a lost hand through the four checks, and write a new guideline and world model from them.

    `failed` is an earlier rewrite that did no better. There is no guideline if a reply was unusable.
    """
    prompts = reflector.prompts
    checks_form = prompts.form("correctness", "consistency", "rationality", "reasons")
    guideline_form = prompts.form("goal", "strategy", "demonstration", "rules", "opponents")
    material = [
        prompts.section("agent_pro.current", guideline_text(policy.guideline)),
        reflector.record(loss),
        prompts.section("agent_pro.evidence", evidence),
    ]
    failure = prompts.section("agent_pro.failed", guideline_text(failed))
    task = prompts.text("agent_pro.task")

    if guideline_task := prompts.text("agent_pro.guideline_task"):
        # The checks are seeded by the hand alone, so that every rewrite for it shares one call.
        checks = await reflector.reflect(task, material, checks_form, loss.id)
        review = prompts.section("agent_pro.checks", "\n".join(map(": ".join, checks.fields.items())))
        written = await reflector.reflect(
            guideline_task, [*material, review, failure], guideline_form, *occasion
        )
        reflection = Reflection(checks.fields | written.fields, written.call)
    else:  # The brief wording asks for both in one call.
        form = checks_form + guideline_form
        reflection = written = await reflector.reflect(task, [*material, failure], form, *occasion)

    if not written.fields:
        return reflection, None
    earlier_sources = policy.guideline.sources if policy.guideline else ()
    parts = {part.label.lower(): written.fields[part.label] for part in guideline_form}
    return reflection, Guideline(**parts, sources=(*earlier_sources, loss.id)[-10:])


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
    verdict: str = "unfinished"
    attempts: list[Attempt] = field(default_factory=list)
    gain: Estimate | None = None
    deals: int | None = None


@dataclass
class Candidate:
    """A revision of a node's policy, written from one hand that the node lost."""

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
        parent.hands = await self._lab.train(parent.policy, batch)
        parent.gate = self._gates.for_parent(parent.name, parent.policy, parent.hands, batch)
        losses = [hand for hand in parent.hands if hand.result == "lost" and hand.own_decisions]
        return losses[: self._options.candidates]

    def new_candidate(self, parent: Node, loss: Hand) -> Candidate:
        parent.children += 1
        name = f"{parent.name}.{parent.children}".removeprefix("root.")
        record = CandidateRecord(name, parent.name, loss.id)
        self._lab.log("candidate", record)
        return Candidate(
            parent, loss, Node(name, parent.policy, parent.depth + 1), record, self._options.rewrites
        )

    async def reflect_and_rewrite(self, candidate: Candidate) -> None:
        """Give the candidate a new guideline. The reflector sees its last one, if that failed."""
        parent, node, attempts = candidate.parent, candidate.node, candidate.record.attempts
        reflection, guideline = await reflect_and_rewrite(
            self._lab.reflector,
            parent.policy,
            candidate.loss,
            occasion=(node.name, len(attempts)),
            failed=None if node.policy is parent.policy else node.policy.guideline,
            evidence=self._gates.evidence(parent.policy, candidate.loss, parent.hands),
        )
        attempts.append(Attempt(reflection.call, reflection.fields, candidate.loss.payoff))
        candidate.tries_left -= 1
        candidate.rewritten = guideline is not None
        if guideline:
            node.policy = parent.policy.changed(guideline=guideline)

    async def verify_on_the_lost_deal(self, candidate: Candidate) -> None:
        """Replay the lost deal by the new guideline, and see whether it goes better."""
        node, record = candidate.node, candidate.record
        if candidate.rewritten:
            phase = f"verify-{node.name}-{len(record.attempts) - 1}"
            [replay] = await self._lab.play(node.policy, [candidate.loss.deal], phase=phase)
            record.attempts[-1].replay = replay.id
            record.attempts[-1].payoff = replay.payoff
            candidate.verified = candidate.parent.gate.went_better(replay, candidate.loss)
        if not candidate.verified and not candidate.tries_left:
            record.verdict = "unverified"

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
