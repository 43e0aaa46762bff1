"""A stored run, for reading."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any

from agentpro.core.errors import StoreError, unknown
from agentpro.core.files import saved_path, typed_path
from agentpro.core.policy import Policy, normalize_name
from agentpro.core.records import Hand
from agentpro.core.results import Summary
from agentpro.storage.store import reading

EARLIER = "earlier-"


class Run:
    """A run as it was when opened. Only hands and calls are read later, as they are asked for.

    Attributes:
        settings: The options and parts that make the run what it is.
        fingerprints: Digests of the weights, prompts and code that the settings only name.
        events: Every reflection, candidate, trial and verdict of a learning run, in order.
        finished: Whether it wrote its summary. A run that was interrupted did not.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._if_replaced = folder, next_earlier_folder(folder)
        with reading(folder) as store:
            self.settings: dict[str, Any] = store.settings()
            self.fingerprints: dict[str, str] = store.get("fingerprints") or {}
            self.events: list[dict[str, Any]] = store.get("events") or []
            self._summary, self._policy = store.get("summary"), store.get("policy")
        self.finished = self._summary is not None

    @property
    def folder(self) -> Path:
        """Where its hands are. If a rerun has given others since it was opened, that is an earlier-N/."""
        return self._if_replaced if self._if_replaced.exists() else self._folder

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @cached_property
    def summary(self) -> Summary:
        """What summary.json holds."""
        source = (self.settings or {}).get("source")
        if source == "chart":
            raise StoreError(f"{self.folder} holds a chart, not hands. Make a run with agentpro play.")
        if source == "exploit":
            raise StoreError(f"{self.folder} holds an exploitability, not a run. See exploitability.json.")
        if not self.finished:
            raise StoreError(
                f"The run in {self.folder} has not finished. Go on with agentpro resume, "
                "or see its hands so far with agentpro report."
            )
        return self._summary

    @cached_property
    def policy(self) -> Policy | None:
        """The policy that the run ended with."""
        return self._policy and Policy.model_validate(self._policy)

    @cached_property
    def repeats(self) -> list["Run"]:
        """The runs that this one pools, one for each learning seed. Empty for an ordinary run."""
        return [Run(self.folder / name) for name in (self._summary or {}).get("repeats", [])]

    def hands(self, phase: str | None = None) -> Iterator[Hand]:
        """The hands that the summary describes, or those of a phase such as "before" or "train-1"."""
        if self.repeats:
            for repeat in self._holding(phase):
                yield from repeat.hands(phase)
            return
        summary = self._summary or vars(self).get("summary") or {"phase": "play", "hands": None}
        phase = normalize_name(phase or summary["phase"])
        with reading(self.folder) as store:
            if phase != summary["phase"] and phase not in (phases := store.phases()):
                raise unknown("phase", phase, phases)
            yield from islice(store.hands(phase), summary["hands"] if phase == summary["phase"] else None)

    def decisions(self, phase: str | None = None, *, everyone: bool = False) -> list[dict[str, Any]]:
        """A row for each of the agent's decisions, ready for `pandas.json_normalize`.

        A row has the fields of a `Decision`, and `hand`, `turn`, `payoff`, `best_action`, `regret`, `prompt`,
        `reply` and `messages`. With `everyone`, there is a row for every move of every seat.
        """
        return list(self.iter_decisions(phase, everyone=everyone))

    def iter_decisions(self, phase: str | None = None, *, everyone: bool = False) -> Iterator[dict[str, Any]]:
        """The rows of `decisions`, one at a time."""
        from agentpro.storage.decisions import DecisionRows  # It loads the games.

        for run in self._holding(phase):
            with reading(run.folder) as store:
                yield from DecisionRows(store, run.settings).of(run.hands(phase), everyone=everyone)

    def _holding(self, phase: str | None) -> list["Run"]:
        """The runs that hold a phase's hands. The untaught agent is tested by the first repeat alone."""
        return self.repeats[: 1 if normalize_name(phase) == "before" else None] or [self]

    def call(self, key: str) -> dict[str, Any] | None:
        """The messages, reply and token counts for one of a decision's `calls`."""
        if self.repeats:
            return next(filter(None, (repeat.call(key) for repeat in self.repeats)), None)
        with reading(self.folder) as store:
            return store.calls.get(key)


def open_run(run: str | Path | Run) -> Run:
    """Open a run by its folder, by a file in that folder, or by its name under save/.

    A name that has been used with several settings opens the run that was written last.
    """
    if isinstance(run, Run):
        return run
    path = saved_path(run)
    if path.is_file():
        return Run(path.parent)
    return Run(path if path == typed_path(run) else _latest(path))


def nested_runs(folder: Path) -> list[Path]:
    """The folders of the games, rows and seeds in an output folder that hold a run, less earlier copies."""
    files = (file for depth in (1, 2, 3) for file in folder.glob("*/" * depth + "run.db"))
    return sorted(file.parent for file in files if not file.parent.name.startswith(EARLIER))


def next_earlier_folder(folder: Path) -> Path:
    """Where the run in a folder will be kept, if a rerun replaces its hands."""
    return next(path for number in count(1) if not (path := folder / f"{EARLIER}{number}").exists())


def _latest(home: Path) -> Path:
    """Of the runs in `home`, `home/run-2` and so on, the one that was written last."""
    stores = [*home.glob("run.db"), *home.glob("run-[0-9]*/run.db")]
    return max(stores, key=lambda store: store.stat().st_mtime_ns).parent if stores else home
