"""Requests to one server, through the `openai` package. Importing that is slow, so this is loaded late."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property, partial
from typing import Any

import httpx2
import openai

from agentpro.core.errors import causes
from agentpro.core.model import Reply
from agentpro.core.sync import wait_at_exit
from agentpro.models.providers import Endpoint, ambient_headers, is_loopback
from agentpro.models.served import faults
from agentpro.models.served.completions import read_completion
from agentpro.models.served.faults import Fault

_UNLIMITED = httpx2.Limits(max_connections=None, max_keepalive_connections=None)  # The model has a queue.
_EVENT_STREAM = ("data:", "event:", "id:", ":")


class Connection:
    """An OpenAI client for one endpoint. Every failure is raised as a `Fault`."""

    def __init__(self, endpoint: Endpoint, *, follow_redirects: bool) -> None:
        self._endpoint = endpoint
        self._follow_redirects = follow_redirects
        # The package would send what the OPENAI_... variables hold to any server.
        headers = dict.fromkeys(ambient_headers(), openai.omit) | endpoint.headers
        self._how: dict[str, Any] = {"cast_to": httpx2.Response, "options": {"headers": headers}}

    async def chat(self, body: dict[str, Any], timeout: float) -> Reply:
        """The reply to a chat request. Some servers stream it even when they are asked not to."""
        async with _as_faults(timeout):
            response = await self._client.post("/chat/completions", body=body, **self._how)
            text = response.text
            try:
                if not text.lstrip().startswith(_EVENT_STREAM):
                    return read_completion([response.json()])
                events = openai.AsyncStream(cast_to=object, response=response, client=self._client)
                chunks = [event async for event in events]
                return read_completion(chunks, is_whole=text.rstrip().endswith("[DONE]"))
            except (ValueError, RecursionError):
                raise faults.malformed(text) from None

    async def fetch(self, url: str, timeout: float, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """The JSON object at one of the server's other URLs, or an empty one. With a body, it is a POST."""
        async with _as_faults(timeout):
            send = partial(self._client.post, body=body) if body else self._client.get
            return faults.json_object((await send(url, **self._how)).text)

    @cached_property
    def _client(self) -> openai.AsyncOpenAI:
        endpoint = self._endpoint
        options: dict[str, Any] = {
            "base_url": endpoint.url,
            "api_key": endpoint.key or "keyless",
            "default_query": dict(endpoint.query),
            "max_retries": 0,  # The model retries, since each request counts against the budget.
            "timeout": None,  # The package's covers each read, and ours the whole reply.
            "http_client": self._http_client(),
        }
        if endpoint.azure_version:
            options["api_version"] = endpoint.azure_version
            if endpoint.is_token:
                options["azure_ad_token"] = options.pop("api_key")
        client = (openai.AsyncAzureOpenAI if endpoint.azure_version else openai.AsyncOpenAI)(**options)
        wait_at_exit(client.close)
        return client

    def _http_client(self) -> httpx2.AsyncClient:
        try:
            # A transport of our own turns the environment's proxies off. None could reach this machine.
            direct = httpx2.AsyncHTTPTransport(limits=_UNLIMITED) if is_loopback(self._endpoint.url) else None
            return openai.DefaultAsyncHttpxClient(
                transport=direct, limits=_UNLIMITED, follow_redirects=self._follow_redirects
            )
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            what = "cannot be reached with this environment's proxy or certificates"
            raise Fault("bad proxy", what, str(error), transient=False, turned_away=True) from None


@asynccontextmanager
async def _as_faults(timeout: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout):
            yield
    except TimeoutError:
        advice = "Raise --timeout, or lower --max-tokens."
        raise Fault("timeout", f"gave no answer in {timeout:g} s", advice=advice) from None
    except openai.APIStatusError as error:
        raise faults.refused(error.status_code, error.response.text, error.response.headers) from None
    except openai.APIConnectionError as error:
        raise _unreachable(causes(error)) from None
    except openai.APIError as error:  # An event of a stream held it.
        raise faults.failed(error.body) from None


def _unreachable(chain: list[BaseException]) -> Fault:
    """The fault behind a connection that could not be made, or else broke."""
    detail = next((str(cause) for cause in reversed(chain) if isinstance(cause, OSError)), "")
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in chain):
        advice = "Set SSL_CERT_FILE to a file that holds its issuer's certificate."
        what = "has a certificate that is not trusted"
        return Fault("bad certificate", what, detail, advice, transient=False, turned_away=True)
    if refusal := next((str(cause) for cause in chain if isinstance(cause, httpx2.ProxyError)), None):
        what, passes = "cannot be reached, since the proxy answered", not refusal.startswith("4")
        return Fault("proxy", what, refusal, faults.CHECK_PROXY, transient=passes, turned_away=True)
    advice = "Check that the server is running, and that its base URL and any proxy are right."
    never_sent = any(isinstance(cause, httpx2.ConnectError) for cause in chain)
    return Fault("no connection", "cannot be reached", detail, advice, turned_away=never_sent)
