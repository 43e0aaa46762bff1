"""A run's stored hands and calls, with the test of its untaught agent even where another run holds that."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace

from agentpro.core.records import Decision, Hand
from agentpro.core.results import state_of
from agentpro.evaluation.comparison import mismatch
from agentpro.evaluation.diagnosis import graded_by_test
from agentpro.evaluation.learning import add_verdicts
from agentpro.evaluation.pooling import first_seed
from agentpro.evaluation.scores import Sample, Scores
from agentpro.storage.decisions import DecisionRows
from agentpro.storage.runs import Run
from agentpro.storage.store import Store, reading

_PARTS = ("agent", "model", "policy", "prompts", "self_model")
_SWITCHES = ("belief", "analogy", "hints", "forecast")


def untaught_run(run: Run, others: Sequence[Run]) -> Run | None:
    """The run's first seed, or a run in which the same agent met the same deals without learning."""
    if "learning" not in run.summary:
        return None
    if "before" in run.summary["learning"]:
        return first_seed(run)
    return next((other for other in others if _is_untaught(other, run)), None)


def _is_untaught(other: Run, run: Run) -> bool:
    if "learning" in other.summary or mismatch(other, run, deals=True):
        return False
    names = {*_PARTS, *_SWITCHES, *(name for name, value in other.settings.items() if value)}
    return all((run.settings.get(name) or None) == (other.settings.get(name) or None) for name in names)


class Records:
    """Reads one run, while it is `opened`. If it has no phase "before", that of `untaught` stands in.

    Attributes:
        run: The run. Its summary then has the borrowed test, and the verdict against it.
    """

    def __init__(self, run: Run, untaught: Run | None) -> None:
        self.run, self._lender, self._lent_phase = run, run, "before"
        if untaught and "before" not in run.summary["learning"]:
            self._borrow_from(untaught)

    def _borrow_from(self, untaught: Run) -> None:
        learning, self._lender = untaught.summary.get("learning"), untaught
        self._lent_phase = "before" if learning else untaught.summary["phase"]
        results = learning["before"] if learning else untaught.summary
        after = Scores.of_run(self.run, "after")
        before = Scores("before", results, [Sample.stored(untaught, self._lent_phase, results)])

        summary = deepcopy(self.run.summary)
        summary["state"] = state_of(summary)
        summary["learning"]["before"] = results
        add_verdicts(summary, {"after": after, "before": before})
        if "share_learned" in summary["learning"]:
            summary["learning"]["steps"] = graded_by_test(summary["learning"]["steps"], after, before)
        self.run = copy(self.run)
        self.run.summary = summary

    @contextmanager
    def opened(self) -> Iterator[None]:
        with reading(self.run.folder) as self.store, reading(self._lender.folder) as self.lenders_store:
            self._rows = DecisionRows(self.store, self.run.settings)
            yield

    def place_of(self, phase: str) -> tuple[Store, str]:
        """The store that holds a phase, and the phase's name there."""
        return (self.lenders_store, self._lent_phase) if phase == "before" else (self.store, phase)

    def hands(self, phase: str) -> Iterator[Hand]:
        store, stored_as = self.place_of(phase)
        for hand in store.hands(stored_as):
            hand.id = phase + hand.id.removeprefix(stored_as)
            yield hand

    def hand(self, hand_id: str) -> Hand | None:
        phase, _, number = hand_id.rpartition("/")
        store, stored_as = self.place_of(phase)
        hand = store.hand(f"{stored_as}/{number}")
        return hand and replace(hand, id=hand_id)

    def score(self, phase: str, name: str, hands: int) -> list[tuple[int, float]]:
        """The seed and the named score of each of a phase's first hands."""
        store, stored_as = self.place_of(phase)
        return store.score(stored_as, name, hands)

    def choices(self, hand: Hand) -> dict[int, Decision]:
        """The agent's decisions by turn, with features and legal actions. A bot's come from a replay."""
        own = {
            turn: made
            for turn, made in enumerate(hand.decisions)
            if made.seat == hand.seat and not made.forced
        }
        if all(made.legal for made in own.values()):
            return own
        return {
            row["turn"]: replace(own[row["turn"]], features=row["features"], legal=tuple(row["legal"]))
            for row in self._rows.of([hand], everyone=False)
        }
