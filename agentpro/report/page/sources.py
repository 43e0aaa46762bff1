"""Find, in the hand that a lesson came from, the decision that it speaks of."""

from functools import cached_property

from agentpro.core import triggers
from agentpro.core.errors import InputError
from agentpro.report.page.packing import HandLink
from agentpro.storage.decisions import DecisionRows
from agentpro.storage.runs import Run
from agentpro.storage.store import Store


class Sources:
    """Makes the links from one run's lessons to their hands."""

    def __init__(self, run: Run, store: Store) -> None:
        self._run = run
        self._store = store

    def link(self, hand_id: str, trigger: str, action: str) -> HandLink:
        """A link to a decision where the trigger holds: if it can be, one that the action would change."""
        hand = self._store.hand(hand_id)
        try:
            conditions = triggers.parse(trigger)
            covered = [
                row
                for row in self._rows.of([hand] if hand else [], everyone=False)
                if triggers.matches(conditions, row["features"])
            ]
        except (InputError, KeyError, TypeError):  # A model's trigger may be unreadable, or fit no feature.
            covered = []
        changed = [row for row in covered if row["action"] != action]
        return HandLink(hand_id, next((row["turn"] for row in changed + covered), None))

    @cached_property
    def _rows(self) -> DecisionRows:
        return DecisionRows(self._store, self._run.settings)
