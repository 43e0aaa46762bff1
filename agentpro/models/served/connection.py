"""One HTTP request to a chat server, through the OpenAI SDK, which is loaded at the first."""

import asyncio
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agentpro.core.sync import wait_at_exit
from agentpro.models.served import faults
from agentpro.models.served.endpoint import Endpoint
from agentpro.models.settings import ModelSettings

if TYPE_CHECKING:
    import httpx2
    import openai

_PER_REQUEST_HEADERS = (b"content-length", b"cookie")


class Connection:
    """A client for one endpoint. A redirect can carry a key in the body or in Azure's header elsewhere."""

    def __init__(self, endpoint: Endpoint, settings: ModelSettings, *, follow_redirects: bool) -> None:
        self._endpoint, self._settings, self._follow_redirects = endpoint, settings, follow_redirects
        self._accepted: httpx2.Request | None = None

    async def post(self, body: dict[str, Any]) -> str:
        """The body of the server's 200. Raises a Fault for anything else."""
        import aiohttp
        import httpx2
        import openai

        client = self._client
        try:
            # The SDK's timeout is for each read, so a reply that trickles in would never reach it.
            async with asyncio.timeout(self._settings.timeout):
                if self._accepted:
                    response = await self._transport.send(self._like(self._accepted, body))
                else:
                    response = await client.post("/chat/completions", body=body, cast_to=httpx2.Response)
                    self._accepted = [*response.history, response][0].request
        except TimeoutError:
            raise faults.timed_out(self._settings.timeout) from None
        except openai.APIStatusError as error:
            response = error.response
        except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            # The transport calls even a refused connection a timeout.
            raise faults.unreachable(error) from None
        if not response.is_success:
            raise faults.refused(response.status_code, response.text, response.headers)
        return response.text

    def _like(self, accepted: "httpx2.Request", body: dict[str, Any]) -> "httpx2.Request":
        """An earlier request with a new body. The SDK takes as long to build one as to send it."""
        import httpx2

        headers = [pair for pair in accepted.headers.raw if pair[0].lower() not in _PER_REQUEST_HEADERS]
        return httpx2.Request(
            "POST",
            accepted.url,
            headers=headers,
            cookies=self._transport.cookies,
            json=body,
            extensions=accepted.extensions,
        )

    @cached_property
    def _transport(self) -> "httpx2.AsyncClient":
        import httpx2
        import openai

        limits = httpx2.Limits(max_connections=self._settings.concurrency)
        return openai.DefaultAioHttpClient(limits=limits, follow_redirects=self._follow_redirects)

    @cached_property
    def _client(self) -> "openai.AsyncOpenAI":
        import openai

        endpoint = self._endpoint
        client = openai.AsyncOpenAI(
            api_key=endpoint.key or "keyless",
            base_url=endpoint.url,
            default_query=dict(endpoint.query),
            default_headers=self._headers(),
            max_retries=0,  # It would retry a spent quota, and take any 200 at its word.
            timeout=2 * self._settings.timeout,  # Ours comes first.
            http_client=self._transport,
        )
        wait_at_exit(client.close)
        return client

    def _headers(self) -> dict[str, Any]:
        import openai

        headers: dict[str, Any] = {}
        if not self._endpoint.is_usual:
            # The SDK fills these from the environment, where they are meant for one server only.
            lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
            custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
            headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
            headers["Authorization"] = f"Bearer {self._endpoint.key or 'keyless'}"
        if self._endpoint.is_azure:
            headers["api-key"] = self._endpoint.key
        return headers
