"""The ledger of an output folder: the calls that each of its runs holds, and has paid for.

The rows and seeds of an experiment share one budget, and a call that one has made is free for the others.
Each run counts its requests in its own run.db before they leave, so no second record can fall behind.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from agentpro.core.errors import StoreError
from agentpro.core.model import Reply, Usage
from agentpro.storage.runs import nested_runs
from agentpro.storage.store import locked, reading, writing


@dataclass(frozen=True)
class Account:
    """One run's entry in the ledger.

    Attributes:
        paid: The calls that it paid for itself, and its requests that have no stored reply.
        keys: The journal keys of the replies that it holds.
        prices, fingerprints, contexts: Its stored documents of those names.
    """

    folder: Path
    paid: list[Usage]
    keys: set[str]
    prices: Mapping[str, Any]
    fingerprints: Mapping[str, str]
    contexts: Mapping[str, int]

    @classmethod
    def read(cls, folder: Path) -> Self:
        with ExitStack() as stack:
            try:
                store = stack.enter_context(reading(folder))
            except StoreError:  # A run that was killed may have a change to roll back, or no tables yet.
                store = stack.enter_context(writing(folder, check=False))
            documents = (store.get(name) or {} for name in ("prices", "fingerprints", "contexts"))
            return cls(folder, store.calls.paid(), store.calls.keys(), *documents)

    def reply(self, key: str) -> Reply | None:
        if key not in self.keys:
            return None
        with reading(self.folder) as store:
            return store.calls.reply(key)


@contextmanager
def open_ledger(folder: Path | None) -> Iterator[dict[Path, Account]]:
    """The account of every run under a folder, even one that is no longer asked for.

    No other process may open it meanwhile, since each would spend the whole budget.
    """
    if folder is None:
        yield {}
        return
    with locked(folder, "ledger.lock"):
        yield {run: Account.read(run) for run in nested_runs(folder)}
