"""A stored run, for reading."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from agentpro.errors import StoreError
from agentpro.files import typed_path
from agentpro.policy import Policy
from agentpro.records import Hand
from agentpro.store import reading


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self._document("settings")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        if (self.settings or {}).get("source") == "chart":
            raise StoreError(f"{self.folder} holds a chart, not hands. Make a run with agentpro play.")
        if (summary := self._document("summary")) is None:
            raise StoreError(f"The run in {self.folder} has not finished. Rerun its command to resume it.")
        return summary

    @cached_property
    def policy(self) -> Policy | None:
        """The policy that the run ended with."""
        stored = self._document("policy")
        return stored and Policy.model_validate(stored)

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        """Every reflection, candidate, trial and verdict of a learning run, in order."""
        return self._document("events") or []

    def hands(self, phase: str | None = None) -> Iterator[Hand]:
        """The hands that the summary describes, or those of a phase such as "before" or "train-1"."""
        with reading(self.folder) as store:
            summary = store.get("summary") or {"phase": "play", "hands": None}
            phase = phase or summary["phase"]
            yield from islice(store.hands(phase), summary["hands"] if phase == summary["phase"] else None)

    def call(self, key: str) -> dict[str, Any] | None:
        """The messages, reply and token counts for one of a decision's `calls`."""
        with reading(self.folder) as store:
            return store.call(key)

    def _document(self, name: str) -> Any:
        with reading(self.folder) as store:
            return store.get(name)


def open_run(run: str | Path | Run) -> Run:
    """Open a run by its folder, by a file in that folder, or by its name under save/."""
    if isinstance(run, Run):
        return run
    folder = typed_path(run)
    if folder.is_file():
        folder = folder.parent
    elif not folder.exists() and (Path("save") / folder).is_dir():
        folder = Path("save") / folder
    with reading(folder):
        return Run(folder)
