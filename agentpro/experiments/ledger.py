"""The ledger of an output folder: what all of its runs have spent, whichever command made them."""

from pathlib import Path

from agentpro.core.errors import StoreError
from agentpro.core.model import Usage
from agentpro.experiments.job import Job
from agentpro.runtime.budget import PriceList, Spent
from agentpro.storage.runs import EARLIER
from agentpro.storage.store import Store, reading, writing

# A folder of seeds, of rows, of rows with seeds, or of games with those.
_RUNS = ("*/run.db", "*/*/run.db", "*/*/*/run.db")


class Ledger:
    """The requests of every run under a folder, including rows and seeds that are no longer asked for.

    Each run counts its own in its run.db before they leave, so there is no second record to fall behind.
    """

    def __init__(self, folder: Path | None) -> None:
        self._entries: dict[Path, tuple[list[Usage], PriceList]] = {}
        files = [file for pattern in _RUNS for file in folder.glob(pattern)] if folder else []
        for file in files:
            if not file.parent.name.startswith(EARLIER):  # That is a copy, with the same calls.
                self.read(file.parent)

    def read(self, run: Path) -> None:
        """Take in what the run in that folder has spent so far."""
        try:
            with reading(run) as store:
                self._entries[run] = _entry(store)
        except StoreError:  # A run that was killed may have a change to roll back, or no tables yet.
            with writing(run, check=False) as store:
                self._entries[run] = _entry(store)

    def besides(self, job: Job) -> tuple[Spent, ...]:
        """What each run but the job's has spent, at the job's prices or else at its own."""
        return tuple(
            job.budget.prices.or_else(prices).spent(usage)
            for run, (usage, prices) in self._entries.items()
            if run != job.folder
        )


def _entry(store: Store) -> tuple[list[Usage], PriceList]:
    return store.calls.by_model(), PriceList().or_stored(store)
