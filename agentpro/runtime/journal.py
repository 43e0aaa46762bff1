"""The journal: a persistent cache of model calls. Resuming, replaying and the budget all rest on it."""

import asyncio
import json
from collections.abc import Collection, Iterable
from dataclasses import replace
from hashlib import blake2b

from agentpro.core.errors import AgentProError, BudgetSpent, ServiceError
from agentpro.core.metering import request_counter
from agentpro.core.model import REFUSED, Model, Reply, Request, Usage, found_contexts, traits_of
from agentpro.core.sync import let_finish
from agentpro.core.text import well_formed
from agentpro.runtime.budget import Account, Allowance, Budget, Spending
from agentpro.runtime.services import AnswerCheck, RefusalCheck, TrafficWatch
from agentpro.storage.calls import Calls
from agentpro.storage.identity import has_same_model
from agentpro.storage.store import Store

LONGEST_REPLY = 200_000


class Journal:
    """Answers a call from the store, or from another run in its output folder, or else pays for it.

    `sent` counts this invocation's calls. If it `holds_refusals`, those calls are asked again.
    """

    def __init__(self, store: Store, budget: Budget) -> None:
        stored = store.calls.by_model()
        self.sent = 0
        self.holds_refusals = any(part.refused for part in stored)
        self._store = store
        self.spending = Spending(budget, store.calls.paid())
        self._answers = AnswerCheck([*stored, *(part for other in budget.elsewhere for part in other.paid)])
        self._sharers: dict[str, list[Account]] = {}
        self.refusals = RefusalCheck()
        self._refused_now: set[str] = set()
        self.allowance = Allowance(store)
        self._traffic = TrafficWatch()
        self._in_flight: dict[str, asyncio.Task[Reply]] = {}
        self._failure: AgentProError | None = None

    def cost_of(self, keys: Collection[str] | None = None) -> float | None:
        """What those calls cost, or else all that this invocation has needed. None if that is unknown."""
        usage = self._store.calls.by_model(self.allowance.keys if keys is None else keys)
        return self.spending.budget.prices.total_cost(usage)

    def status(self) -> str:
        """For the progress line: the calls sent, and any that are waiting or have been retried."""
        return ", ".join([f"{self.sent} calls", *self._traffic.remarks()])

    async def find_contexts(self, models: Iterable[Model]) -> None:
        """Look up the models' contexts, for `context_of` to give for the rest of this task.

        A run keeps to the context with which it made its first call, so that a rerun has the same prompts.
        """
        contexts = self._store.get("contexts") or {}
        called = {part.model for part in self._store.calls.by_model() if part.calls}
        for model in models:
            traits = traits_of(model)
            if model.name in called or traits.context_tokens:
                continue
            known = (other.contexts.get(model.name) for other in self._runs_with(model))
            size = next(filter(None, known), None)
            if not size and traits.find_context and self._may_pay(model):
                size = await traits.find_context()
            if size:
                contexts[model.name] = size
                self._store.put("contexts", contexts)
        found_contexts.set(contexts)

    async def call(self, model: Model, request: Request) -> Reply:
        """The reply to a request: stored, shared with an equal call in flight, or newly paid for."""
        if self._traffic.meet(model):
            self._learn_prices(model)
        key = _key(model, request)
        self.allowance.need(key)
        while self._in_flight and key not in self._in_flight and self.spending.might_overspend():
            await asyncio.wait(self._in_flight.values(), return_when=asyncio.FIRST_COMPLETED)
        if key not in self._in_flight:
            stored = self._store.calls.reply(key) or self._shared(model, request, key)
            if stored and not self._asks_again(model, stored):
                self.refusals.count(model, stored, new_prompt=False)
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

    def _runs_with(self, model: Model) -> list[Account]:
        """The other runs in the output folder in which the model's name stands for the same model."""
        name, others = model.name, self.spending.budget.elsewhere
        if name not in self._sharers:
            ours = self._store.get("fingerprints") or {}
            self._sharers[name] = [run for run in others if has_same_model(name, ours, run.fingerprints)]
        return self._sharers[name]

    def _shared(self, model: Model, request: Request, key: str) -> Reply | None:
        """Another run's reply to the same call. It is copied, so that each run's folder is complete."""
        replies = (run.reply(key) for run in self._runs_with(model))
        reply = next((reply for reply in replies if reply and reply.problem not in REFUSED), None)
        if reply:
            self.allowance.check()
            self.allowance.left_to_pay -= 1
            self._store.calls.add(model.name, request, reply, counted=False, shared=True)
        return reply

    def _learn_prices(self, model: Model) -> None:
        """A user's part may make a model, with prices of its own, after the run has begun."""
        prices = self.spending.budget.prices.including([model])
        if prices != self.spending.budget.prices:
            prices.save(self._store)
            self.spending.reprice(prices, self._store.calls.paid())

    def _asks_again(self, model: Model, stored: Reply) -> bool:
        """A refusal from an earlier invocation may have been the service's fault, which passes."""
        return stored.problem in REFUSED and stored.key not in self._refused_now and self._may_pay(model)

    def _may_pay(self, model: Model) -> bool:
        try:
            self.spending.check(model)
        except BudgetSpent:
            return False
        return self.allowance.left_to_pay > 0

    def _pay(self, model: Model, request: Request, key: str) -> None:
        """Count one more call against every limit, or raise if one of them forbids it."""
        if self._failure:
            raise self._failure
        self.allowance.check()
        try:
            self.spending.check(model)
        except BudgetSpent:
            self.allowance.keys.discard(key)
            raise
        self.allowance.left_to_pay -= 1
        self.spending.started(model, request)

    async def _send(self, model: Model, request: Request, key: str, *, is_new: bool) -> Reply:
        requests = _Requests(model, request, key, self.spending, self._store.calls)
        try:
            reply = _storable(await requests.generate(), key)
            self._answers.check(Usage.of(model.name, reply))
        except BaseException as error:
            requests.abandon()
            if isinstance(error, AgentProError) and not isinstance(error, BudgetSpent):
                self._failure = error
            raise
        finally:
            del self._in_flight[key]
            self.spending.ended(model, request)
        requests.store(reply)
        self.sent += requests.stored
        self.refusals.count(model, reply, new_prompt=is_new)
        if reply.problem in REFUSED:
            self._refused_now.add(key)
            self._failure = self._failure or self.refusals.outage(model)
            if self._failure:
                raise self._failure
        return reply


class _Requests:
    """The requests behind one call, each counted against the budget. It holds a place for the first."""

    def __init__(self, model: Model, request: Request, key: str, spending: Spending, calls: Calls) -> None:
        self._model, self._request, self._key = model, request, key
        self._spending, self._calls = spending, calls
        self._has_a_place, self._is_out = True, False
        self.stored = 0

    async def generate(self) -> Reply:
        """Ask the model. If it does not count its own requests, a call is one request, unless it raises."""
        model, counts_requests = self._model, traits_of(self._model).counts_requests
        request_counter.set(self if counts_requests else None)
        if not counts_requests:
            self.sending()
        try:
            return await model.generate(self._request)
        except Exception as error:
            if not counts_requests:
                self.turned_away()
            if isinstance(error, AgentProError):
                raise
            raise ServiceError(f"The model {model.name} raised {type(error).__name__}: {error}") from error

    def sending(self) -> None:
        if not self._has_a_place:
            self._spending.check(self._model)
            self._spending.requests += 1
        self._spending.lost += self._is_out  # The last one brought no reply, but may have been paid for.
        self._calls.count_unstored(self._model.name, +1)
        self._has_a_place, self._is_out = False, True
        let_finish(True)

    def turned_away(self) -> None:
        self._calls.count_unstored(self._model.name, -1)
        self._has_a_place, self._is_out = True, False
        let_finish(False)

    def discarded(self, reply: Reply) -> None:
        self.store(_storable(reply, f"{self._key}/{self.stored + 1}"))
        let_finish(False)

    def store(self, reply: Reply) -> None:
        self._calls.add(self._model.name, self._request, reply, counted=self._is_out)
        self._spending.charge(self._model, self._request, reply)
        self._is_out = False
        self.stored += 1

    def abandon(self) -> None:
        """The call will have no reply. A place in the budget that it has not used is free again."""
        self._spending.lost += self._is_out
        self._spending.requests -= self._has_a_place


def _key(model: Model, request: Request) -> str:
    greedy = traits_of(model).greedy and not request.varied
    form = [(field.label, field.choices, field.max_tokens) for field in request.form]
    identity = [model.name, request.messages, form, None if greedy else request.seed]
    if request.free:
        identity.append("free")
    if request.chances:
        identity.append("chances")
    return blake2b(json.dumps(identity).encode(), digest_size=12).hexdigest()


def _storable(reply: Reply, key: str) -> Reply:
    problem = "it was far too long" if len(reply.text) > LONGEST_REPLY else reply.problem
    text, reasoning = (well_formed(part[:LONGEST_REPLY]) for part in (reply.text, reply.reasoning))
    return replace(reply, text=text, reasoning=reasoning, problem=problem, key=key)
