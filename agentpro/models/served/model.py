"""A model on a server: its queue, its retries, and what it tells the user when it fails."""

import asyncio
import logging
import random
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any

from agentpro.core.errors import InputError, ServiceError
from agentpro.core.metering import metered, request_counter
from agentpro.core.model import CUT_OFF, Reply, Request, Traffic
from agentpro.core.text import well_formed
from agentpro.models.providers import clean_spec, find_endpoint
from agentpro.models.secrets import Redactor, body_secrets, url_secrets
from agentpro.models.served.context import TruncationCheck, listed_context, ollama_context
from agentpro.models.served.dialect import Dialect
from agentpro.models.served.faults import Fault
from agentpro.models.served.throttle import Pacer, Window
from agentpro.models.settings import ModelSettings

if TYPE_CHECKING:
    from agentpro.models.served.connection import Connection

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 8.0
_LONGEST_DETAIL = 400


class ServedModel:
    """A model on a server, with its own address, key, sampling, prices and queue.

    Args:
        spec: PROVIDER:NAME, such as "openai:qwen3-8b" or "ollama:llama3.2".
        settings: The settings, if they are already gathered.
        options: Or else any that a config file's model may have, and `name` to tell it from others.
    """

    counts_requests = True

    def __init__(self, spec: str, settings: ModelSettings | None = None, **options: Any) -> None:
        self.spec = clean_spec(spec)
        if self.spec.startswith("hf:"):
            raise InputError(f"{self.spec} runs in this process. Use LocalModel.")
        self.settings = settings = settings or _own_settings(self.spec, options)
        self.endpoint = endpoint = find_endpoint(self.spec, settings)
        self._provider, _, self._model = self.spec.partition(":")

        self.name = settings.identify(self.spec)
        self.address = endpoint.url
        self.greedy = settings.temperature == 0
        self.prices = settings.prices
        self.context_tokens = settings.context_tokens
        self.reports_cost = self._provider == "openrouter"
        self.traffic = Traffic()
        self.dialect = Dialect(self._model, settings, endpoint)

        # A redirect drops the Authorization header, but would take any other secret along.
        other_secrets = [*body_secrets(settings.extra_body), *endpoint.header_secrets]
        in_url = url_secrets(endpoint.url, endpoint.query, self._model)
        self._redact = Redactor([endpoint.key, *other_secrets, *in_url])
        self._follows_redirects = not other_secrets
        if in_url:  # The HTTP library logs each URL.
            logging.getLogger("httpx2").addFilter(lambda log: self._redact(text := log.getMessage()) == text)

        self._slots = asyncio.Semaphore(settings.concurrency)
        # Short moves say nothing of how many long reflections a server can take, so each kind learns anew.
        self._windows: dict[tuple[str, ...], Window] = defaultdict(
            lambda: Window(settings.concurrency, settings.timeout)
        )
        self._pacer = Pacer(settings.rpm)
        self._truncation = TruncationCheck()
        self._answered = 0
        self._last_failure: ServiceError | None = None

    @metered
    async def generate(self, request: Request) -> Reply:
        self.traffic.open += 1
        try:
            reply = await self._send_until_answered(request)
        finally:
            self.traffic.open -= 1
        if self._truncation.was_cut(request.prompt, reply.prompt_tokens):
            what = f"dropped part of a long prompt, and read only {reply.prompt_tokens:,} tokens"
            advice = "Raise its context (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower --context-tokens."
            raise self._explain(Fault("cut prompt", what, advice=advice))
        return reply

    async def find_context(self) -> int | None:
        """The model's context in tokens, if its server says."""
        url, timeout = self.endpoint.url, self.settings.timeout
        if self._provider == "ollama":
            return await ollama_context(self._connection.fetch, url, self._model, timeout)
        give_up_at = monotonic() + timeout
        while True:
            try:
                return await listed_context(self._connection.fetch, url, self._model)
            except Fault as fault:
                if not fault.loading or monotonic() > give_up_at:
                    return None  # If the fault lasts, the first call will explain it.
            await asyncio.sleep(_FIRST_BACKOFF)

    @cached_property
    def _connection(self) -> "Connection":
        from agentpro.models.served.connection import Connection

        return Connection(self.endpoint, follow_redirects=self._follows_redirects)

    async def _send_until_answered(self, request: Request) -> Reply:
        window, earlier_failure = self._windows[request.kind], self._last_failure
        # It keeps its place between tries, so that a lasting fault shows after a few requests.
        async with window.place() as queue_again:
            failures, answered, started = 0, self._answered, monotonic()
            while True:
                body = self.dialect.body(request)
                try:
                    reply = await self._send(body, window, earlier_failure)
                except Fault as caught:
                    fault = caught
                else:
                    if reply.problem == CUT_OFF and _shows_reasoning(reply):
                        self.dialect.make_room(body)
                    if reply.problem != CUT_OFF or self.dialect.body(request) == body:
                        return reply
                    if counter := request_counter.get():
                        counter.discarded(reply)
                    continue

                self.dialect.learn(fault, body)
                if self.dialect.body(request) != body:
                    continue
                if fault.problem:
                    self.traffic.last_refusal = self._quote(fault)
                    return Reply("", 0, 0, fault.problem)

                still_loading = fault.loading and monotonic() - started < self.settings.timeout
                if not fault.transient or (failures >= self.settings.retries and not still_loading):
                    self._last_failure = self._explain(fault)
                    raise self._last_failure
                self.traffic.retries += 1
                self.traffic.last_fault = fault.brief
                await asyncio.sleep(fault.wait or _backoff(fault, failures))
                # A request that was crowded out, while others were answered, is no sign of a broken server.
                crowded_out = fault.overloaded and self._answered > answered
                if not (crowded_out or still_loading):
                    failures += 1
                answered = self._answered
                await queue_again()

    async def _send(
        self, body: dict[str, Any], window: Window, earlier_failure: ServiceError | None
    ) -> Reply:
        """One request, at the pace that the server allows. It counts unless the server turns it away."""
        async with self._slots:
            self._give_up_after(earlier_failure)
            await self._pacer.wait()
            self._give_up_after(earlier_failure)
            sent_at = monotonic()
            if counter := request_counter.get():
                counter.sending()
            self.traffic.in_flight += 1
            try:
                reply = await self._connection.chat(body, self.settings.timeout)
            except Fault as fault:
                if counter and fault.turned_away:
                    counter.turned_away()
                if fault.overloaded:
                    window.overloaded(sent_at, for_good=fault.cache_full)
                if fault.transient and fault.status == 429:
                    self._pacer.slow_down()
                raise
            finally:
                self.traffic.in_flight -= 1
        window.answered(sent_at)
        self._pacer.speed_up()
        self._answered += 1
        return replace(
            reply,
            text=self._redact(reply.text),
            reasoning=self._redact(reply.reasoning),
            served_by=self._redact(reply.served_by),
            provider=self._redact(reply.provider),
            host=self.endpoint.host,
            asked_for=self._model,
            dropped=", ".join(self.dialect.dropped),
        )

    def _give_up_after(self, earlier_failure: ServiceError | None) -> None:
        """If another request has failed for good while this one waited, so would this one."""
        if self._last_failure and self._last_failure is not earlier_failure:
            raise self._last_failure

    def _quote(self, fault: Fault) -> str:
        """The server's own words, on one line and with no secret."""
        return well_formed(" ".join(self._redact(fault.detail).split())[:_LONGEST_DETAIL].rstrip("."))

    def _explain(self, fault: Fault) -> ServiceError:
        cause = ": ".join(filter(None, [fault.what, self._quote(fault)]))
        advice = f"{fault.advice.format(key=self.endpoint.key_source)} ".lstrip()
        return ServiceError(f"{self.spec} at {self.endpoint.host} {cause}. {advice}Rerun to resume.")


def _own_settings(spec: str, options: dict[str, Any]) -> ModelSettings:
    """Two servers may give different models one name, so a model with its own is named after its host."""
    settings = ModelSettings.of(spec, **options)
    if settings.base_url and not settings.name:
        return settings.changed(name=find_endpoint(spec, settings).host)
    return settings


def _shows_reasoning(reply: Reply) -> bool:
    """Where reasoning is hidden, it shows as many more tokens than the text could have taken."""
    hidden = (reply.completion_tokens or 0) > 100 + 2 * len(reply.text.encode())
    return bool(reply.reasoning) or "<think>" in reply.text or "</think>" in reply.text or hidden


def _backoff(fault: Fault, failures: int) -> float:
    """Seconds to wait where the server names none. Five waits for a rate limit add up to its minute."""
    seconds = min(_FIRST_BACKOFF * 2**failures, _LONGEST_BACKOFF)
    if fault.status == 429:
        seconds *= 4
    return seconds * random.SystemRandom().uniform(1, 1.2)  # The jitter only spreads requests out in time.
