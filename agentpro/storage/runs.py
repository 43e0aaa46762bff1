"""A stored run, for reading."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from agentpro.core.errors import StoreError, unknown
from agentpro.core.files import saved_path
from agentpro.core.policy import Policy, tidy
from agentpro.core.records import Hand
from agentpro.storage.store import reading

_DOCUMENTS = ("settings", "summary", "policy", "events")


class Run:
    """A run as it was when opened. Only hands and calls are read later, as they are asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with reading(folder) as store:
            self._documents = {name: store.get(name) for name in _DOCUMENTS}

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self._documents["settings"]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        if (self.settings or {}).get("source") == "chart":
            raise StoreError(f"{self.folder} holds a chart, not hands. Make a run with agentpro play.")
        if (summary := self._documents["summary"]) is None:
            raise StoreError(
                f"The run in {self.folder} has not finished. Rerun its command to resume it; "
                "with --max-calls 0, that sums up the hands so far."
            )
        return summary

    @cached_property
    def policy(self) -> Policy | None:
        """The policy that the run ended with."""
        stored = self._documents["policy"]
        return stored and Policy.model_validate(stored)

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        """Every reflection, candidate, trial and verdict of a learning run, in order."""
        return self._documents["events"] or []

    def hands(self, phase: str | None = None) -> Iterator[Hand]:
        """The hands that the summary describes, or those of a phase such as "before" or "train-1"."""
        summary = self._documents["summary"] or {"phase": "play", "hands": None}
        phase = tidy(phase or summary["phase"])
        with reading(self.folder) as store:
            if phase != summary["phase"] and phase not in (phases := store.phases()):
                raise unknown("phase", phase, phases)
            yield from islice(store.hands(phase), summary["hands"] if phase == summary["phase"] else None)

    def call(self, key: str) -> dict[str, Any] | None:
        """The messages, reply and token counts for one of a decision's `calls`."""
        with reading(self.folder) as store:
            return store.calls.get(key)


def open_run(run: str | Path | Run) -> Run:
    """Open a run by its folder, by a file in that folder, or by its name under save/."""
    if isinstance(run, Run):
        return run
    path = saved_path(run)
    return Run(path.parent if path.is_file() else path)
