"""Sort a server's failures into those that will pass and those that will last, and keep their cause."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

from agentpro.core.model import CUT_OFF, REFUSAL, UNPARSED

_LONGEST_WAIT = 120
_OUT_OF_CREDIT = "Add credit, or raise the account's spending limit."
CHECK_PATH = "Check the base URL: on most servers it ends in /v1."
CHECK_PROXY = "Check the proxy in HTTPS_PROXY or HTTP_PROXY, or add the server to NO_PROXY."
_ADVICE = {
    307: "It redirects, which a request with a secret does not follow. Give the new address as the base URL.",
    401: "Check {key}.",
    402: _OUT_OF_CREDIT,
    403: "Check that {key} may use this model.",
    404: "Check the model's name, and that the base URL ends in /v1.",
    405: CHECK_PATH,
    407: CHECK_PROXY,
    429: "Check your quota, or lower --rpm or --concurrency.",
}
_FILTER_CODES = {"content_filter", "content_policy_violation", "data_inspection_failed"}
_FILTER_WORDS = re.compile(
    r"content management policy|content exists risk|(?:input|prompt) was flagged", re.IGNORECASE
)
_LIMIT_REACHED = re.compile(r"max_(?:completion_)?tokens.{0,40}(?:was|were) reached", re.IGNORECASE)
_PARSER_FAILED = re.compile(
    r"failed to parse (?:input|the model)|error parsing tool call"
    r"|harmony.?error|unexpected tokens? remaining",
    re.IGNORECASE,
)
_CACHE_FULL = re.compile(r"context size has been exceeded|\bKV cache\b", re.IGNORECASE)
_NO_SUCH_ROUTE = re.compile(
    r"(?:no such|unknown|unexpected|invalid) (?:route|endpoint|url|path)", re.IGNORECASE
)
_SAMPLING = re.compile(r"\b(?:temperature|top_p)\b")
_GAVE_UP_WAITING = (504, 524)  # From a gateway. The model behind it may well have finished the reply.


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
        problem: If only this one prompt is at fault, why it has no answer. The run then goes on.
        turned_away: Whether the request is sure to have cost nothing.
    """

    brief: str
    what: str
    detail: str = ""
    advice: str = ""
    transient: bool = True
    status: int | None = None
    wait: float | None = None
    problem: str = ""
    turned_away: bool = False

    @property
    def overloaded(self) -> bool:
        """Whether fewer requests at once might help."""
        crowded = self.status in (402, 408, 429, 503, 504, 529) or self.brief == "timeout" or self.cache_full
        return self.transient and crowded and not self.loading

    @property
    def cache_full(self) -> bool:
        """Whether the requests in flight outgrew a cache that they share, as llama-server's slots do."""
        return self.status == 500 and bool(_CACHE_FULL.search(self.detail))

    @property
    def loading(self) -> bool:
        return self.status == 503 and "loading" in self.detail.lower()


def malformed(body: str) -> Fault:
    """The fault in a 200 that holds no chat completion."""
    return Fault("bad reply", "keeps answering with something that is no chat completion", body, CHECK_PATH)


def failed(error: object) -> Fault:
    """The fault in an error inside a 200. Its code, if it is an HTTP status, says whether it will pass."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 500
    fault = refused(status, json.dumps({"error": error}), {})
    fault.what = "answered with an error and no chat completion"
    fault.turned_away = False  # It may have failed after most of the work.
    if _NO_SUCH_ROUTE.search(fault.detail):
        fault.transient, fault.turned_away, fault.advice = False, True, CHECK_PATH
    return fault


def refused(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    """The fault in an error response."""
    error = _error_in(json_object(body))
    detail = _describe(error) or body
    codes = {str(error.get(name)).lower() for name in ("code", "type")}
    wait = _retry_after(headers)
    fault = Fault(
        str(status), f"answered {status}", detail, _ADVICE.get(status, ""), status=status, wait=wait
    )
    fault.turned_away = status not in _GAVE_UP_WAITING
    fault.transient = status in (408, 409, 429) or status >= 500 or (status == 402 and wait is not None)
    # DashScope uses the same code for its limit on tokens per minute, which passes.
    if "insufficient_quota" in codes and "#token-limit" not in detail:
        fault.transient, fault.advice = False, _OUT_OF_CREDIT
    elif wait and wait > _LONGEST_WAIT:
        fault.transient, fault.advice = False, f"It asks for a wait of {wait:,.0f} s. {fault.advice}"
    elif status in (400, 403) and (codes & _FILTER_CODES or _FILTER_WORDS.search(detail)):
        fault.problem = REFUSAL
    elif status == 400 and _LIMIT_REACHED.search(detail):
        fault.problem = CUT_OFF
    elif status in (400, 500) and _PARSER_FAILED.search(detail):
        fault.problem = UNPARSED
    fault.advice = fault.advice or _advice_for(fault)
    return fault


def _advice_for(fault: Fault) -> str:
    if fault.loading:
        return "Wait until it has loaded, or raise --timeout."
    if fault.cache_full:
        return "Give the server a larger context, or lower --max-tokens."
    if "context" in fault.detail.lower():
        return "Lower --context-tokens."
    if not fault.transient and (settings := _SAMPLING.findall(fault.detail)):
        return f"Leave {settings[-1]} unset for this model."
    return ""


def json_object(body: str) -> dict[str, Any]:
    """The JSON object in a body, which some servers put in a list. Empty if there is none."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(document, list) and document:
        document = document[0]
    return document if isinstance(document, dict) else {}


def _error_in(document: dict[str, Any]) -> dict[str, Any]:
    """Servers nest their error, or give only its message."""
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
