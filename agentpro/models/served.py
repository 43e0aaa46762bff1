"""`openai:` models, on OpenAI or any server that speaks its chat protocol."""

import asyncio
import json
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from pydantic import BaseModel, Field, ValidationError, field_validator

from agentpro.core.errors import InputError, ServiceError
from agentpro.core.metering import metered
from agentpro.core.model import Reply, Request
from agentpro.core.sync import wait_at_exit
from agentpro.models import DEFAULT_MODEL, Backend
from agentpro.models.pacing import Pacer

_ADVICE = {
    401: "Check OPENAI_API_KEY.",
    403: "Check that OPENAI_API_KEY may use this model.",
    404: "Check the model's name, and that the base URL ends in /v1.",
    429: "Check your quota, or lower --rpm or --concurrency.",
}


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None

    @field_validator("content", mode="before")
    @classmethod
    def _joined(cls, content: Any) -> Any:
        """Some servers send a list of parts, of which only those of type "text" are the answer."""
        if not isinstance(content, list):
            return content
        return "".join(str(p.get("text")) for p in content if isinstance(p, dict) and p.get("type") == "text")


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    """The parts of a 200 that we rely on; the SDK checks none of them."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    error: None = None


class ServedModel:
    def __init__(self, spec: str, backend: Backend) -> None:
        self.name = backend.identify(spec)
        self.greedy = backend.temperature == 0
        self._url, self._key = backend.endpoint, backend.api_key
        if not self._url and not self._key:
            raise InputError(
                f"{spec} needs a key or a server. Set OPENAI_API_KEY, or OPENAI_BASE_URL (--base-url) "
                f"for a compatible server, or use a local model such as {DEFAULT_MODEL}."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("The API key holds a line break or another odd character. Copy it again.")
        self._host = _host(self._url or "https://api.openai.com")
        self._spec, self._backend = spec, backend
        self._slots = asyncio.Semaphore(backend.concurrency)
        self._pacer = Pacer(backend.rpm)

    @cached_property
    def _client(self) -> openai.AsyncOpenAI:
        # The hooks see the SDK's own retries too, so those are paced like any other request.
        hooks: dict[str, Any] = {"request": [lambda _: self._pacer.wait()], "response": [self._watch]}
        limits = httpx2.Limits(max_connections=self._backend.concurrency)
        client = openai.AsyncOpenAI(
            api_key=self._key or "keyless",
            base_url=self._url or "https://api.openai.com/v1",
            max_retries=self._backend.retries,
            timeout=self._backend.timeout,
            http_client=openai.DefaultAioHttpClient(event_hooks=hooks, limits=limits),
        )
        wait_at_exit(client.close)
        return client

    async def _watch(self, response: httpx2.Response) -> None:
        if response.status_code == 429:
            self._pacer.slow_down()
        else:
            self._pacer.speed_up()

    @metered
    async def generate(self, request: Request) -> Reply:
        body = self._body(request)
        async with self._slots:
            # The SDK retries failed requests, but takes any 200 at its word.
            for attempt in range(self._backend.retries + 1):
                await asyncio.sleep(0.25 * attempt)
                text = self._hide_key(await self._post(body))
                if reply := _read(text):
                    return reply
        raise self._failure(f"keeps answering with something that is no chat completion: {text[:200]!r}.")

    def _body(self, request: Request) -> dict[str, Any]:
        backend = self._backend
        asked = {
            "temperature": None if self.greedy and request.varied else backend.temperature,
            "top_p": backend.top_p,
            # OpenAI has retired the older name, which is the only one that some other servers know.
            "max_completion_tokens" if self._host == "api.openai.com" else "max_tokens": backend.max_tokens,
        }
        return {
            "model": self._spec.removeprefix("openai:"),
            "messages": request.messages,
            **{name: value for name, value in asked.items() if value is not None},
            **json.loads(backend.extra_body or "{}"),
        }

    async def _post(self, body: dict[str, Any]) -> str:
        try:
            return (await self._client.post("/chat/completions", body=body, cast_to=httpx2.Response)).text
        except openai.APIStatusError as error:
            said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.message
            message = self._hide_key(str(said))[:300].rstrip(".")
            overflow = "Lower --context-tokens." if "context" in message.lower() else ""
            advice = _ADVICE.get(error.status_code, overflow)
            raise self._failure(f"answered {error.status_code}: {message}. {advice}") from None
        except openai.APIConnectionError:
            raise self._failure(
                f"cannot be reached, or gave no answer in {self._backend.timeout:g} s. Check that the "
                "server is running and that --base-url or OPENAI_BASE_URL is right, or raise --timeout."
            ) from None

    def _failure(self, what: str) -> ServiceError:
        return ServiceError(" ".join(f"{self._spec} at {self._host} {what} Rerun to resume.".split()))

    def _hide_key(self, text: str) -> str:
        # Placeholders such as "x" or "ollama" are no secret, and are parts of ordinary words.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _host(url: str) -> str:
    """The host and port alone, since the rest of a URL can hold a secret."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc:
            return parts.hostname + (f":{parts.port}" if parts.port else "")
    except ValueError:
        pass
    raise InputError("The base URL must look like http://localhost:8000/v1. Put any key in OPENAI_API_KEY.")


def _read(text: str) -> Reply | None:
    """The reply in the body of a 200, or None if it holds none."""
    try:
        completion = _Completion.model_validate_json(text)
    except ValidationError:
        return None
    choice, usage = completion.choices[0], completion.usage or _Usage()
    problem = ""
    if choice.message.refusal or choice.finish_reason == "content_filter":
        problem = "it was a refusal"
    elif choice.finish_reason == "length":
        problem = "it was cut off by the token limit"
    elif choice.message.content is None:
        return None
    said = choice.message.content or choice.message.refusal or ""
    return Reply(said, usage.prompt_tokens, usage.completion_tokens, problem)
