"""Policy iteration with no model: explore around the tally's rules, and tally all the hands again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.learners.exploration import RuleExplorer
from agentpro.learners.tally.table import MOST_SITUATIONS, Tally
from agentpro.learners.tally.values import Sample, own_samples
from agentpro.playbooks.bot import PlaybookBot

if TYPE_CHECKING:
    from agentpro.learners.lab import Lab

REDEALS = 4
MOST_DECISIONS = 1500


@dataclass
class Tallier:
    """Keeps a tally over rounds of play.

    Attributes:
        redeals: With a simulator, how often the unseen cards are dealt again to value a decision.
        most_decisions: The most decisions that are valued so in a round.
    """

    lab: Lab
    most_situations: int = MOST_SITUATIONS
    redeals: int = REDEALS
    most_decisions: int = MOST_DECISIONS
    _hands: list[Hand] = field(default_factory=list)
    _redealt: list[Sample] = field(default_factory=list)
    _rounds: int = 0
    _tally: Tally | None = None

    async def play_round(self, deals: int) -> Tally:
        """Play that many new deals, and return the tally of all so far."""
        lab = self.lab
        self._rounds += 1
        lab.report_progress(f"Tally: round {self._rounds}, {len(self._hands):,} hands played")
        explorer = RuleExplorer(self._playbook(), lab.game.certain_payoffs)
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
            lab.simulator_use = (
                f"the tally valued {len(self._redealt):,} decisions by {self.redeals} re-deals each"
            )
        assert self._tally is not None
        lab.log("tally", hands=len(self._hands), text=str(self._tally), situations=self._tally.situations)
        return self._tally

    def _playbook(self) -> Policy:
        return Policy(game=self.lab.game.family, lessons=self._tally.rules if self._tally else ())

    def _tally_of(self, samples: Sequence[Sample]) -> Tally:
        lab = self.lab
        return Tally.of(
            samples,
            self._hands,
            lab.game.certain_payoffs,
            lab.prompts,
            redealt=samples is self._redealt,
            most=self.most_situations,
        )
