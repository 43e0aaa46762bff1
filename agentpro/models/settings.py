"""The settings of one model, whether they come from flags, a config file or Python."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter

from agentpro.core.errors import InputError, unknown
from agentpro.core.model import Prices
from agentpro.core.options import Normalized, OptionGroup, option
from agentpro.models.secrets import without_secrets

_NOT_TYPED = ("key", "optional")
LOCAL_ONLY = ("device", "dtype", "batch_tokens", "think")
SERVER_SETTINGS = ("base_url", "api_key_env", "headers_env", "extra_body")
SERVED_ONLY = (*SERVER_SETTINGS, "stream", "concurrency", "rpm", "timeout", "retries")


def canonical_body(body: Any) -> str | None:
    """An extra body, given as JSON or as a dict, in one standard spelling."""
    if body is None:
        return None
    try:
        document = json.loads(body) if isinstance(body, str) else body
        text = json.dumps(document, sort_keys=True, allow_nan=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except TypeError as error:
        raise ValueError(f"it is not JSON: {error}") from None
    if not isinstance(document, dict):
        raise ValueError('it must be a JSON object, such as {"reasoning_effort": "low"}')
    try:
        TypeAdapter(dict[str, Any]).validate_json(text)  # Pydantic's reader stops at 200 levels.
    except ValueError:
        raise ValueError("it is nested too deeply") from None
    return text


def _header_pairs(headers: Any) -> Any:
    if not isinstance(headers, dict):
        return headers
    return tuple(sorted((str(name).strip().lower(), str(value).strip()) for name, value in headers.items()))


Headers = Annotated[tuple[tuple[str, str], ...], BeforeValidator(_header_pairs)]


class SharedSettings(OptionGroup):
    """The settings that are also flags, and so hold for every model of a run that has none of its own."""

    temperature: float | None = option(None, "Unset, local models are greedy and servers choose.", ge=0, le=2)
    top_p: float | None = option(None, "Nucleus sampling.", gt=0, le=1)
    max_tokens: int | None = option(
        None, "Longest reply; with the brief prompts, a local model's longest line.", ge=1
    )
    extra_body: Annotated[str | None, BeforeValidator(canonical_body)] = option(
        None, "A JSON object of more fields for each served request.", repr=False
    )
    think: bool = option(False, "Let a local reasoning model think before it answers.")
    dtype: Annotated[Literal["float32", "bfloat16", "float16", "int8"] | None, Normalized] = option(
        None, "float32, bfloat16, float16 or int8 (on a CPU); chosen for the hardware by default."
    )
    device: Annotated[str | None, Normalized] = option(
        None, "cpu, cuda, cuda:1 or mps; the best there is by default.", free=True
    )
    batch_tokens: int | None = option(
        None, "Most tokens that a local model holds at once.", free=True, ge=256
    )
    base_url: str | None = option(
        None, "Another address for the run's provider; or set OPENAI_BASE_URL.", free=True, repr=False
    )
    timeout: float = option(300, "Seconds to wait for a whole served reply.", free=True, gt=0)
    retries: int = option(5, "Times to repeat a failed request.", free=True, ge=0, le=100)
    concurrency: int = option(128, "Most hands, and served requests, in flight.", free=True, ge=1, le=10_000)
    rpm: float | None = option(None, "Most requests per minute to a served model.", free=True, gt=0)
    optional: tuple[str, ...] = option(
        (), "The sampling settings that a protocol chose, and that a server may refuse.", free=True
    )


class PriceOptions(OptionGroup):
    """The prices of one model, or of all those of a run that have none of their own."""

    input_price: float | None = option(None, "Price of a million prompt tokens.", free=True, ge=0)
    output_price: float | None = option(None, "Price of a million reply tokens.", free=True, ge=0)
    cached_price: float | None = option(
        None, "Price of a million cached prompt tokens; the input price by default.", free=True, ge=0
    )
    cache_write_price: float | None = option(
        None, "Price of a million prompt tokens that a service writes to its cache.", free=True, ge=0
    )

    @property
    def prices(self) -> Prices | None:
        if self.input_price is None or self.output_price is None:
            if any(getattr(self, name) is not None for name in PriceOptions.model_fields):
                raise InputError("A cost needs both --input-price and --output-price. Either may be 0.")
            return None
        cached = self.input_price if self.cached_price is None else self.cached_price
        return Prices(self.input_price, self.output_price, cached, self.cache_write_price)


class ModelSettings(PriceOptions, SharedSettings):
    """How to reach, sample and price one model. None leaves a value to the model or its provider.

    Attributes:
        api_key_env: The variable that holds the key. None is the provider's usual one, and "" is no key.
        headers_env: More headers, each with the variable that holds its value.
        wording: The prompts that suit the model.
        name: Tells apart models that have the same spec, such as two checkpoints on two servers.
    """

    key: str = Field(default="", repr=False)
    api_key_env: str | None = Field(default=None, repr=False)
    headers_env: Headers = Field(default=(), repr=False)
    stream: bool = False
    context_tokens: int | None = Field(default=None, ge=1024)
    wording: Annotated[Literal["full", "brief"] | None, Normalized] = None
    name: str | None = None

    @classmethod
    def of(cls, spec: str, /, **settings: Any) -> Self:
        """The settings that a user wrote for one model. Raises InputError for any that cannot apply."""
        local = spec.startswith("hf:")
        for name in settings:
            if name not in cls.model_fields:
                raise unknown("setting", name, [name for name in cls.model_fields if name not in _NOT_TYPED])
            if name in (SERVED_ONLY if local else LOCAL_ONLY):
                raise InputError(f"{name} is for {'served' if local else 'local'} models, not {spec}.")
        if (settings.get("input_price") is None) != (settings.get("output_price") is None):
            raise InputError("Give both input_price and output_price, or neither.")
        return cls.pick(settings)

    def identify(self, spec: str) -> str:
        """`spec`, followed by each setting that changes what the model says. It holds no key."""
        settings = {
            "temperature": self.temperature,
            "top_p": self.top_p,
            "max_tokens": self.max_tokens,
            "extra_body": without_secrets(self.extra_body),
            "dtype": self.dtype,
            "context_tokens": self.context_tokens,
            "think": True if self.think and spec.startswith("hf:") else None,
        }
        given = [f"{name}={value}" for name, value in settings.items() if value is not None]
        identity = " ".join([spec, *given])
        return f"{self.name} ({identity})" if self.name else identity
