"""Reflective prompt evolution, in the manner of GEPA (Agrawal et al., 2025).

agentpro learn blackjack --method train_examples/prompt_evolution.py:PromptEvolution --model NAME
"""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from random import Random

from agentpro import Field, Hand, Lab, Policy

TASK = "Below are your instructions and some hands that you played by them. Write better instructions."
FORM = [Field("Instructions", "how to choose an action in any hand", max_tokens=200)]


@dataclass
class Candidate:
    """A policy, and its payoff on each dev deal."""

    policy: Policy
    scores: list[float]


@dataclass
class PromptEvolution:
    """A learner that keeps a pool of instructions, and rewrites those that are the best on some deal."""

    generations: int = 8
    minibatch: int = 4
    name = "prompt-evolution"

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        random = Random(lab.seed)
        pool = [await evaluate(lab, policy)]
        for generation in range(self.generations):
            parent = pick_from_pareto_front(pool, random).policy
            deals = range(generation * self.minibatch, (generation + 1) * self.minibatch)
            hands = await lab.play(parent, deals)
            child = await rewrite(lab, parent, hands, generation)
            improved = sum(payoffs(await lab.play(child, deals))) > sum(payoffs(hands))
            lab.log("generation", instructions=child.instructions, improved=improved)
            if improved:
                pool.append(await evaluate(lab, child))
                yield max(pool, key=lambda candidate: sum(candidate.scores)).policy


def payoffs(hands: Sequence[Hand]) -> list[float]:
    return [hand.low_variance_payoff for hand in hands]


async def evaluate(lab: Lab, policy: Policy) -> Candidate:
    hands = await lab.play(policy, range(lab.train_deals), split="dev")
    return Candidate(policy, payoffs(hands))


def pick_from_pareto_front(pool: Sequence[Candidate], random: Random) -> Candidate:
    """The best candidate on a random dev deal, so that one which leads on more deals is picked more."""
    deal = random.randrange(len(pool[0].scores))
    best = max(candidate.scores[deal] for candidate in pool)
    return random.choice([candidate for candidate in pool if candidate.scores[deal] == best])


async def rewrite(lab: Lab, parent: Policy, hands: Sequence[Hand], generation: int) -> Policy:
    """The parent with new instructions, or as it was if the model's reply was unusable."""
    material = [f"Your instructions: {parent.instructions or 'none yet'}", *map(lab.record, hands)]
    reflection = await lab.reflect(TASK, material, FORM, generation)
    return parent.changed(instructions=reflection.fields.get("Instructions", parent.instructions))
