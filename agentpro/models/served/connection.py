"""HTTP requests to one server. aiohttp is loaded at the first."""

import asyncio
import os
import ssl
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.request import getproxies, proxy_bypass

import truststore

from agentpro import __version__
from agentpro.core.sync import wait_at_exit
from agentpro.models.served import faults
from agentpro.models.served.endpoint import Endpoint

if TYPE_CHECKING:
    import aiohttp


class Connection:
    """A client for one endpoint.

    Args:
        endpoint: The server, and the headers that it is sent.
        follow_redirects: False where a redirect would carry a secret to another server.
    """

    def __init__(self, endpoint: Endpoint, *, follow_redirects: bool) -> None:
        self._endpoint = endpoint
        self._follow_redirects = follow_redirects

    async def send(self, url: str, body: dict[str, Any] | None, timeout: float) -> str:
        """POST the body, or GET if there is none, and return the text of a 200. All else raises a Fault."""
        import aiohttp

        try:
            async with (
                asyncio.timeout(timeout),
                self._session.request(
                    "GET" if body is None else "POST",
                    url,
                    params=self._endpoint.query,
                    json=body,
                    allow_redirects=self._follow_redirects,
                ) as response,
            ):
                text = await response.text("utf-8", errors="replace")
        except TimeoutError:
            raise faults.timed_out(timeout) from None
        except (aiohttp.ClientError, OSError) as error:
            connected = not isinstance(error, aiohttp.ClientConnectorError)
            raise faults.unreachable(error, connected=connected) from None
        if response.status >= 300:
            raise faults.refused(response.status, text, response.headers)
        return text

    @cached_property
    def _session(self) -> "aiohttp.ClientSession":
        import aiohttp

        session = aiohttp.ClientSession(
            headers={"user-agent": f"agentpro/{__version__}", **self._endpoint.headers},
            connector=aiohttp.TCPConnector(limit=0, ssl=_trusted_certificates()),
            cookie_jar=aiohttp.CookieJar(unsafe=True),  # A gateway may have only an IP address.
            proxy=_proxy_for(self._endpoint),
            timeout=aiohttp.ClientTimeout(),  # None of its own, as each request has one.
        )
        wait_at_exit(session.close)
        return session


def _trusted_certificates() -> ssl.SSLContext:
    """Those that the environment names, or else the operating system's."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _proxy_for(endpoint: Endpoint) -> str | None:
    """The proxy that the environment names. aiohttp could look too, but would on every request."""
    proxies = getproxies()
    proxy = proxies.get(endpoint.url.partition(":")[0]) or proxies.get("all")
    if not proxy or proxy_bypass(endpoint.host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
