"""The contract of a learner, and what the built-in methods share."""

from collections.abc import AsyncIterator
from typing import ClassVar, NamedTuple, Protocol, runtime_checkable

from agentpro.core.options import OptionGroup
from agentpro.core.policy import Policy
from agentpro.learners.lab import Evidence, Lab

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


class Workload(NamedTuple):
    """What a learner needs to know to estimate its model calls. `among_bots` if no opponent makes any."""

    calls_per_hand: float
    train_deals: int
    test_hands: int
    seats: int
    among_bots: bool


class Method(OptionGroup):
    """A built-in learner, whose fields are its options.

    Attributes:
        name: What `--method` calls it, and `title` what tables do.
        style: The agent style that plays for it unless the user names another.
        shown: The evidence that it can be shown, with its default first.
        keeps_a_tally: Whether it makes a tally itself, in hands that no model plays.
        skips_work: Whether it seldom makes all of its `expected_calls`, as when a retry is not needed.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    style: ClassVar[str] = "vanilla"
    shown: ClassVar[tuple[Evidence, ...]] = ("hands", "tally", "redeals")
    keeps_a_tally: ClassVar[bool] = False
    skips_work: ClassVar[bool] = False

    def learn(self, lab: Lab, policy: Policy) -> AsyncIterator[Policy]:
        raise NotImplementedError

    def expected_calls(self, work: Workload) -> float:
        """The most calls that it makes without a budget."""
        raise NotImplementedError


def keeps_a_tally(learner: Learner) -> bool:
    """Whether the learner makes its own tally, and so needs none from the lab."""
    return isinstance(learner, Method) and learner.keeps_a_tally
