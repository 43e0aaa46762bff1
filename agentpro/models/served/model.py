"""Models on OpenAI, or on any server that speaks its chat protocol."""

import asyncio
import json
import random
import re
from collections import defaultdict
from dataclasses import replace
from time import monotonic
from typing import Any

from agentpro.core.errors import InputError, ServiceError
from agentpro.core.metering import metered
from agentpro.core.model import Reply, Request, Traffic
from agentpro.models.providers import clean_spec
from agentpro.models.secrets import Redactor, body_secrets, url_secrets
from agentpro.models.served.completions import REFUSAL, read_completion
from agentpro.models.served.connection import Connection
from agentpro.models.served.endpoint import find_endpoint
from agentpro.models.served.faults import Fault
from agentpro.models.served.pacing import Pacer
from agentpro.models.served.truncation import TruncationCheck
from agentpro.models.served.window import Window
from agentpro.models.settings import ModelSettings

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 8.0
_LONGEST_DETAIL = 400
_OTHER_LIMIT_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_UNSUPPORTED = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted", re.IGNORECASE)
_STREAM_ONLY = re.compile(
    r"only supports? stream|enable the stream|non-streaming|stream\W{0,2} must be (?:set to )?true",
    re.IGNORECASE,
)


class ServedModel:
    """A model on a server, with its own address, key, sampling, prices and queue.

    Args:
        spec: PROVIDER:NAME, such as "openai:qwen3-8b" or "ollama:llama3.2".
        settings: The settings, if they are already gathered.
        options: Or else any that a config file's model may have, and `name` to tell it from others.
    """

    def __init__(self, spec: str, settings: ModelSettings | None = None, **options: Any) -> None:
        self.spec = clean_spec(spec)
        if self.spec.startswith("hf:"):
            raise InputError(f"{self.spec} runs in this process. Use LocalModel.")
        self.settings = settings = settings or _own_settings(self.spec, options)
        self.endpoint = endpoint = find_endpoint(self.spec, settings)
        self._model = self.spec.partition(":")[2]
        in_body = body_secrets(settings.extra_body)
        self._redact = Redactor(
            [endpoint.key, *in_body, *url_secrets(endpoint.url, endpoint.query, self._model)]
        )

        self.name = settings.identify(self.spec)
        self.greedy = settings.temperature == 0
        self.prices, self.context_tokens = settings.prices, settings.context_tokens
        self.traffic = Traffic()
        self.streams = settings.stream
        self.token_limit_name = endpoint.token_limit_name

        self._connection = Connection(
            endpoint, settings, follow_redirects=not in_body and not endpoint.is_azure
        )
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
        return replace(
            reply,
            text=self._redact(reply.text),
            reasoning=self._redact(reply.reasoning),
            served_by=self._redact(reply.served_by),
            prompt_cut=self._truncation.was_cut(request.prompt, reply.prompt_tokens),
        )

    async def _send_until_answered(self, request: Request) -> Reply:
        window, earlier_failure = self._windows[request.kind], self._last_failure
        attempts = failures = 0
        answered = self._answered
        while True:
            try:
                # A retry goes first, so that a lasting fault shows after a few requests and not hundreds.
                async with window.place(first=attempts > 0), self._slots:
                    body = self._body(request)
                    return await self._send(body, window, earlier_failure)
            except Fault as caught:
                fault = caught
            attempts += 1
            if fault.filtered:
                return Reply("", 0, 0, REFUSAL)
            self._adapt(fault, body)
            if self._body(request) != body:
                continue
            if not fault.transient or failures >= self.settings.retries:
                self._last_failure = self._explain(fault)
                raise self._last_failure
            self.traffic.retries += 1
            self.traffic.last_fault = fault.brief
            await asyncio.sleep(fault.wait or _backoff(fault, failures))
            # A request that was crowded out, while others were answered, is no sign of a broken server.
            crowded_out = fault.overloaded and self._answered > answered
            failures += not crowded_out
            answered = self._answered

    async def _send(
        self, body: dict[str, Any], window: Window, earlier_failure: ServiceError | None
    ) -> Reply:
        """One request, at the pace that the server allows."""
        self._give_up_after(earlier_failure)
        await self._pacer.wait()
        self._give_up_after(earlier_failure)
        sent_at = monotonic()
        self.traffic.in_flight += 1
        try:
            reply = read_completion(await self._connection.post(body))
        except Fault as fault:
            if fault.overloaded:
                window.overloaded(sent_at)
            if fault.transient and fault.status == 429:
                self._pacer.slow_down()
            raise
        finally:
            self.traffic.in_flight -= 1
        window.answered(sent_at)
        self._pacer.speed_up()
        self._answered += 1
        return reply

    def _give_up_after(self, earlier_failure: ServiceError | None) -> None:
        """If another request has failed for good while this one waited, so would this one."""
        if self._last_failure and self._last_failure is not earlier_failure:
            raise self._last_failure

    def _body(self, request: Request) -> dict[str, Any]:
        settings = self.settings
        asked = {
            "temperature": None if self.greedy and request.varied else settings.temperature,
            "top_p": settings.top_p,
            self.token_limit_name: settings.max_tokens,
        }
        body: dict[str, Any] = {"model": self._model, "messages": request.messages}
        body |= {name: value for name, value in asked.items() if value is not None}
        extra = json.loads(settings.extra_body or "{}")
        streaming = {"stream": True, "stream_options": {"include_usage": True}}
        return body | streaming | extra if self.streams or extra.get("stream") else body | extra

    def _adapt(self, fault: Fault, body: dict[str, Any]) -> None:
        """Spell later requests as the server asks. Neither change alters what the model says."""
        if fault.status not in (400, 422):
            return
        if _STREAM_ONLY.search(fault.detail):
            self.streams = True
        usual = self.endpoint.token_limit_name
        if usual in body and usual in fault.detail and _UNSUPPORTED.search(fault.detail):
            self.token_limit_name = _OTHER_LIMIT_NAME[usual]

    def _explain(self, fault: Fault) -> ServiceError:
        detail = " ".join(self._redact(fault.detail).split())[:_LONGEST_DETAIL].rstrip(".")
        detail = detail.encode(errors="replace").decode()
        cause = f"{fault.what}: {detail}" if detail else fault.what
        advice = fault.advice.format(key=self.endpoint.key_source)
        return ServiceError(
            " ".join(f"{self.spec} at {self.endpoint.host} {cause}. {advice} Rerun to resume.".split())
        )


def _own_settings(spec: str, options: dict[str, Any]) -> ModelSettings:
    """Two servers may give different models one name, so a model with its own is named after its host."""
    settings = ModelSettings.of(spec, **options)
    if settings.base_url and not settings.name:
        return replace(settings, name=find_endpoint(spec, settings).host)
    return settings


def _backoff(fault: Fault, failures: int) -> float:
    """Seconds to wait where the server names none. Five waits for a rate limit add up to its minute."""
    seconds = min(_FIRST_BACKOFF * 2**failures, _LONGEST_BACKOFF)
    if fault.status == 429:
        seconds *= 4
    return seconds * random.SystemRandom().uniform(1, 1.2)  # The jitter only spreads requests out in time.
