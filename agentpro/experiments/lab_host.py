"""The run behind a lab. It stores the hands of learning, and grades them where the learner cannot see."""

from collections.abc import AsyncGenerator, Sequence, Set
from copy import deepcopy
from typing import get_args

from agentpro.agents.records import EXPLORED
from agentpro.core.errors import InputError
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.results import StepCounts
from agentpro.core.scorer import add_scores
from agentpro.core.sync import Workers
from agentpro.core.table import Table, known_strategies
from agentpro.evaluation.diagnosis import SLIGHT, Trial, count_steps
from agentpro.experiments.phases import TestRole, keep_role, role_named
from agentpro.experiments.session import Session


class LabHost:
    """Gives a learner's lab access to the run's arena and store."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._oracles = [scorer for scorer in session.job.scorers if scorer.oracle]
        self._trials = {session.job.policy: Trial(session.job.policy)}
        self._mistaken: dict[str, bool] = {}
        self._phases: set[str] = set()

    @property
    def workers(self) -> Workers | None:
        return self._session.arena.workers

    @property
    def calls(self) -> int:
        return self._session.journal.allowance.needed

    def hands(self, table: Table, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]:
        return self._session.arena.hands(table, numbers)

    def keep(self, table: Table, phase: str, number: int, hand: Hand, policy: Policy | None) -> None:
        if phase not in self._phases:
            self._open_phase(phase, table)
        if self._oracles:  # On a copy, so that the learner never sees what a solver says.
            hand = deepcopy(hand)
            players = table.changed(opponents=self._session.job.opponents).players(number)
            add_scores(hand, self._oracles, known_strategies(players, hand.seat))
        self._session.store.add_hand(phase, number, hand)
        if hand.regret is not None:
            chosen = (decision for decision in hand.own_decisions if EXPLORED not in decision.notes)
            self._mistaken[hand.id] = any((decision.cost or 0) > SLIGHT for decision in chosen)
            if policy:
                trial = self._trials.setdefault(policy, Trial(policy))
                trial.regrets[hand.seed, hand.rotation] = hand.regret

    def _open_phase(self, phase: str, table: Table) -> None:
        role = role_named(phase)
        if role in get_args(TestRole):
            raise InputError(
                f"The phase {phase!r} is kept for the test. Store these hands under another name."
            )
        if role in ("training", "dev"):
            role = "dev" if table.split == "dev" else "training"
        keep_role(self._session.store, phase, role)
        self._phases.add(phase)

    def grade(self, hands_shown: Set[str], yielded: Sequence[Policy]) -> StepCounts:
        """The learner's steps, by the hands that its reflector was shown and the policies that it played."""
        mistaken = {name: verdict for name, verdict in self._mistaken.items() if name in hands_shown}
        return count_steps(mistaken, list(self._trials.values()), yielded)

    def report_progress(self, step: str) -> None:
        self._session.monitor.describe(step)
