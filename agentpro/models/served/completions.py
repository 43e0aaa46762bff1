"""Read the body of a 200, whole or streamed. The SDK checks none of it."""

import json
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, model_validator

from agentpro.core.model import CUT_OFF, REFUSAL, Reply
from agentpro.models.served.faults import CHECK_PATH, Fault, refused

_FAILED = ("error", "insufficient_system_resource", "abort")
_CUT_OFF = ("length", "model_length", "max_tokens")
_FILTERED = ("content_filter", "refusal", "safety")
_NO_SUCH_ROUTE = re.compile(
    r"(?:no such|unknown|unexpected|invalid) (?:route|endpoint|url|path)", re.IGNORECASE
)


def _text(value: Any) -> str:
    """The text in a string, or in a list of parts."""
    if isinstance(value, list):
        return "".join(_text(part.get("text")) for part in value if isinstance(part, dict))
    return value if isinstance(value, str) else ""


def _amount(value: Any) -> Any:
    """A count or a cost. One that cannot be right is unknown, and does not spoil the reply."""
    return value if type(value) in (int, float) and 0 <= value < 2**40 else None


Text = Annotated[Any, BeforeValidator(_text)]
Count = Annotated[int | None, BeforeValidator(lambda value: _amount(value) and round(value))]
Cost = Annotated[float | None, BeforeValidator(_amount)]


class _Message(BaseModel):
    content: Text = ""
    refusal: Text = ""
    reasoning: Text = ""
    reasoning_content: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _sort_parts(cls, message: Any) -> Any:
        """Some servers send a list of parts, of which only those of type "text" are the answer."""
        if not isinstance(message, dict) or not isinstance(message.get("content"), list):
            return message
        parts = [part for part in message["content"] if isinstance(part, dict)]
        answer = [part for part in parts if part.get("type") == "text"]
        thoughts = [
            part.get("thinking") or part.get("text") for part in parts if part.get("type") == "thinking"
        ]
        return {"reasoning": "".join(map(_text, thoughts))} | message | {"content": answer}


class _Choice(BaseModel):
    index: int | None = None
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _PromptDetails(BaseModel):
    cached_tokens: Count = None
    cache_write_tokens: Count = None


class _CostDetails(BaseModel):
    upstream_inference_cost: Cost = None


class _Usage(BaseModel):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    total_tokens: Count = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cost: Cost = None
    cost_details: _CostDetails | None = None
    is_byok: Any = False

    @property
    def read(self) -> int | None:
        """The prompt's tokens. No prompt has none, so a server that says 0 did not count them."""
        return self.prompt_tokens or None

    @property
    def written(self) -> int | None:
        """The tokens paid for at the output price. Some servers count thinking only in the total."""
        if self.total_tokens is None or self.prompt_tokens is None:
            return self.completion_tokens
        return max(self.completion_tokens or 0, self.total_tokens - self.prompt_tokens)

    @property
    def cached(self) -> int:
        details = self.prompt_tokens_details or _PromptDetails()
        return min(details.cached_tokens or self.prompt_cache_hit_tokens or 0, self.read or 0)

    @property
    def cache_written(self) -> int:
        details = self.prompt_tokens_details or _PromptDetails()
        written = details.cache_write_tokens or self.cache_creation_input_tokens or 0
        return min(written, (self.read or 0) - self.cached)

    @property
    def charged(self) -> float | None:
        """What the service says that it charged. With the user's own upstream key, OpenRouter's is a fee."""
        if not self.is_byok or self.cost is None:
            return self.cost
        upstream = (self.cost_details or _CostDetails()).upstream_inference_cost
        return None if upstream is None else self.cost + upstream


class _Chunk(BaseModel):
    """A whole completion, or one event of a streamed one."""

    model: Text = ""
    provider: Text = ""
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def read_completion(body: str) -> Reply:
    """The reply in the body. Raises a Fault if it holds none, or if the server failed part-way."""
    chunks = _chunks(body)
    choices = [choice for chunk in chunks for choice in (chunk.choices or [])[:1]]
    if error := next((part.error for part in chunks if part.error), None):
        raise _failure(error)
    if error := next((part.error for part in choices if part.error), None):
        raise _failure(error)
    reason = next((choice.finish_reason.lower() for choice in choices if choice.finish_reason), "")
    if reason in _FAILED:
        raise Fault(reason, f"keeps breaking off its replies, with finish_reason {reason!r}")
    messages = [message for choice in choices if (message := choice.message or choice.delta)]
    filtered = reason.startswith(_FILTERED)
    if not messages and not filtered and reason not in _CUT_OFF:
        raise _malformed(body)
    if _is_stream(body) and not reason and not body.rstrip().endswith("[DONE]"):
        raise Fault("broken stream", "keeps ending its stream before the reply is finished")

    content = _joined([message.content for message in messages])
    refusal = _joined([message.refusal for message in messages])
    problem = ""
    if refusal or filtered:
        problem = REFUSAL
    elif reason in _CUT_OFF:
        problem = CUT_OFF
    usage = next((chunk.usage for chunk in reversed(chunks) if chunk.usage), _Usage())
    return Reply(
        content or refusal,
        usage.read,
        usage.written if usage.written or (usage.read and not content) else None,
        problem,
        reasoning=_joined([message.reasoning_content or message.reasoning for message in messages]),
        cached_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
        cost=usage.charged,
        served_by=_joined([chunk.model for chunk in chunks if chunk.model][:1])[:200],
        provider=_joined([chunk.provider for chunk in chunks if chunk.provider][:1])[:200],
    )


def _is_stream(body: str) -> bool:
    return body.lstrip().startswith(("data:", "event:", "id:", ":"))


def _chunks(body: str) -> list[_Chunk]:
    events = re.findall(r"^data: ?(.*\S)", body, re.MULTILINE) if _is_stream(body) else [body]
    try:
        return [_Chunk.model_validate(json.loads(event)) for event in events if event != "[DONE]"]
    except (ValueError, RecursionError):
        raise _malformed(body) from None


def _joined(pieces: list[str]) -> str:
    """The pieces as one text. Halves of a surrogate pair are joined, and lone ones replaced."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _failure(error: Any) -> Fault:
    """An error inside a 200. Its code, if it is an HTTP status, says whether it will pass."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 500
    fault = refused(status, json.dumps({"error": error}), {})
    fault.what = "answered with an error and no chat completion"
    fault.turned_away = False  # It may have failed after most of the work.
    if _NO_SUCH_ROUTE.search(fault.detail):
        fault.transient, fault.turned_away, fault.advice = False, True, CHECK_PATH
    return fault


def _malformed(body: str) -> Fault:
    return Fault("bad reply", "keeps answering with something that is no chat completion", body, CHECK_PATH)
