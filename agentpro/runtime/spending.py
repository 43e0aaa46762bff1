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
    """What has been spent of a budget. `calls` includes those in flight.

    A call's cost is known only once it is answered. So each kind of call, such as one model's moves, is
    judged by its own past.
    """

    def __init__(self, budget: Budget, stored: Sequence[Usage]) -> None:
        self.budget = budget
        spent = self._all_spent(stored)
        self.calls = sum(part.calls for part in spent)
        self._cost = sum(part.cost for part in spent)
        self._uncounted = any(part.uncounted for part in spent)
        self._dearest: dict[Kind, float] = {}
        self._priced: Counter[Kind] = Counter()
        self._in_flight: Counter[Kind] = Counter()

    def reprice(self, prices: PriceList, stored: Sequence[Usage]) -> None:
        """Count the stored calls, and those to come, at other prices."""
        self.budget = replace(self.budget, prices=prices)
        self._cost = sum(part.cost for part in self._all_spent(stored))

    def check(self, model: Model) -> None:
        """Raise unless one more call to the model may be sent."""
        budget = self.budget
        budget.require_prices(model)
        if budget.calls is not None and self.calls >= budget.calls:
            raise BudgetSpent(f"--max-calls {budget.calls} is spent")
        if budget.cost is not None and self._cost >= budget.cost:
            raise BudgetSpent(f"--max-cost {budget.cost:g} is spent")
        if budget.cost is not None and self._uncounted:
            raise BudgetSpent("--max-cost cannot be kept, since the server does not report tokens")

    def might_overspend(self) -> bool:
        """Whether the calls in flight could reach the limit on cost."""
        return self.budget.cost is not None and self._cost + self._exposure() >= self.budget.cost

    def width(self, concurrency: int) -> int:
        """How many hands to have in play: fewer as the budget runs out."""
        budget, calls_left = self.budget, [concurrency * _CALLS_PER_HAND]
        if budget.calls is not None:
            calls_left.append(budget.calls - self.calls)
        dearest = max(self._dearest.values(), default=None)
        if budget.cost is not None and dearest != 0:
            calls_left.append(int((budget.cost - self._cost) / dearest) if dearest else 0)
        return max(1, min(calls_left) // _CALLS_PER_HAND)

    def started(self, model: Model, request: Request) -> None:
        self.calls += 1
        self._in_flight[_kind(model, request)] += 1

    def ended(self, model: Model, request: Request) -> None:
        self._in_flight[_kind(model, request)] -= 1

    def charge(self, model: Model, request: Request, reply: Reply) -> None:
        """Add the cost of an answered call."""
        self._uncounted |= reply.prompt_tokens is None or reply.completion_tokens is None
        prices = self.budget.prices.of(model.name)
        was_filtered = reply.problem and not (reply.prompt_tokens or reply.completion_tokens)
        if not prices or was_filtered:  # A filtered prompt is free, and no guide to the next one.
            return
        cost = prices.cost(reply.prompt_tokens or 0, reply.completion_tokens or 0, reply.cached_tokens)
        self._cost += cost
        kind = _kind(model, request)
        self._dearest[kind] = max(cost, self._dearest.get(kind, 0))
        self._priced[kind] += 1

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
