"""Count a run's calls and their cost against its budget, while some of them are still in flight."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from agentpro.core.errors import BudgetSpent
from agentpro.core.model import Model, Reply, Request, Usage
from agentpro.runtime.budget import Budget, PriceList, Spent

Kind = tuple[str, ...]

_MARGIN = 2  # A call is expected to cost at most this many times the dearest of its kind so far.
_CALLS_PER_HAND = 16  # Kept in reserve for each hand in play, so that a budget ends on finished hands.


class Spending:
    """What has been spent of a budget.

    A call's cost is known only once it is answered. So each kind of call, such as one model's moves, is
    judged by its own past.

    Attributes:
        requests: Those that may have been paid for, and one for each call that is waiting to be sent.
    """

    def __init__(self, budget: Budget, stored: Sequence[Usage]) -> None:
        self.budget = budget
        self._count(stored)
        usage = [part for spent in self._all_spent(stored) for part in spent.usage]
        self._lost = sum(part.unstored for part in usage)
        self.requests = self._lost + sum(part.calls for part in usage)
        self._dearest: dict[Kind, float] = {}
        self._priced: Counter[Kind] = Counter()
        self._in_flight: Counter[Kind] = Counter()

    def reprice(self, prices: PriceList, stored: Sequence[Usage]) -> None:
        """Count the stored calls, and those to come, at other prices."""
        self.budget = replace(self.budget, prices=prices)
        self._count(stored)

    def check(self, model: Model) -> None:
        """Raise unless one more request to the model may be sent."""
        budget = self.budget
        budget.require_prices(model)
        lost = f", {self._lost:,} of it on requests whose replies were lost" if self._lost else ""
        if budget.calls is not None and self.requests >= budget.calls:
            raise BudgetSpent(f"--max-calls {budget.calls} is spent{lost}")
        if budget.cost is not None and self._cost >= budget.cost:
            raise BudgetSpent(f"--max-cost {budget.cost:g} is spent")
        if budget.cost is not None and self._unpriced > self._priced_calls:
            raise BudgetSpent(
                "--max-cost cannot be kept, since the server does not report tokens or a price is missing; "
                "use --max-calls"
            )

    def might_overspend(self) -> bool:
        """Whether the calls in flight could reach the limit on cost."""
        return self.budget.cost is not None and self._cost + self._exposure() >= self.budget.cost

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
        self._in_flight[_kind(model, request)] += 1

    def ended(self, model: Model, request: Request) -> None:
        self._in_flight[_kind(model, request)] -= 1

    def lose_reply(self) -> None:
        """Note that a request which may have been paid for will have no stored reply."""
        self._lost += 1

    def charge(self, model: Model, request: Request, reply: Reply) -> None:
        """Add the cost of an answered call."""
        cost = Usage.of(model.name, reply).cost_at(self.budget.prices.of(model.name))
        if cost is None:
            self._unpriced += 1
            return
        self._known_cost += cost
        self._priced_calls += 1
        if cost or not reply.problem:  # A refused prompt is free, and no guide to the next one.
            kind = _kind(model, request)
            self._dearest[kind] = max(cost, self._dearest.get(kind, 0))
            self._priced[kind] += 1

    @property
    def _cost(self) -> float:
        """All that was spent. A request whose cost is unknown counts as much as the average call."""
        average = self._known_cost / max(self._priced_calls, 1)
        return self._known_cost + average * (self._unpriced + self._lost)

    def _count(self, stored: Sequence[Usage]) -> None:
        runs = self._all_spent(stored)
        self._known_cost: float = sum(spent.cost for spent in runs)
        self._unpriced = sum(spent.unpriced for spent in runs)
        self._priced_calls = sum(spent.priced for spent in runs)

    def _all_spent(self, stored: Sequence[Usage]) -> list[Spent]:
        return [self.budget.prices.spent(stored), *self.budget.elsewhere]

    def _exposure(self) -> float:
        """A high guess at the cost of the calls in flight: infinite while a kind has more than are priced."""
        total = 0.0
        for kind, count in self._in_flight.items():
            if count > self._priced[kind]:
                return math.inf
            total += count * _MARGIN * self._dearest.get(kind, 0)
        return total


def _kind(model: Model, request: Request) -> Kind:
    return model.name, *request.kind
