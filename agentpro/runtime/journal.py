"""The journal of model calls: resume, replay, cache and budget behind one door."""

import asyncio
import json
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from hashlib import blake2b
from typing import Protocol

from agentpro.core.errors import AgentProError, BudgetSpent, ServiceError
from agentpro.core.model import REFUSED, Model, Reply, Request, Usage, found_contexts, request_counter
from agentpro.runtime.allowance import Allowance
from agentpro.runtime.budget import Budget, Documents
from agentpro.runtime.service_checks import AnswerCheck, RefusalCheck
from agentpro.runtime.service_report import TrafficWatch
from agentpro.runtime.spending import Spending

LONGEST_REPLY = 200_000


class CallStore(Protocol):
    """Where the journal keeps the calls that it has paid for."""

    def reply(self, key: str) -> Reply | None: ...

    def add(self, model: str, request: Request, reply: Reply, *, counted: bool) -> None: ...

    def count_unstored(self, model: str, change: int) -> None: ...

    def by_model(self, keys: Collection[str] | None = None) -> list[Usage]: ...


class JournalStore(Documents, Protocol):
    """What the journal needs of a run's store: its calls, and its documents."""

    @property
    def calls(self) -> CallStore: ...


class Journal:
    """Answers a call from the store, or else pays for it within the budget.

    Attributes:
        sent: The calls that this invocation has sent and stored.
        holds_refusals: Whether the service refused some of the stored calls. They are asked again, so
            the hands that are stored should be played again.
    """

    def __init__(self, store: JournalStore, budget: Budget) -> None:
        stored = store.calls.by_model()
        self.sent = 0
        self.holds_refusals = any(part.refused for part in stored)
        self._store = store
        self._spending = Spending(budget, stored)
        self._answers = AnswerCheck([*stored, *(part for spent in budget.elsewhere for part in spent.usage)])
        self._refusals = RefusalCheck()
        self._refused_now: set[str] = set()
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

    @property
    def refused(self) -> int:
        """How many of the replies that this invocation has needed were refusals."""
        return self._refusals.total

    def cost_of(self, keys: Collection[str] | None = None) -> float | None:
        """What those calls cost, or else all that this invocation has needed. None if that is unknown."""
        usage = self._store.calls.by_model(self._allowance.keys if keys is None else keys)
        return self.budget.prices.total_cost(usage)

    def learning(self, allowance: int | None) -> AbstractContextManager[None]:
        """Within the block, allow only that many calls."""
        return self._allowance.learning(allowance)

    def width(self, concurrency: int) -> int:
        """How many hands to have in play."""
        return self._spending.width(concurrency)

    def status(self) -> str:
        """For the progress line: the calls sent, and any that are waiting or have been retried."""
        return ", ".join([f"{self.sent} calls", *self._traffic.remarks()])

    async def find_contexts(self, models: Iterable[Model]) -> None:
        """Look up the models' contexts, for `context_of` to give for the rest of this task.

        A run keeps to the context with which it made its first call, so that a rerun has the same prompts.
        """
        contexts = self._store.get("contexts") or {}
        called = {part.model for part in self._store.calls.by_model() if part.calls}
        for model in {model.name: model for model in models}.values():
            find_context = getattr(model, "find_context", None)
            is_settled = model.name in called or getattr(model, "context_tokens", None)
            if find_context and not is_settled and self._may_pay(model) and (size := await find_context()):
                contexts[model.name] = size
                self._store.put("contexts", contexts)
        found_contexts.set(contexts)

    async def call(self, model: Model, request: Request) -> Reply:
        """The reply to a request: stored, shared with an equal call in flight, or newly paid for."""
        if self._traffic.meet(model):
            self._learn_prices(model)
        key = _key(model, request)
        self._allowance.need(key)
        while self._in_flight and key not in self._in_flight and self._spending.might_overspend():
            await asyncio.wait(self._in_flight.values(), return_when=asyncio.FIRST_COMPLETED)
        if key not in self._in_flight:
            stored = self._store.calls.reply(key)
            if stored and not self._asks_again(model, stored):
                self._refusals.count(model, stored, new_prompt=False)
                return stored
            self._pay(model, request, key)
            self._in_flight[key] = asyncio.create_task(self._send(model, request, key, is_new=not stored))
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

    def _asks_again(self, model: Model, stored: Reply) -> bool:
        """A refusal from an earlier invocation may have been the service's fault, which passes."""
        return stored.problem in REFUSED and stored.key not in self._refused_now and self._may_pay(model)

    def _may_pay(self, model: Model) -> bool:
        try:
            self._spending.check(model)
        except BudgetSpent:
            return False
        return self._allowance.has_room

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

    async def _send(self, model: Model, request: Request, key: str, *, is_new: bool) -> Reply:
        requests = _Requests(model, self._spending, self._store.calls)
        try:
            reply = _storable(await _generate(model, request, requests), key)
            self._answers.check(Usage.of(model.name, reply))
        except BaseException as error:
            requests.abandon()
            if isinstance(error, AgentProError) and not isinstance(error, BudgetSpent):
                self._failure = error
            raise
        finally:
            del self._in_flight[key]
            self._spending.ended(model, request)
        self._store.calls.add(model.name, request, reply, counted=requests.is_out)
        self._spending.charge(model, request, reply)
        self.sent += 1
        self._refusals.count(model, reply, new_prompt=is_new)
        if reply.problem in REFUSED:
            self._refused_now.add(key)
            self._failure = self._failure or self._refusals.outage(model)
            if self._failure:
                raise self._failure
        return reply


class _Requests:
    """Counts the requests behind one call. The budget already holds a place for the first.

    Attributes:
        is_out: Whether a request has left, and is counted in the store.
    """

    def __init__(self, model: Model, spending: Spending, calls: CallStore) -> None:
        self._model, self._spending, self._calls = model, spending, calls
        self.is_out = False

    def sending(self) -> None:
        if self.is_out:  # The last one brought no reply, but may have been paid for.
            self._spending.check(self._model)
            self._spending.lose_reply()
            self._spending.requests += 1
        self._calls.count_unstored(self._model.name, +1)
        self.is_out = True

    def turned_away(self) -> None:
        self._calls.count_unstored(self._model.name, -1)
        self.is_out = False

    def abandon(self) -> None:
        """The call will have no reply. If no request is out, its place in the budget is free again."""
        if self.is_out:
            self._spending.lose_reply()
        else:
            self._spending.requests -= 1


async def _generate(model: Model, request: Request, requests: _Requests) -> Reply:
    """Ask the model. A call to one that does not count its own requests is one request, unless it raises."""
    counts_requests = getattr(model, "counts_requests", False)
    request_counter.set(requests if counts_requests else None)
    if not counts_requests:
        requests.sending()
    try:
        return await model.generate(request)
    except Exception as error:
        if not counts_requests:
            requests.turned_away()
        if isinstance(error, AgentProError):
            raise
        raise ServiceError(f"The model {model.name} raised {type(error).__name__}: {error}") from error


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
