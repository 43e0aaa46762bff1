"""Policy iteration with no model: explore around the tally's rules, and tally all the hands again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agentpro.core.agent import draw
from agentpro.core.policy import Policy
from agentpro.core.records import Decision, Hand, Observation
from agentpro.core.seeds import uniform
from agentpro.learners.knowledge import KnownGame
from agentpro.learners.lab import Lab
from agentpro.learners.tally.table import MOST_SITUATIONS, Tally
from agentpro.learners.tally.values import Sample, own_samples
from agentpro.playbooks.bot import PlaybookBot

_RANDOM_SHARE = 0.7


@dataclass
class Tallier:
    """Keeps a tally over rounds of play.

    Attributes:
        redeals: With a simulator, how often the unseen cards are dealt again to value a decision.
        most_decisions: The most decisions that are valued so in a round.
    """

    lab: Lab
    most_situations: int = MOST_SITUATIONS
    redeals: int = 4
    most_decisions: int = 1500
    _hands: list[Hand] = field(default_factory=list)
    _redealt: list[Sample] = field(default_factory=list)
    _rounds: int = 0
    _tally: Tally | None = None

    async def play_round(self, deals: int) -> Tally:
        """Play that many new deals, and return the tally of all so far."""
        lab = self.lab
        self._rounds += 1
        lab.report_progress(f"Tally: round {self._rounds}, {len(self._hands):,} hands played")
        explorer = RuleExplorer(self._playbook(), lab.game)
        numbers = range(len(self._hands), len(self._hands) + deals)
        hands = await lab.explore(explorer, numbers, f"tally-{self._rounds}")
        self._hands += hands

        is_redealt = lab.evidence == "redeals"
        if not (is_redealt and self._tally):  # The first rollouts need rules to follow, too.
            self._tally = self._tally_of(own_samples(self._hands, lab.game.certain_payoffs))
        if is_redealt:
            simulator = lab.simulator(PlaybookBot(self._playbook()), self._hands, self.redeals)
            self._redealt += await simulator.samples(hands, self.most_decisions)
            self._tally = self._tally_of(self._redealt)
            valued = len(self._redealt)
            lab.simulator_use = f"the tally valued {valued:,} decisions by {self.redeals} re-deals each"
        assert self._tally is not None
        lab.log("tally", hands=len(self._hands), text=str(self._tally), situations=self._tally.situations)
        return self._tally

    def _playbook(self) -> Policy:
        return Policy(game=self.lab.game.family, lessons=self._tally.rules if self._tally else ())

    def _tally_of(self, samples: Sequence[Sample]) -> Tally:
        certain, prompts, redealt = self.lab.game.certain_payoffs, self.lab.prompts, samples is self._redealt
        return Tally.of(samples, self._hands, certain, prompts, redealt=redealt, most=self.most_situations)


@dataclass(frozen=True)
class RuleExplorer:
    """Epsilon-greedy around a playbook, with each action's chance recorded. It plays on where that folds."""

    playbook: Policy
    game: KnownGame
    name = "explorer"

    async def act(self, observation: Observation, earlier: Sequence[Decision], seed: int) -> Decision:
        actions = self.game.uncertain_actions(observation)
        lesson = self.playbook.lesson_for(observation.features, observation.legal)
        chances = dict.fromkeys(actions, 1 / len(actions))
        if lesson and lesson.action in actions:
            chances = dict.fromkeys(actions, _RANDOM_SHARE / len(actions))
            chances[lesson.action] += 1 - _RANDOM_SHARE
        return Decision(draw(chances, uniform(seed)), chances=chances)
