"""The model options, and the one place where a spec becomes a model."""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, ClassVar, Literal

from pydantic import field_validator

from agentpro.core.errors import InputError
from agentpro.core.model import Model
from agentpro.core.options import OptionGroup, Tidied, option
from agentpro.models import DEFAULT_MODEL, Backend, load_model


class ModelOptions(OptionGroup):
    """Which models play and reflect, and how they are reached and sampled."""

    title: ClassVar[str] = "Model"

    model: Any = option(None, "hf:NAME_OR_FOLDER or openai:NAME. The default is a small local model.")
    reflector: Any = option(None, "The model that reflects and sums up; the player's by default.")
    ranker: Any = option(None, "The model that picks ERL heuristics; the player's by default.")
    temperature: float | None = option(None, "Unset, local models are greedy and servers choose.", ge=0, le=2)
    top_p: float | None = option(None, "Nucleus sampling.", gt=0, le=1)
    max_tokens: int | None = option(None, "Longest served reply; longest line of a local one.", ge=1)
    context_tokens: int = option(8192, "The context that prompts are cut to fit.", ge=1024)
    extra_body: Any = option(None, "A JSON object of more fields for each served request.")
    dtype: Annotated[Literal["float32", "bfloat16", "float16"] | None, Tidied] = option(
        None, "float32, bfloat16 or float16; chosen for the hardware by default."
    )
    device: Annotated[str | None, Tidied] = option(
        None, "cpu, cuda, cuda:1 or mps; the best there is by default.", free=True
    )
    batch_tokens: int | None = option(
        None, "Most tokens that a local model holds at once.", free=True, ge=256
    )
    base_url: str | None = option(None, "A server for openai: models; or set OPENAI_BASE_URL.", free=True)
    timeout: float = option(300, "Seconds to wait for a served reply.", free=True, gt=0)
    retries: int = option(5, "Times to repeat a failed request.", free=True, ge=0, le=100)
    concurrency: int = option(128, "Hands, and served requests, in flight.", free=True, ge=1, le=10_000)
    rpm: float | None = option(None, "Most requests a minute to a served model.", free=True, gt=0)

    @field_validator("extra_body")
    @classmethod
    def _json_object(cls, body: Any) -> str | None:
        if body is None:
            return None
        fields = json.loads(body) if isinstance(body, str) else body
        if not isinstance(fields, dict):
            raise ValueError('it must be a JSON object, such as {"reasoning_effort": "low"}')
        return json.dumps(fields, sort_keys=True)


class Models:
    """Makes the models of one run from their specs. `key` is an API key that the caller gave directly."""

    def __init__(self, options: ModelOptions, notify: Callable[[str], None], key: str = "") -> None:
        self.options = options
        self._notify = notify
        names = [field.name for field in fields(Backend) if field.name in ModelOptions.model_fields]
        self._backend = Backend(**{name: getattr(options, name) for name in names}, key=key)

    def get(self, spec: Any = None) -> Model:
        """The model for a spec or object; without one, the run's own model."""
        spec = spec or self.options.model
        if isinstance(spec, Model):
            return spec
        if not spec:
            self._notify(f"No model was named, so the small local {DEFAULT_MODEL} plays.")
        elif not isinstance(spec, str):
            raise InputError(f"{spec!r} is not a model: it needs `name` and an async `generate`.")
        return load_model(spec or DEFAULT_MODEL, self._backend)
