"""The budget: prices, the limits on calls and cost, and what has been spent of them.

The rows and seeds of an experiment share one budget, and a call that one has made is free for the others.
Each run counts its requests in its own run.db before they leave, so no second record can fall behind.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NoReturn, Self

from pydantic import TypeAdapter

from agentpro.core.errors import BudgetSpent, InputError, StoreError
from agentpro.core.model import Model, Prices, Reply, Request, Usage, traits_of
from agentpro.storage.runs import nested_runs
from agentpro.storage.store import Store, locked, reading, writing

_MARGIN = 2  # A call is expected to cost at most this many times the dearest of its kind so far.
_CALLS_PER_HAND = 16  # Kept in reserve for each hand in play, so that a budget ends on finished hands.


@dataclass(frozen=True)
class PriceList:
    """The prices of a run's models: those that each has of its `own`, by name, and else the `usual`."""

    usual: Prices | None = None
    own: Mapping[str, Prices] = field(default_factory=dict)

    def of(self, model: str) -> Prices | None:
        return self.own.get(model) or self.usual

    def including(self, models: Iterable[Model]) -> Self:
        """A copy that knows the prices which those models carry."""
        carried = {model.name: prices for model in models if (prices := traits_of(model).prices)}
        return replace(self, own={**self.own, **carried})

    def total_cost(self, usage: Sequence[Usage]) -> float | None:
        """What the calls cost, or None if that is unknown for any of them."""
        costs = [part.cost_at(self.of(part.model)) for part in usage]
        has_prices = self.usual or self.own or any(part.cost is not None for part in usage)
        return sum(filter(None, costs), 0.0) if has_prices and None not in costs else None

    @classmethod
    def read(cls, store: Store) -> Self:
        """The prices that the run last had."""
        return TypeAdapter(cls).validate_python(store.get("prices") or {})

    def or_else(self, other: Self) -> Self:
        """These prices, and where they are silent, the other's."""
        return replace(self, usual=self.usual or other.usual, own={**other.own, **self.own})

    def save(self, store: Store) -> None:
        if self.usual or self.own:
            store.put("prices", asdict(self))


@dataclass(frozen=True)
class Account:
    """A run's entry in the ledger: what it `paid` for itself, the `keys` it holds, and three documents."""

    folder: Path
    paid: list[Usage]
    keys: set[str]
    prices: PriceList
    fingerprints: Mapping[str, str]
    contexts: Mapping[str, int]

    @classmethod
    def read(cls, folder: Path) -> Self:
        with ExitStack() as stack:
            try:
                store = stack.enter_context(reading(folder))
            except StoreError:  # A run that was killed may have a change to roll back, or no tables yet.
                store = stack.enter_context(writing(folder, check=False))
            documents = (store.get(name) or {} for name in ("fingerprints", "contexts"))
            return cls(folder, store.calls.paid(), store.calls.keys(), PriceList.read(store), *documents)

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


@dataclass(frozen=True)
class Budget:
    """Limits on calls and cost, across reruns. They also cover the output folder's runs `elsewhere`."""

    calls: int | None = None
    cost: float | None = None
    prices: PriceList = field(default_factory=PriceList)
    elsewhere: tuple[Account, ...] = ()

    def with_stored_prices(self, store: Store) -> Self:
        """The budget, with the run's earlier prices where it has none. The result is remembered."""
        prices = self.prices if self.prices.usual else self.prices.or_else(PriceList.read(store))
        prices.save(store)
        return replace(self, prices=prices)

    def require_prices(self, model: Model) -> None:
        """Refuse a model whose calls the limit on cost could not count."""
        if self.cost is not None and not (self.prices.of(model.name) or traits_of(model).reports_cost):
            raise InputError(
                f"--max-cost needs the prices of {model.name}. Give --input-price and --output-price, "
                "or its own input_price and output_price, which may be 0."
            )


class Spending:
    """What has been spent of a budget, while some calls are still in flight.

    A call's cost is known only once it is answered. So each kind of call, such as one model's moves, is
    judged by its own past.

    Attributes:
        requests: Those that may have been paid for, and one for each call that is waiting to be sent.
        lost: Those of them that will have no stored reply.
    """

    def __init__(self, budget: Budget, paid: Sequence[Usage]) -> None:
        self.budget = budget
        self.reprice(budget.prices, paid)
        usage = [*paid, *(part for account in budget.elsewhere for part in account.paid)]
        self.lost = sum(part.unstored for part in usage)
        self.requests = self.lost + sum(part.calls for part in usage)
        self._dearest: dict[tuple[str, ...], float] = {}
        self._answered: Counter[tuple[str, ...]] = Counter()
        self._in_flight: Counter[tuple[str, ...]] = Counter()

    def reprice(self, prices: PriceList, paid: Sequence[Usage]) -> None:
        """Count the calls so far, and those to come, at these prices."""
        self.budget = replace(self.budget, prices=prices)
        self._known_cost, self._priced, self._unpriced = 0.0, 0, 0
        others = [(account.paid, prices.or_else(account.prices)) for account in self.budget.elsewhere]
        for usage, price_list in (paid, prices), *others:
            for part in usage:
                self._add(part, price_list.of(part.model))

    def check(self, model: Model) -> None:
        """Raise unless one more request to the model may be sent."""
        budget = self.budget
        budget.require_prices(model)
        lost = f", {self.lost:,} of it on requests whose replies were lost" if self.lost else ""
        if budget.calls is not None and self.requests >= budget.calls:
            raise BudgetSpent(f"--max-calls {budget.calls} is spent{lost}")
        if budget.cost is not None and self._cost >= budget.cost:
            raise BudgetSpent(f"--max-cost {budget.cost:g} is spent")
        if budget.cost is not None and self._unpriced > self._priced:
            raise BudgetSpent(
                "--max-cost cannot be kept, since the server does not report tokens or a price is missing; "
                "use --max-calls"
            )

    def might_overspend(self) -> bool:
        """Whether the calls in flight could reach the limit on cost."""
        if self.budget.cost is None:
            return False
        if not self._in_flight <= self._answered:  # Too few of some kind have been answered to judge it by.
            return True
        in_flight = sum(count * self._dearest.get(kind, 0) for kind, count in self._in_flight.items())
        return self._cost + _MARGIN * in_flight >= self.budget.cost

    def width(self, concurrency: int) -> int:
        """How many hands to have in play: fewer as the budget runs out."""
        budget, calls_left = self.budget, [concurrency * _CALLS_PER_HAND]
        if budget.calls is not None:
            calls_left.append(budget.calls - self.requests)
        dearest = max(self._dearest.values(), default=None)
        if budget.cost is not None and dearest != 0:
            calls_left.append(int((budget.cost - self._cost) / dearest) if dearest else 0)
        return max(1, min(calls_left) // _CALLS_PER_HAND)

    def started(self, model: Model, request: Request) -> None:
        self.requests += 1
        self._in_flight[model.name, *request.kind] += 1

    def ended(self, model: Model, request: Request) -> None:
        self._in_flight[model.name, *request.kind] -= 1

    def charge(self, model: Model, request: Request, reply: Reply) -> None:
        kind = model.name, *request.kind
        cost = self._add(Usage.of(model.name, reply), self.budget.prices.of(model.name))
        if cost is not None and (cost or not reply.problem):  # A refusal is free, and no guide to the next.
            self._dearest[kind] = max(cost, self._dearest.get(kind, 0))
            self._answered[kind] += 1

    def _add(self, usage: Usage, prices: Prices | None) -> float | None:
        cost = usage.cost_at(prices)
        if cost is not None:
            self._known_cost += cost
            self._priced += usage.calls
        elif prices or usage.uncounted:
            self._unpriced += usage.calls
        return cost

    @property
    def _cost(self) -> float:
        """All that was spent. A request whose cost is unknown counts as much as the average call."""
        return self._known_cost * (1 + (self._unpriced + self.lost) / max(self._priced, 1))


class Allowance:
    """The budget of learning alone, `--learn-calls`.

    It counts each distinct call that is needed, even one that is stored, so that a result does not depend
    on what was run before.
    """

    def __init__(self, store: Store) -> None:
        self.keys: set[str] = set()
        self.left_to_pay = self._limit = math.inf
        self._store = store
        self._cut_at = 0

    @property
    def needed(self) -> int:
        """The calls needed so far. A spent allowance counts in full."""
        return max(len(self.keys), self._cut_at)

    @contextmanager
    def learning(self, limit: int | None) -> Iterator[None]:
        """Within the block, need at most `limit` calls, and store no more than that over all reruns.

        The first limit ends a replay where the first attempt ended. The second is there because a replay
        meets the last, unfinished batch of calls in another order. While the run learns, the store holds
        the number of the test's calls, and the reverse. That one is at rest, so a kill leaves it true.
        """
        known, stored = self._store.get("stage_calls") or {"test": 0}, len(self._store.calls.keys())
        test_calls = known["test"] if "test" in known else stored - known["learning"]
        self._store.put("stage_calls", {"test": test_calls})
        self._limit = math.inf if limit is None else limit
        self.left_to_pay = self._limit - (stored - test_calls)
        yield
        self._limit = self.left_to_pay = math.inf
        self._store.put("stage_calls", {"learning": len(self._store.calls.keys()) - test_calls})

    def check(self) -> None:
        """Raise if no more calls may be stored."""
        if self.left_to_pay <= 0:
            self._stop()

    def need(self, key: str) -> None:
        """Count a call, or raise if it is one too many."""
        if key not in self.keys and len(self.keys) >= self._limit:
            self._stop()
        self.keys.add(key)

    def _stop(self) -> NoReturn:
        self._cut_at = int(self._limit)
        raise BudgetSpent(f"--learn-calls {self._cut_at} is spent")
