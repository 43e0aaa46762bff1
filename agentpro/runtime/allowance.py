"""The calls that learning may use, which is `--learn-calls`."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from agentpro.core.errors import BudgetSpent
from agentpro.runtime.budget import Documents


class Allowance:
    """Counts the distinct calls that this invocation needs, and limits them while it learns.

    Args:
        store: The run's documents.
        stored_calls: Gives the number of calls that the run holds.
    """

    def __init__(self, store: Documents, stored_calls: Callable[[], int]) -> None:
        self._store, self._stored_calls = store, stored_calls
        self._keys: set[str] = set()
        self._limit = self._left_to_pay = math.inf
        self._cut_at = 0

    @property
    def needed(self) -> int:
        """The calls needed so far, whether stored or sent. A spent allowance counts in full."""
        return max(len(self._keys), self._cut_at)

    @property
    def keys(self) -> frozenset[str]:
        """The keys of the calls needed so far."""
        return frozenset(self._keys)

    @property
    def has_room(self) -> bool:
        """Whether one more call may be paid for."""
        return self._left_to_pay > 0

    @contextmanager
    def learning(self, limit: int | None) -> Iterator[None]:
        """Within the block, need at most `limit` calls, and pay for no more than that over all reruns.

        The first limit ends a replay where the first attempt ended. The second is there because a replay
        meets the last, unfinished batch of calls in another order. The store holds the count for the stage
        that is not running, learning or test, so that a kill cannot leave it stale.
        """
        known, stored = self._store.get("stage_calls") or {"test": 0}, self._stored_calls()
        test_calls = known["test"] if "test" in known else stored - known["learning"]
        self._store.put("stage_calls", {"test": test_calls})
        self._limit = math.inf if limit is None else limit
        self._left_to_pay = self._limit - (stored - test_calls)
        yield
        self._limit = self._left_to_pay = math.inf
        self._store.put("stage_calls", {"learning": self._stored_calls() - test_calls})

    def need(self, key: str) -> None:
        """Count a call, or raise if it is one too many."""
        if key not in self._keys and len(self._keys) >= self._limit:
            self._stop()
        self._keys.add(key)

    def forget(self, key: str) -> None:
        """Take back a call that was never made."""
        self._keys.discard(key)

    def check(self) -> None:
        """Raise unless one more call may be paid for."""
        if not self.has_room:
            self._stop()

    def pay(self) -> None:
        self._left_to_pay -= 1

    def _stop(self) -> NoReturn:
        self._cut_at = int(self._limit)
        raise BudgetSpent(f"--learn-calls {self._cut_at} is spent")
