"""Agent-Pro (Zhang et al., 2024): policy-level reflection, verification, and depth-first search."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from agentpro.agents import prompts
from agentpro.core import stats
from agentpro.core.errors import InputError
from agentpro.core.policy import Estimate, Guideline, Policy
from agentpro.core.records import Hand
from agentpro.learners.grounded.counterfactual import Follower, Simulator
from agentpro.learners.lab import Lab
from agentpro.learners.reflector import Reflection, Reflector

_EVIDENCE_REDEALS = 200


@dataclass
class Node:
    """`gain` is the measured gain over the root, summed along the path."""

    name: str
    policy: Policy
    depth: int = 0
    gain: float = 0.0
    batch: int = 0
    scores: list[float] = field(default_factory=list)


async def agent_pro(lab: Lab, policy: Policy) -> AsyncGenerator[Policy, None]:
    search = Search(lab)
    best = root = Node("root", policy)
    async for node in search.descend(root):
        if node.gain > best.gain:
            best = node
            lab.log("best", node=node.name)
            yield node.policy
        if node.depth == lab.options.depth:
            return


class Search:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._options = lab, lab.options
        self._batches = count()
        self._dev_deals = lab.options.dev_deals_at(lab.table.game.seats)
        self._any_gain = lab.options.accept == "any"
        if self._dev_deals < stats.FEWEST_DEALS and not self._any_gain:
            raise InputError(f"Telling a gain from noise takes --dev-deals {stats.FEWEST_DEALS} or more.")
        if lab.options.evidence:
            Simulator.require(lab.table.game)

    async def descend(self, parent: Node) -> AsyncGenerator[Node, None]:
        """Every accepted node below `parent`, depth first. Running out of candidates is the backtrack."""
        parent.batch = next(self._batches)
        self._lab.tell(f"Agent-Pro: playing by {parent.name}")
        hands = await self._lab.train(parent.policy, parent.batch)
        losses = [hand for hand in hands if hand.payoff < 0 and hand.own_decisions]
        for number, loss in enumerate(losses[: self._options.candidates], 1):
            name = f"{parent.name}.{number}".removeprefix("root.")
            event = self._lab.log(
                "candidate", node=name, parent=parent.name, source=loss.id, verdict="unfinished"
            )
            event["attempts"] = []
            if not (policy := await self._verified_revision(parent, name, loss, hands, event["attempts"])):
                event["verdict"] = "unverified"
                continue
            child = Node(name, policy, parent.depth + 1)
            event["verdict"], gain, event["deals"] = await self._judge(parent, child)
            event["gain"] = gain.model_dump()
            if event["verdict"] == "accepted":
                child.gain = parent.gain + gain.mean
                yield child
                async for node in self.descend(child):
                    yield node
        self._lab.log("backtrack", node=parent.name)

    async def _verified_revision(
        self, parent: Node, name: str, loss: Hand, hands: list[Hand], attempts: list[dict[str, object]]
    ) -> Policy | None:
        """A revised policy that does better when the lost deal is replayed."""
        lab, failed = self._lab, None
        evidence = ""
        if self._options.evidence:
            simulator = Simulator(lab.table, Follower(parent.policy), hands, _EVIDENCE_REDEALS)
            evidence = "\n".join(measured.text for measured in simulator.measure(loss))
        for attempt in range(self._options.rewrites):
            reflection, guideline = await revise(
                lab.reflector, parent.policy, loss, failed, evidence, name, attempt
            )
            attempts.append({"call": reflection.call, "reflection": reflection.fields, "lost": loss.payoff})
            if guideline:
                policy, failed = parent.policy.changed(guideline=guideline), guideline
                [replay] = await lab.play(lab.seat(policy), [loss.deal], f"verify-{name}-{attempt}")
                attempts[-1] |= {"replay": replay.id, "payoff": replay.payoff}
                if replay.payoff > loss.payoff:
                    return policy
        return None

    async def _judge(self, parent: Node, child: Node) -> tuple[str, Estimate, int]:
        """The verdict on a candidate, its gain over its parent on the same deals, and how many it took."""
        full, gains = self._dev_deals, np.zeros(0)
        for deals in [full] if self._any_gain else [full // 4, full // 2, full]:
            # Each parent has its own deals, so the luck that got it accepted cannot hold back its children.
            first = parent.batch * full
            parent.scores += await self._scores(parent, first + len(parent.scores), first + deals, "parent")
            ours = await self._scores(child, first + len(gains), first + deals, "candidate")
            gains = np.append(gains, np.subtract(ours, parent.scores[len(gains) : deals]))
            # Stopping only ever rejects, so it cannot add false acceptances.
            if deals < full and gains.mean() <= (0 if deals == full // 2 else -stats.standard_error(gains)):
                return "dropped early", stats.estimate(gains), deals
        bar = gains.mean() if self._any_gain else stats.estimate(gains, level=0.9).low or 0
        return "accepted" if bar > 1e-12 else "rejected", stats.estimate(gains), full

    async def _scores(self, node: Node, first: int, end: int, role: str) -> list[float]:
        """The mean score of each dev deal over its K x K games. The paper's rule uses raw payoffs."""
        table = self._lab.seat(node.policy, "dev", rotation="paper")
        games = table.games_per_deal
        hands = await self._lab.play(table, range(first * games, end * games), f"dev-{node.name}-{role}")
        scores = [
            h.payoff if self._any_gain or h.adjusted_payoff is None else h.adjusted_payoff for h in hands
        ]
        return np.reshape(scores, (-1, games)).mean(1).tolist()


async def revise(
    reflector: Reflector,
    policy: Policy,
    loss: Hand,
    failed: Guideline | None,
    evidence: str,
    *about: int | str,
) -> tuple[Reflection, Guideline | None]:
    """Put a lost hand through the four checks, and rewrite the guideline and world model."""
    parts = prompts.guideline_review(policy.guideline, reflector.record(loss), failed, evidence)
    reflection = await reflector.reflect(
        prompts.AGENT_PRO_TASK, parts, prompts.CHECKS + prompts.GUIDELINE, *about
    )
    if not reflection.fields:
        return reflection, None
    sources = (*(policy.guideline.sources if policy.guideline else ()), loss.id)
    written = {field.label.lower(): reflection.fields[field.label] for field in prompts.GUIDELINE}
    return reflection, Guideline(**written, sources=sources[-10:])
