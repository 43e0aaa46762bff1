"""The journal of model calls: resume, replay, cache and budget behind one door."""

import asyncio
import json
from contextlib import AbstractContextManager
from dataclasses import replace
from hashlib import blake2b
from typing import Protocol

from agentpro.core.errors import AgentProError, BudgetSpent, ServiceError
from agentpro.core.model import Model, Reply, Request, Usage
from agentpro.runtime.allowance import Allowance
from agentpro.runtime.budget import Budget, Documents
from agentpro.runtime.service_report import TrafficWatch
from agentpro.runtime.spending import Spending

LONGEST_REPLY = 200_000


class CallStore(Protocol):
    """Where the journal keeps the calls that it has paid for."""

    def reply(self, key: str) -> Reply | None: ...

    def add(self, model: str, request: Request, reply: Reply) -> None: ...

    def by_model(self) -> list[Usage]: ...


class JournalStore(Documents, Protocol):
    """What the journal needs of a run's store: its calls, and its documents."""

    @property
    def calls(self) -> CallStore: ...


class Journal:
    """Answers a call from the store, or else pays for it within the budget.

    `sent` counts the calls that this invocation has sent and stored.
    """

    def __init__(self, store: JournalStore, budget: Budget) -> None:
        self.sent = 0
        self._store = store
        self._spending = Spending(budget, store.calls.by_model())
        self._allowance = Allowance(store, lambda: sum(part.calls for part in store.calls.by_model()))
        self._traffic = TrafficWatch()
        self._in_flight: dict[str, asyncio.Task[Reply]] = {}
        self._failure: AgentProError | None = None

    @property
    def budget(self) -> Budget:
        """The budget, with the prices of every model that has been called."""
        return self._spending.budget

    @property
    def needed(self) -> int:
        """The calls that this invocation has needed, whether stored or sent."""
        return self._allowance.needed

    def learning(self, allowance: int | None) -> AbstractContextManager[None]:
        """Within the block, allow only that many calls."""
        return self._allowance.learning(allowance)

    def width(self, concurrency: int) -> int:
        """How many hands to have in play."""
        return self._spending.width(concurrency)

    def status(self) -> str:
        """For the progress line: the calls sent, and any that are waiting or have been retried."""
        return ", ".join([f"{self.sent} calls", *self._traffic.remarks()])

    async def call(self, model: Model, request: Request) -> Reply:
        """The reply to a request: stored, shared with an equal call in flight, or newly paid for."""
        if self._traffic.meet(model):
            self._learn_prices(model)
        key = _key(model, request)
        self._allowance.need(key)
        while self._in_flight and key not in self._in_flight and self._spending.might_overspend():
            await asyncio.wait(self._in_flight.values(), return_when=asyncio.FIRST_COMPLETED)
        if key not in self._in_flight:
            if reply := self._store.calls.reply(key):
                return reply
            self._pay(model, request, key)
            self._in_flight[key] = asyncio.create_task(self._send(model, request, key))
            # A failure is reported once, by the first hand; asyncio would log it for every other call.
            self._in_flight[key].add_done_callback(lambda task: task.cancelled() or task.exception())
        # Shielded, since other hands may be waiting for the same call.
        return await asyncio.shield(self._in_flight[key])

    async def settle(self) -> None:
        """Wait for the calls in flight, which are paid for whether or not their hands go on."""
        await asyncio.gather(*self._in_flight.values(), return_exceptions=True)

    def _learn_prices(self, model: Model) -> None:
        """A user's part may make a model, with prices of its own, after the run has begun."""
        prices = self.budget.prices.including([model])
        if prices != self.budget.prices:
            prices.save(self._store)
            self._spending.reprice(prices, self._store.calls.by_model())

    def _pay(self, model: Model, request: Request, key: str) -> None:
        """Count one more call against every limit, or raise if one of them forbids it."""
        if self._failure:
            raise self._failure
        self._allowance.check()
        try:
            self._spending.check(model)
        except BudgetSpent:
            self._allowance.forget(key)
            raise
        self._allowance.pay()
        self._spending.started(model, request)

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
            self._spending.ended(model, request)
        self._store.calls.add(model.name, request, reply)
        self._spending.charge(model, request, reply)
        self.sent += 1
        return reply


def _key(model: Model, request: Request) -> str:
    greedy = getattr(model, "greedy", False) and not request.varied
    form = [(field.label, field.choices, field.max_tokens) for field in request.form]
    identity = [model.name, request.messages, form, None if greedy else request.seed]
    if request.free:
        identity.append("free")
    if request.chances:
        identity.append("chances")
    return blake2b(json.dumps(identity).encode(), digest_size=12).hexdigest()


def _storable(reply: Reply, key: str) -> Reply:
    problem = "it was far too long" if len(reply.text) > LONGEST_REPLY else reply.problem
    return replace(reply, text=_text(reply.text), reasoning=_text(reply.reasoning), problem=problem, key=key)


def _text(text: str) -> str:
    return text[:LONGEST_REPLY].encode(errors="replace").decode()  # Half a surrogate pair is not text.
