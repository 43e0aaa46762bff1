"""The journal of model calls: resume, replay, cache and budget in one mechanism."""

import asyncio
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import NoReturn

from agentpro.core.errors import AgentProError, BudgetSpent, ServiceError
from agentpro.core.model import Model, Reply, Request
from agentpro.runtime.budget import Budget
from agentpro.storage.store import Store

LONGEST_REPLY = 200_000
_CALLS_A_HAND = 16  # Kept in reserve for each hand in play, so that a budget ends on finished hands.


class Journal:
    """Answers a call from the store, or else pays for it within the budget."""

    def __init__(self, store: Store, budget: Budget) -> None:
        self.sent = 0
        self._used: set[str] = set()
        self._allowance = self._most_paid = math.inf
        self._cut_at = 0
        self._store, self._budget = store, budget
        self._in_flight: dict[str, asyncio.Task[Reply]] = {}
        self._failure: AgentProError | None = None
        usage = [*store.calls.usage().values(), *budget.elsewhere]
        self._paid = sum(part["calls"] for part in usage)
        self._cost = sum(
            budget.price(part["prompt_tokens"], part["completion_tokens"]) or 0 for part in usage
        )
        self._dearest = 0.0
        self._uncounted = any(part["uncounted"] for part in usage)

    @property
    def needed(self) -> int:
        """The calls this invocation has needed, paid for or not. A spent allowance counts in full."""
        return max(len(self._used), self._cut_at)

    @contextmanager
    def learning(self, allowance: int | None) -> Iterator[None]:
        """Within the block, need at most `allowance` calls, and pay for no more than that over all reruns.

        The first limit ends a replay where the first attempt ended. The second is there because a replay
        meets the last, unfinished batch of calls in another order. The store holds the count for the stage
        that is not running, learning or test, so that a kill cannot leave it stale.
        """
        known, stored = self._store.get("stage_calls") or {"test": 0}, self._stored()
        test = known["test"] if "test" in known else stored - known["learning"]
        self._store.put("stage_calls", {"test": test})
        self._allowance = math.inf if allowance is None else allowance
        self._most_paid = self._paid - (stored - test) + self._allowance
        yield
        self._allowance = self._most_paid = math.inf
        self._store.put("stage_calls", {"learning": self._stored() - test})

    def _stored(self) -> int:
        return sum(part["calls"] for part in self._store.calls.usage().values())

    def _stop_learning(self) -> NoReturn:
        self._cut_at = int(self._allowance)
        raise BudgetSpent(f"--learn-calls {self._cut_at} is spent")

    def wrap(self, model: Model) -> Model:
        return _Journaled(model, self)

    def width(self, concurrency: int) -> int:
        """How many hands to have in play: fewer as the budget runs out."""
        budget, left = self._budget, [concurrency * _CALLS_A_HAND]
        if budget.calls is not None:
            left.append(budget.calls - self._paid)
        if budget.cost is not None:
            left.append(int((budget.cost - self._cost) / self._dearest) if self._dearest else 0)
        return max(1, min(left) // _CALLS_A_HAND)

    async def call(self, model: Model, request: Request) -> Reply:
        key = _key(model, request)
        if key not in self._used:
            if len(self._used) >= self._allowance:
                self._stop_learning()
            self._used.add(key)
        while key not in self._in_flight and self._might_overspend():
            await asyncio.wait(self._in_flight.values(), return_when=asyncio.FIRST_COMPLETED)
        if key not in self._in_flight:
            if reply := self._store.calls.reply(key):
                return reply
            self._check_budget(key)
            self._paid += 1
            self._in_flight[key] = asyncio.create_task(self._send(model, request, key))
            # A failure is reported once, by the first hand; asyncio would log it for every other call.
            self._in_flight[key].add_done_callback(lambda task: task.cancelled() or task.exception())
        # Shielded, since other hands may be waiting for the same call.
        return await asyncio.shield(self._in_flight[key])

    async def settle(self) -> None:
        """Wait for the calls in flight, which are paid for whether or not their hands go on."""
        await asyncio.gather(*self._in_flight.values(), return_exceptions=True)

    def _might_overspend(self) -> bool:
        """Whether the calls in flight could reach the cap. Until one has been priced, any could."""
        if self._budget.cost is None or not self._in_flight:
            return False
        return not self._dearest or self._cost + len(self._in_flight) * self._dearest >= self._budget.cost

    def _check_budget(self, key: str) -> None:
        budget, reason = self._budget, ""
        if self._failure:
            raise self._failure
        if self._paid >= self._most_paid:
            self._stop_learning()
        if budget.calls is not None and self._paid >= budget.calls:
            reason = f"--max-calls {budget.calls} is spent"
        elif budget.cost is not None and self._cost >= budget.cost:
            reason = f"--max-cost {budget.cost:g} is spent"
        elif budget.cost is not None and self._uncounted:
            reason = "--max-cost cannot be kept, since the server does not report tokens"
        if reason:
            self._used.discard(key)
            raise BudgetSpent(reason)

    async def _send(self, model: Model, request: Request, key: str) -> Reply:
        try:
            reply = _storable(await model.generate(request), key)
        except AgentProError as error:
            self._failure = error
            raise
        except Exception as error:
            self._failure = ServiceError(f"The model {model.name} raised {type(error).__name__}: {error}")
            raise self._failure from error
        finally:
            del self._in_flight[key]
        self._store.calls.add(model.name, request, reply)
        self.sent += 1
        cost = self._budget.price(reply.prompt_tokens or 0, reply.completion_tokens or 0) or 0
        self._cost, self._dearest = self._cost + cost, max(self._dearest, cost)
        self._uncounted |= reply.prompt_tokens is None or reply.completion_tokens is None
        return reply


@dataclass(frozen=True)
class _Journaled:
    model: Model
    journal: Journal

    @property
    def name(self) -> str:
        return self.model.name

    async def generate(self, request: Request) -> Reply:
        return await self.journal.call(self.model, request)


def _key(model: Model, request: Request) -> str:
    greedy = getattr(model, "greedy", False) and not request.varied
    form = [(field.label, field.choices, field.max_tokens) for field in request.form]
    identity = [model.name, request.messages, form, None if greedy else request.seed]
    if request.free:
        identity.append("free")
    return blake2b(json.dumps(identity).encode(), digest_size=12).hexdigest()


def _storable(reply: Reply, key: str) -> Reply:
    problem = "it was far too long" if len(reply.text) > LONGEST_REPLY else reply.problem
    text = reply.text[:LONGEST_REPLY].encode(errors="replace").decode()  # Half a surrogate pair is not text.
    return replace(reply, text=text, problem=problem, key=key)
