"""How often Agent-Pro's gate accepts a better candidate, and one that is not: python benchmarks/acceptance.py

Each trial offers the gate one candidate, on its own 200 dev deals of Blackjack.
"""

import tempfile
from collections.abc import AsyncIterator, Callable
from functools import partial
from random import Random
from typing import Any

import agentpro
from agentpro import Lab, Policy
from agentpro.core import stats
from agentpro.learners.gate import Gate

PARENT, CANDIDATE = "the parent", "the candidate"


def near_optimal(total: int, soft: bool, up_card: int) -> bool:
    """Whether to hit, by a table of four lines."""
    if soft:
        return total < 18 or (total == 18 and up_card >= 9)
    if total == 12:
        return up_card not in (4, 5, 6)
    return total < 12 or (total < 17 and up_card >= 7)


def hit_below_17(total: int, soft: bool, up_card: int) -> bool:
    return total < 17


class Player:
    """Hits below 17 as the parent, and by `candidate` as the candidate. A share of its moves are random."""

    name = "player"

    def __init__(self, policy: Policy, candidate: Callable[..., bool], noise: float) -> None:
        self.role = policy.instructions
        self.hits = candidate if self.role == CANDIDATE else hit_below_17
        self.noise = noise

    async def act(self, observation: Any, earlier: Any, seed: int) -> agentpro.Decision:
        random = Random(f"{seed}{self.role}")
        if random.random() < self.noise:
            return agentpro.Decision(random.choice(observation.legal))
        return agentpro.Decision("hit" if self.hits(**observation.features) else "stand")


def acceptances(
    options: dict[str, Any], trials: int, candidate: Callable[..., bool], noise: float
) -> list[bool]:
    """Whether the gate, with those of Agent-Pro's options, accepted the candidate in each trial."""
    settings, verdicts = agentpro.AgentPro(**options), []

    async def offer(lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        parent = policy.changed(instructions=PARENT)
        size = settings.dev_deals_at(1)
        for trial in range(trials):
            deals = range(trial * size, (trial + 1) * size)
            gate = Gate(lab, f"parent-{trial}", parent, deals, papers_rule=settings.accept == "any")
            if settings.gate == "redeal":
                gate.use_redeals(await lab.train(parent, trial))
            judgement = await gate.judge(f"candidate-{trial}", policy.changed(instructions=CANDIDATE))
            verdicts.append(judgement.verdict == "accepted")
        yield policy

    with tempfile.TemporaryDirectory() as folder:
        quick = {"hands": 1, "before": False, "report": False, "model": agentpro.ScriptedModel("")}
        agent = partial(Player, candidate=candidate, noise=noise)
        agentpro.learn("blackjack", method=offer, agent=agent, out=folder, **quick)
    return verdicts


def true_acceptances(options: dict[str, Any], trials: int) -> list[bool]:
    """The candidate plays nearly optimally, and gains about 0.037 bets per hand."""
    return acceptances(options, trials, near_optimal, noise=0)


def false_acceptances(options: dict[str, Any], trials: int) -> list[bool]:
    """The candidate is the parent with other random draws, as a sampled model with a new prompt would be."""
    return acceptances(options, trials, hit_below_17, noise=0.3)


def share(verdicts: list[bool]) -> str:
    rate = stats.rate(verdicts)
    return f"{rate.mean:.1%} ({rate.low:.1%} to {rate.high:.1%})"


if __name__ == "__main__":
    print("| Gate | Better candidate accepted | Equal candidate accepted |\n| --- | --- | --- |")
    for options in {}, {"gate": "redeal"}, {"accept": "any"}:
        rates = share(true_acceptances(options, 100)), share(false_acceptances(options, 400))
        print(f"| {options or 'default'} | {' | '.join(rates)} |", flush=True)
