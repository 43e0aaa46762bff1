"""Agent-Pro's gate: whether a candidate policy is better than its parent, on the same dev deals.

The paired gate takes the difference of their payoffs. The re-dealing gate values the decisions instead.
For any reference policy, a policy's expected payoff is the reference's plus the expected sum, over its
decisions, of the advantage of its action: what that action is worth, less what the reference would get
there (Kakade and Langford, 2002). So the difference of two such sums is an unbiased estimate of the gain.
Decisions that the two hands share cancel, and re-dealing takes most of the luck out of the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agentpro.core import stats
from agentpro.core.agent import Bot
from agentpro.core.observation import Observation
from agentpro.core.policy import Estimate, Policy
from agentpro.core.records import Hand
from agentpro.core.sync import together
from agentpro.learners.lab import Lab
from agentpro.learners.simulator import Simulator

_SHARE_FOR_ONE_POLICY = 0.3  # Of the budget that is left, so that a parent and two candidates fit.
_GATE_REDEALS = 64
_NO_GAIN = 1e-12
# The low end of an interval at this level must be above zero: a one-sided test at 5%, or at 2.5%.
# Re-dealing has the power to spare, and it keeps false acceptances well under 5% where gains are skewed.
_PAIRED_LEVEL = 0.9
_REDEAL_LEVEL = 0.95


class Judgement(NamedTuple):
    """The verdict on a candidate, its gain per hand over its parent, and the deals that this took."""

    verdict: str
    gain: Estimate
    deals: int


class Imitator(Bot):
    """Behaviour cloning: a small decision tree over the features, fitted to an agent's turns."""

    name = "imitator"

    def __init__(self, turns: Sequence[tuple[Observation, str]]) -> None:
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.tree import DecisionTreeClassifier

        self._known: dict[object, Mapping[str, float]] = {}
        self._columns = DictVectorizer(sparse=False)
        self._tree = None
        if turns:
            inputs = self._columns.fit_transform([observation.features for observation, _ in turns])
            tree = DecisionTreeClassifier(min_samples_leaf=3, random_state=0)
            self._tree = tree.fit(inputs, [action for _, action in turns])

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        situation = (observation.legal, *observation.features.values())
        if situation not in self._known:
            self._known[situation] = {self._likeliest(observation): 1.0}
        return self._known[situation]

    def _likeliest(self, observation: Observation) -> str:
        if self._tree is None:
            return observation.legal[0]
        [chances] = self._tree.predict_proba(self._columns.transform([observation.features]))
        by_action = dict(zip(self._tree.classes_, chances, strict=True))
        return max(observation.legal, key=lambda action: by_action.get(action, 0.0))


class Gates:
    """Makes the gate of each node of one search."""

    def __init__(self, lab: Lab, *, dev_deals: int, any_gain: bool, redeal: bool) -> None:
        # A stand-in for an opponent would bias the values, and a game that removes luck has no need of them.
        suits_the_table = lab.opponents_are_bots and not lab.game.removes_luck and lab.can_simulate
        self._redeals = redeal and not any_gain and suits_the_table
        self._lab = lab
        self._dev_deals = dev_deals
        self._any_gain = any_gain
        self._deals_used = 0
        if self._redeals:
            use = f"candidates were judged by {_GATE_REDEALS} re-deals of each changed decision"
            lab.simulator_use = "; ".join(filter(None, [lab.simulator_use, use]))

    def for_parent(self, name: str, policy: Policy, training: Sequence[Hand]) -> "Gate":
        """Each parent has its own deals, so the luck that got it accepted cannot hold back its children.

        A tight budget first gives up the rotation, and then deals.
        """
        lab, games = self._lab, self._lab.games_per_rotated_deal()
        affordable = lab.fitted(self._dev_deals * games, _SHARE_FOR_ONE_POLICY)
        rotate = affordable == self._dev_deals * games
        size = min(self._dev_deals, affordable)
        deals = range(self._deals_used, self._deals_used + size)
        self._deals_used += size
        simulator = None
        if self._redeals:
            # The closer the reference is to both policies, the less noise is left.
            replays = lab.simulator(Imitator([]), training, _GATE_REDEALS)
            reference = Imitator([turn for hand in training for turn in replays.own_turns(hand)])
            simulator = lab.simulator(reference, training, _GATE_REDEALS)
        return Gate(lab, name, policy, deals, rotate, self._any_gain, simulator)


@dataclass
class Gate:
    """Judges the candidates of one parent. Without a `simulator`, it is the paired gate.

    Attributes:
        rotate: Whether each deal is played K x K times. It is, unless the budget is tight.
        papers_rule: Whether any gain in raw payoff is enough.
    """

    lab: Lab
    parent_name: str
    parent: Policy
    deals: range
    rotate: bool
    papers_rule: bool
    simulator: Simulator | None
    _parent_hands: list[Hand] = field(default_factory=list)

    @property
    def any_gain(self) -> bool:
        """Whether a gain need not be beyond noise: by the paper's rule, or with too few deals for a test."""
        return self.papers_rule or len(self.deals) < stats.FEWEST_DEALS

    def went_better(self, replay: Hand, loss: Hand) -> bool:
        """Whether the replay of a lost training deal paid more or, by re-dealing, was played better."""
        if replay.payoff > loss.payoff:
            return True
        return bool(self.simulator and self.simulator.gain(replay, loss) > _NO_GAIN)

    async def judge(self, name: str, policy: Policy) -> Judgement:
        """Play the dev deals in stages. Stopping early only ever rejects, so it adds no false acceptances."""
        total = len(self.deals)
        gains = np.zeros(0)
        for stage in [total] if self.any_gain else [total // 4, total // 2, total]:
            gains = np.append(gains, await self._gains(name, policy, self.deals[len(gains) : stage]))
            if stage < total and _trails(gains, halfway=stage == total // 2):
                return Judgement("dropped early", stats.estimate(gains), stage)
        level = _REDEAL_LEVEL if self.simulator else _PAIRED_LEVEL
        sure_gain = gains.mean() if self.any_gain else stats.estimate(gains, level=level).low or 0
        return Judgement("accepted" if sure_gain > _NO_GAIN else "rejected", stats.estimate(gains), total)

    async def _gains(self, name: str, policy: Policy, deals: range) -> np.ndarray:
        """The candidate's gain on each deal, over that deal's K x K games."""
        played = {hand.deal for hand in self._parent_hands}
        new_deals = [deal for deal in deals if deal not in played]
        parent_plays = self._play(self.parent, new_deals, f"dev-{self.parent_name}-parent")
        candidate_plays = self._play(policy, deals, f"dev-{name}-candidate")
        new_parents, candidates = await together([parent_plays, candidate_plays])
        self._parent_hands += new_parents
        parents = [hand for hand in self._parent_hands if hand.deal in deals]
        by_game = [self._gain(ours, theirs) for ours, theirs in zip(candidates, parents, strict=True)]
        return np.reshape(by_game, (len(deals), -1)).mean(1)

    def _gain(self, candidate: Hand, parent: Hand) -> float:
        if self.simulator:
            return self.simulator.gain(candidate, parent)
        if self.papers_rule:
            return candidate.payoff - parent.payoff
        return candidate.low_variance_payoff - parent.low_variance_payoff

    async def _play(self, policy: Policy, deals: Sequence[int], phase: str) -> list[Hand]:
        return await self.lab.play(policy, deals, split="dev", phase=phase, rotate=self.rotate)


def _trails(gains: np.ndarray, *, halfway: bool) -> bool:
    """Whether a candidate is behind: at all by halfway, or by a standard error before that."""
    return bool(gains.mean() <= (0 if halfway else -stats.standard_error(gains)))
