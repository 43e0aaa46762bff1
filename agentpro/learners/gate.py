"""Agent-Pro's gate: whether a candidate policy is better than its parent, on the same dev deals.

The paired gate takes the difference of their payoffs. The re-dealing gate values the decisions instead.
For any reference policy, a policy's expected payoff is the reference's plus the expected sum, over its
decisions, of the advantage of its action: what that action is worth, less what the reference would get
there (Kakade and Langford, 2002). So the difference of two such sums is an unbiased estimate of the gain.
Decisions that the two hands share cancel, and re-dealing takes most of the luck out of the rest.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agentpro.core import stats
from agentpro.core.agent import Bot
from agentpro.core.policy import Estimate, Policy
from agentpro.core.records import Hand, Observation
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
        if self._tree is None:
            return {observation.legal[0]: 1.0}
        if situation not in self._known:
            [chances] = self._tree.predict_proba(self._columns.transform([observation.features]))
            by_action = dict(zip(self._tree.classes_, chances, strict=True))
            self._known[situation] = {max(observation.legal, key=lambda one: by_action.get(one, 0.0)): 1.0}
        return self._known[situation]


class Gate:
    """Judges the candidates of one parent, on dev deals of its own.

    So the luck that got the parent accepted cannot hold back its children. A tight budget first gives up
    the rotation, and then some of the deals that are `wanted`.

    Attributes:
        rotate: Whether each deal is played K x K times.
        any_gain: Whether a gain need not be beyond noise: by the paper's rule, or with too few deals.
        simulator: What values the decisions, after `use_redeals`. Without one, this is the paired gate.
    """

    def __init__(self, lab: Lab, name: str, parent: Policy, wanted: range, *, papers_rule: bool) -> None:
        self.lab, self.parent_name, self.parent, self.papers_rule = lab, name, parent, papers_rule
        games = len(wanted) * lab.games_per_rotated_deal()
        affordable = lab.fitted(games, _SHARE_FOR_ONE_POLICY)
        self.rotate, self.deals = affordable == games, wanted[:affordable]
        self.any_gain = papers_rule or len(self.deals) < stats.FEWEST_DEALS
        self.simulator: Simulator | None = None
        self._parent_hands: list[Hand] = []

    def use_redeals(self, training: Sequence[Hand]) -> None:
        """Judge by re-deals, if they suit the table. The reference policy imitates the parent's hands."""
        lab = self.lab
        # A stand-in for an opponent would bias the values, and a game that removes luck has no need of them.
        if self.papers_rule or not lab.opponents_are_bots or lab.game.removes_luck or not lab.can_simulate:
            return
        use = f"candidates were judged by {_GATE_REDEALS} re-deals of each changed decision"
        if use not in lab.simulator_use:
            lab.simulator_use = "; ".join(filter(None, [lab.simulator_use, use]))
        # The closer the reference is to both policies, the less noise is left.
        replays = lab.simulator(Imitator([]), training, _GATE_REDEALS)
        reference = Imitator([turn for hand in training for turn in replays.own_turns(hand)])
        self.simulator = lab.simulator(reference, training, _GATE_REDEALS)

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
                return Judgement("dropped early", stats.t_interval(gains), stage)
        level = _REDEAL_LEVEL if self.simulator else _PAIRED_LEVEL
        sure_gain = gains.mean() if self.any_gain else stats.t_interval(gains, level=level).low or 0
        return Judgement("accepted" if sure_gain > _NO_GAIN else "rejected", stats.t_interval(gains), total)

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
