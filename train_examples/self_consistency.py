"""Self-consistency (Wang et al., 2023): sample several chains of thought, and play the commonest answer.

agentpro play blackjack --agent train_examples/self_consistency.py:SelfConsistency --model NAME
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from agentpro import Decision, Game, LLMAgent, Model, Observation, Policy, Prompts, derive, together


class SelfConsistency:
    """An agent that votes. A run fills in the parameters named game, model, prompts and policy."""

    name = "self-consistency"

    def __init__(self, game: Game, model: Model, prompts: Prompts, policy: Policy, samples: int = 5) -> None:
        self.voter = LLMAgent(game, model, "cot", prompts=prompts, policy=policy, varied=True)
        self.samples = samples

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        seeds = [derive(seed, sample) for sample in range(self.samples)]
        answers = await together(self.voter.act(observation, earlier, own_seed) for own_seed in seeds)
        readable = [answer for answer in answers if not answer.fallback] or answers
        votes = Counter(answer.action for answer in readable)
        winner = max(readable, key=lambda answer: votes[answer.action])

        tally = ", ".join(f"{action} {count}" for action, count in votes.most_common())
        calls = tuple(call for answer in answers for call in answer.calls)
        return replace(winner, notes=winner.notes | {"Votes": tally}, calls=calls)
