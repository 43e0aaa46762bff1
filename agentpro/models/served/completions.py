"""Check a chat completion, whole or in chunks, and read its reply. The `openai` package checks nothing."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, BeforeValidator, Field, model_validator

from agentpro.core.model import CUT_OFF, REFUSAL, Reply
from agentpro.core.text import well_formed
from agentpro.models.served.faults import Fault, failed

_FAILED = ("error", "insufficient_system_resource", "abort")
_CUT_OFF = ("length", "model_length", "max_tokens")
_FILTERED = ("content_filter", "refusal", "safety")
_CACHED = AliasPath("prompt_tokens_details", "cached_tokens")
_CACHE_WRITTEN = AliasPath("prompt_tokens_details", "cache_write_tokens")
_UPSTREAM_COST = AliasPath("cost_details", "upstream_inference_cost")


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
        thoughts = [one.get("thinking") or one.get("text") for one in parts if one.get("type") == "thinking"]
        return {"reasoning": "".join(map(_text, thoughts))} | message | {"content": answer}


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(BaseModel):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    total_tokens: Count = None
    cached_tokens: Count = Field(default=None, validation_alias=_CACHED)
    cache_write_tokens: Count = Field(default=None, validation_alias=_CACHE_WRITTEN)
    prompt_cache_hit_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cost: Cost = None
    upstream_cost: Cost = Field(default=None, validation_alias=_UPSTREAM_COST)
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
        return min(self.cached_tokens or self.prompt_cache_hit_tokens or 0, self.read or 0)

    @property
    def cache_written(self) -> int:
        written = self.cache_write_tokens or self.cache_creation_input_tokens or 0
        return min(written, (self.read or 0) - self.cached)

    @property
    def charged(self) -> float | None:
        """What the service says that it charged. With the user's own upstream key, OpenRouter's is a fee."""
        if not self.is_byok or self.cost is None:
            return self.cost
        return None if self.upstream_cost is None else self.cost + self.upstream_cost


class _Chunk(BaseModel):
    """A whole completion, or one event of a streamed one."""

    model: Text = ""
    provider: Text = ""
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def read_completion(documents: Sequence[object], *, is_whole: bool = True) -> Reply:
    """The reply in a completion, or in the chunks of a stream. `is_whole` is false if that had no end mark.

    Raises a ValueError if they are no completion, and a Fault if the server failed part-way.
    """
    chunks = list(map(_Chunk.model_validate, documents))
    choices = [choice for chunk in chunks for choice in (chunk.choices or [])[:1]]
    errors = [part.error for part in chunks] + [part.error for part in choices]
    if any(errors):
        raise failed(next(filter(None, errors)))
    reason = next((choice.finish_reason.lower() for choice in choices if choice.finish_reason), "")
    if reason in _FAILED:
        raise Fault(reason, f"keeps breaking off its replies, with finish_reason {reason!r}")
    messages = [message for choice in choices if (message := choice.message or choice.delta)]
    filtered = reason.startswith(_FILTERED)
    if not messages and not filtered and reason not in _CUT_OFF:
        raise ValueError("It holds no message.")
    if not (reason or is_whole):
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


def _joined(pieces: list[str]) -> str:
    return well_formed("".join(pieces))
