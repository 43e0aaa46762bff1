"""Sort a server's failures into those that will pass and those that will last, and keep their cause."""

import json
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time

from agentpro.models.causes import causes

_LONGEST_WAIT = 120
_OUT_OF_CREDIT = "Add credit, or raise the account's spending limit."
_ADVICE = {
    401: "Check {key}.",
    402: _OUT_OF_CREDIT,
    403: "Check that {key} may use this model.",
    404: "Check the model's name, and that the base URL ends in /v1.",
    429: "Check your quota, or lower --rpm or --concurrency.",
}
_FILTER_CODES = {"content_filter", "content_policy_violation", "data_inspection_failed"}
_FILTER_WORDS = re.compile(
    r"content management policy|content exists risk|(?:input|prompt) was flagged", re.IGNORECASE
)


@dataclass(eq=False)
class Fault(Exception):
    """A request that brought no reply.

    Attributes:
        brief: A word or two for the progress line.
        what: What the server did, as the end of a sentence.
        detail: The server's own words, which may hold a key.
        advice: What to change. `{key}` stands for where the key comes from.
        transient: Whether the same request may succeed later.
        wait: The seconds that the server asked us to wait.
        filtered: Whether a content filter refused this one prompt.
    """

    brief: str
    what: str
    detail: str = ""
    advice: str = ""
    transient: bool = True
    status: int | None = None
    wait: float | None = None
    filtered: bool = False

    @property
    def overloaded(self) -> bool:
        """Whether fewer requests at once might help."""
        return self.transient and (self.status in (402, 408, 429, 503, 504, 529) or self.brief == "timeout")


def timed_out(seconds: float) -> Fault:
    return Fault(
        "timeout", f"gave no answer in {seconds:g} s", advice="Raise --timeout, or lower --max-tokens."
    )


def unreachable(error: BaseException) -> Fault:
    """The fault behind a failed connection."""
    chain = causes(error)
    detail = next((str(cause) for cause in reversed(chain) if isinstance(cause, OSError)), "")
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in chain):
        advice = "Set SSL_CERT_FILE to a file that holds its issuer's certificate."
        return Fault(
            "bad certificate", "has a certificate that is not trusted", detail, advice, transient=False
        )
    advice = "Check that the server is running and that its base URL is right."
    return Fault("no connection", "cannot be reached", detail, advice)


def refused(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    """The fault in an error response."""
    error = error_object(body)
    detail = _describe(error) or body
    codes = {str(error.get(name)).lower() for name in ("code", "type")}
    wait = _retry_after(headers)
    fault = Fault(
        str(status), f"answered {status}", detail, _ADVICE.get(status, ""), status=status, wait=wait
    )
    fault.transient = status in (408, 409, 429) or status >= 500 or (status == 402 and wait is not None)
    # DashScope uses the same code for its limit on tokens per minute, which passes.
    if "insufficient_quota" in codes and "#token-limit" not in detail:
        fault.transient, fault.advice = False, _OUT_OF_CREDIT
    elif wait and wait > _LONGEST_WAIT:
        fault.transient, fault.advice = False, f"It asks for a wait of {wait:,.0f} s. {fault.advice}"
    elif status in (400, 403) and (codes & _FILTER_CODES or _FILTER_WORDS.search(detail)):
        fault.filtered = True
    elif not fault.advice and "context" in detail.lower():
        fault.advice = "Lower --context-tokens."
    return fault


def error_object(body: str) -> dict[str, object]:
    """The error in a JSON body. Servers nest it, list it, or give only its message."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(document, list) and document:
        document = document[0]
    if not isinstance(document, dict):
        return {}
    error = document.get("error", document)
    return error if isinstance(error, dict) else {"message": document.get("message", error)}


def _describe(error: Mapping[str, object]) -> str:
    message = str(error.get("message") or error.get("detail") or "")
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter's copy of the upstream error.
        return f"{message} ({metadata.get('provider_name') or 'upstream'}: {metadata['raw']})"
    return message


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time())
    return None
