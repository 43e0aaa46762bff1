"""The contract of a learner."""

from collections.abc import AsyncIterator
from typing import NamedTuple, Protocol, runtime_checkable

from agentpro.core.game import Game
from agentpro.core.policy import Policy
from agentpro.learners.lab import Lab

TRAIN_DEALS = 32


@runtime_checkable
class Learner(Protocol):
    """A way of learning in words. An async generator function of `(lab, policy)` is one too.

    It may also set `name`; `style`, the agent style that plays for it unless the user names another; and
    a method `usual_train_deals(game)`, the default of `lab.train_deals`.
    """

    def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        """Yield better and better policies. The last one is tested, even if the budget ends first.

        A rerun replays the learner against its stored calls, so its randomness must come from `lab.seed`.
        """


def usual_train_deals(learner: Learner, game: Game) -> int:
    """The deals that a learner plays in each of its steps, unless the user says otherwise."""
    own = getattr(learner, "usual_train_deals", None)
    return own(game) if own else TRAIN_DEALS


class Workload(NamedTuple):
    """What a learner needs to know to estimate its model calls."""

    calls_per_hand: float
    train_deals: int
    test_hands: int
    seats: int
