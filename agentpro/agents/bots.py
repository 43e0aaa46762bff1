"""Agents that need no model."""

from collections.abc import Mapping, Sequence

from agentpro.core.agent import Bot, fallback
from agentpro.core.game import Observation
from agentpro.core.policy import Policy
from agentpro.core.records import Decision
from agentpro.games.holdem.view import HoldemView


class RandomBot(Bot):
    name = "random"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        return dict.fromkeys(observation.legal, 1 / len(observation.legal))


class RuleBot(Bot):
    """Bets by hand strength in Hold'em; in Blackjack, hits below 17 as the dealer does."""

    name = "rule"

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        if not isinstance(observation, HoldemView):
            return {"hit" if int(observation.features["total"]) < 17 else "stand": 1.0}
        view = observation
        # The chance of being ahead of every opponent, were their cards random.
        ahead = view.strength ** (len(view.live) - 1)
        if "raise" in view.legal and ahead > 0.6 + 0.08 * view.raise_counts[view.street]:
            return {"raise": 1.0}
        if "check" in view.legal:
            return {"check": 1.0}
        return {"call" if ahead > view.pot_odds or view.draw else "fold": 1.0}


class PlaybookBot(Bot):
    """Follows a policy's lessons to the letter. Where none applies, it plays the counted fallback."""

    name = "playbook"

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        lesson = self.policy.lesson_for(observation.features, observation.legal)
        return {lesson.action if lesson else fallback(observation.legal): 1.0}

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        if lesson := self.policy.lesson_for(observation.features, observation.legal):
            return Decision(lesson.action, lessons=(lesson.headline,))
        return Decision(fallback(observation.legal), fallback=True)
