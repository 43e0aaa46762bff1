"""Read a run's stored hands and calls for the page, with its untaught test even if another run holds that."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

from agentpro.core.records import Decision, Hand
from agentpro.core.results import state_of
from agentpro.evaluation.comparison import mismatch
from agentpro.evaluation.diagnosis import add_verdicts
from agentpro.evaluation.pooling import first_seed
from agentpro.evaluation.scores import Scores
from agentpro.storage.decisions import DecisionRows
from agentpro.storage.runs import Run
from agentpro.storage.store import Store, reading

_OF_AN_AGENT = ("agent", "model", "policy", "prompts", "self_model", "belief", "analogy", "hints", "forecast")
_ENOUGH_TO_KNOW_A_TEXT = 80  # In letters and digits.
_ALL_HANDS = 2**62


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
    names = {*_OF_AN_AGENT, *(name for name, value in other.settings.items() if value)}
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
        after, before = Scores.of_run(self.run, "after"), Scores.of_phase(untaught, self._lent_phase, results)
        self.run = copy(self.run)
        self.run.summary = summary = deepcopy(self.run.summary)
        summary["state"] = state_of(summary)
        summary["learning"]["before"] = results
        add_verdicts(summary, {"after": after, "before": before})

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the stores open. A page may have too many runs to keep them all so."""
        with reading(self.run.folder) as self.store, reading(self._lender.folder) as self._lenders_store:
            self._rows = DecisionRows(self.store, self.run.settings)
            yield

    def _place_of(self, phase: str) -> tuple[Store, str]:
        """The store that holds a phase, and the phase's name there."""
        return (self._lenders_store, self._lent_phase) if phase == "before" else (self.store, phase)

    def events(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.run.events if event["kind"] == kind]

    def hands(self, phase: str) -> Iterator[Hand]:
        store, stored_as = self._place_of(phase)
        for hand in store.hands(stored_as):
            hand.id = phase + hand.id.removeprefix(stored_as)
            yield hand

    def hand(self, hand_id: str) -> Hand | None:
        """The hand with an id such as "after/3", if it is stored."""
        phase, _, number = hand_id.rpartition("/")
        store, stored_as = self._place_of(phase)
        hand = store.hand(f"{stored_as}/{number}")
        return hand and replace(hand, id=hand_id)

    def score(self, phase: str, name: str, hands: int = _ALL_HANDS) -> list[float]:
        """The named score of each of a phase's first hands."""
        store, stored_as = self._place_of(phase)
        return [value for _, value in store.score(stored_as, name, hands)]

    def choices(self, hand: Hand) -> dict[int, Decision]:
        """The agent's decisions by turn, with features and legal actions. A bot's come from a replay."""
        turns = enumerate(hand.decisions)
        own = {turn: made for turn, made in turns if made.seat == hand.seat and not made.forced}
        if all(made.legal for made in own.values()):
            return own
        return {
            row["turn"]: replace(own[row["turn"]], features=row["features"], legal=tuple(row["legal"]))
            for row in self._rows.of([hand], everyone=False)
        }

    def call(self, key: str) -> dict[str, Any] | None:
        """The model call with that journal key, if it is stored."""
        return self.store.calls.get(key) or self._lenders_store.calls.get(key)

    def material(self, key: str) -> str:
        """What a call was given to reflect on: its prompt, less the system message."""
        call = self.call(key) or {"messages": []}
        return next((said["content"] for said in call["messages"] if said["role"] == "user"), "")

    def call_that_wrote(self, text: str, given: str = "") -> str | None:
        """The key of a reflection whose reply held the text, and whose prompt held `given`."""
        wrote, read = (_letters(part)[:_ENOUGH_TO_KNOW_A_TEXT] for part in (text, given))
        matches = (key for key, prompt, reply in self._reflections if wrote in reply and read in prompt)
        return next(matches, None) if wrote else None

    @cached_property
    def _reflections(self) -> list[tuple[str, str, str]]:
        return [
            (key, _letters(self.material(key)), _letters(call["reply"]))
            for key in sorted(self.store.calls.keys())
            if (call := self.call(key)) and call["purpose"] == "reflect"
        ]


def _letters(text: str) -> str:
    """A text without what the reading of a reply may change: case, spaces and Markdown."""
    return re.sub(r"[\W_]+", "", text.lower())
