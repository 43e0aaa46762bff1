"""Models: anything that turns a `Request` into a `Reply`."""

import os
from dataclasses import dataclass, field
from functools import lru_cache

from agentpro.core.errors import InputError
from agentpro.core.model import Model
from agentpro.core.model import Reply as Reply
from agentpro.core.model import Request as Request
from agentpro.models.fingerprints import fingerprint

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class Backend:
    """How to reach and sample a model. None leaves a value to the back end."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    extra_body: str | None = None
    base_url: str | None = None
    key: str = field(default="", repr=False)
    concurrency: int = 64
    rpm: float | None = None
    timeout: float = 300
    retries: int = 5
    device: str | None = None
    dtype: str | None = None
    batch_tokens: int | None = None
    think = False

    def identify(self, spec: str) -> str:
        """`spec`, followed by each setting that changes what the model says."""
        names = ("temperature", "top_p", "max_tokens", "extra_body", "dtype")
        settings = [f"{name}={value}" for name in names if (value := getattr(self, name)) is not None]
        if self.think:
            settings.append("think=True")
        return " ".join([spec, *settings])

    @property
    def endpoint(self) -> str | None:
        return (self.base_url or os.environ.get("OPENAI_BASE_URL", "")).strip() or None

    @property
    def api_key(self) -> str:
        return (self.key or os.environ.get("OPENAI_API_KEY", "")).strip()


@dataclass(frozen=True)
class ModelSettings(Backend):
    """A `Backend`, and the settings that have no flag yet."""

    think: bool = False


def clean_spec(spec: str) -> str:
    """
    >>> clean_spec(" HF: Qwen/Qwen3-0.6B ")
    'hf:Qwen/Qwen3-0.6B'
    """
    scheme, _, name = spec.partition(":")
    scheme, name = scheme.strip().lower(), name.strip()
    if scheme not in ("hf", "openai") or not name:
        raise InputError(
            f"Unknown model {spec[:100]!r}. Write hf:NAME_OR_FOLDER for a local model, such as "
            f"{DEFAULT_MODEL}, or openai:NAME for a served one."
        )
    return f"{scheme}:{name}"


def load_model(spec: str, backend: Backend) -> Model:
    """The model that `spec` names. It connects, or loads its weights, at its first call."""
    spec = clean_spec(spec)
    weights = fingerprint(spec.removeprefix("hf:")) if spec.startswith("hf:") else None
    return _load(spec, backend, backend.endpoint, backend.api_key, weights)


@lru_cache(maxsize=8)
def _load(spec: str, backend: Backend, *_environment: str | None) -> Model:
    if spec.startswith("openai:"):
        from agentpro.models.served import ServedModel

        return ServedModel(spec, backend)
    from agentpro.models.local import LocalModel

    return LocalModel(spec, backend)
