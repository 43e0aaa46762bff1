"""A learner of your own, with an option: explore, tally the results, and write rules from them.

agentpro learn blackjack-27-20 --method train_examples/rules_from_tally.py:RulesFromTally --train-deals 400
"""

from collections.abc import AsyncIterator
from typing import ClassVar

from agentpro import Field, Lab, OptionGroup, Policy, option

TASK = "Write the rules of play that these results support."
FORM = [Field("Instructions", 'a few rules in the form "When ..., do ..."', max_tokens=200)]


class RulesFromTally(OptionGroup):
    """Rewrites its instructions after each round of training deals, with no test of whether they help."""

    name: ClassVar[str] = "rules-from-tally"

    rewritings: int = option(2, "Rounds of playing and rewriting.", ge=1)

    async def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        for batch in range(self.rewritings):
            hands = await lab.train(policy, batch, explore=0.5)
            reflection = await lab.reflect(TASK, [lab.tally(hands)], FORM, batch)
            if reflection.fields:
                policy = policy.changed(instructions=reflection.fields["Instructions"])
                yield policy
