"""The settings of one model, whether they come from flags, a config file or Python."""

import json
from dataclasses import field, fields
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass

from agentpro.core.errors import InputError, explain, unknown
from agentpro.core.model import Prices
from agentpro.models.providers import OPENAI
from agentpro.models.secrets import without_secrets

_DEEPEST_BODY = 200
LOCAL_ONLY = ("device", "dtype", "batch_tokens", "think")
SERVED_ONLY = (
    "base_url",
    "api_key_env",
    "headers_env",
    "extra_body",
    "stream",
    "concurrency",
    "rpm",
    "timeout",
    "retries",
)


def json_object(body: Any) -> str | None:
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
    if _depth(json.loads(text)) > _DEEPEST_BODY:
        raise ValueError("it is nested too deeply")
    return text


def _depth(document: object) -> int:
    depth, level = 0, [document]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
        depth += 1
    return depth


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _header_pairs(headers: Any) -> Any:
    if not isinstance(headers, dict):
        return headers
    return tuple(sorted((str(name).strip().lower(), str(value).strip()) for name, value in headers.items()))


Price = Annotated[float | None, Field(ge=0)]


@dataclass(frozen=True, config=ConfigDict(allow_inf_nan=False, hide_input_in_errors=True))
class ModelSettings:
    """How to reach, sample and price a model. None leaves a value to the model or its provider.

    `api_key_env` names the variable that holds the key: None is the provider's usual one, "" is no key.
    `headers_env` gives more headers, each with the variable that holds its value.
    `optional` names the sampling settings that a protocol chose, which a server may refuse.
    `wording` names the prompts that suit the model.
    `name` tells apart models that have the same spec, such as two checkpoints on two servers.
    """

    temperature: Annotated[float | None, Field(ge=0, le=2)] = None
    top_p: Annotated[float | None, Field(gt=0, le=1)] = None
    max_tokens: Annotated[int | None, Field(ge=1)] = None
    extra_body: Annotated[str | None, BeforeValidator(json_object)] = field(default=None, repr=False)
    base_url: str | None = field(default=None, repr=False)
    key: str = field(default="", repr=False)
    concurrency: Annotated[int, Field(ge=1, le=10_000)] = 128
    rpm: Annotated[float | None, Field(gt=0)] = None
    timeout: Annotated[float, Field(gt=0)] = 300
    retries: Annotated[int, Field(ge=0, le=100)] = 5
    device: Annotated[str | None, BeforeValidator(_lower)] = None
    dtype: Annotated[Literal["float32", "bfloat16", "float16", "int8"] | None, BeforeValidator(_lower)] = None
    batch_tokens: Annotated[int | None, Field(ge=256)] = None
    think: bool = False
    stream: bool = False
    api_key_env: str | None = field(default=None, repr=False)
    headers_env: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_header_pairs)] = field(
        default=(), repr=False
    )
    context_tokens: Annotated[int | None, Field(ge=1024)] = None
    wording: Annotated[Literal["full", "brief"] | None, BeforeValidator(_lower)] = None
    input_price: Price = None
    cached_price: Price = None
    cache_write_price: Price = None
    output_price: Price = None
    optional: tuple[str, ...] = ()
    name: str | None = None

    @classmethod
    def of(cls, spec: str, /, **settings: Any) -> Self:
        """The settings that a user wrote for one model. Raises InputError for any that cannot apply."""
        local = spec.startswith("hf:")
        names = [setting.name for setting in fields(cls)]
        for name in settings:
            if name not in names:
                raise unknown("setting", name, [name for name in names if name not in ("key", "optional")])
            if name in (SERVED_ONLY if local else LOCAL_ONLY):
                raise InputError(f"{name} is for {'served' if local else 'local'} models, not {spec}.")
        if (settings.get("input_price") is None) != (settings.get("output_price") is None):
            raise InputError("Give both input_price and output_price, or neither.")
        try:
            return cls(**settings)
        except ValidationError as error:
            raise InputError(f"Bad setting {explain(error)}.") from None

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

    @property
    def prices(self) -> Prices | None:
        return Prices.of(self.input_price, self.output_price, self.cached_price, self.cache_write_price)

    @property
    def endpoint(self) -> str | None:
        """The server of `openai:` models, if it is not OpenAI's own."""
        return OPENAI.given_url(self.base_url, self.api_key_env)

    @property
    def api_key(self) -> str:
        """The key of `openai:` models."""
        return OPENAI.key(self.key, self.api_key_env)
