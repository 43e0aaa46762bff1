"""Models: anything that turns a `Request` into a `Reply`."""

from functools import lru_cache

from agentpro.core.model import Model
from agentpro.models.local.checkpoints import checkpoint_digest
from agentpro.models.local.model import LocalModel
from agentpro.models.providers import DEFAULT_MODEL, clean_spec, find_endpoint
from agentpro.models.served.model import ServedModel
from agentpro.models.settings import ModelSettings

__all__ = ["DEFAULT_MODEL", "LocalModel", "ModelSettings", "ServedModel", "clean_spec", "shared_model"]


def shared_model(spec: str, settings: ModelSettings) -> Model:
    """The model that `spec` names. It connects, or loads its weights, at its first call."""
    spec = clean_spec(spec)
    if spec.startswith("hf:"):
        return _load(spec, settings, checkpoint_digest(spec.removeprefix("hf:")))
    return _load(spec, settings, find_endpoint(spec, settings))


@lru_cache(maxsize=8)
def _load(spec: str, settings: ModelSettings, _source: object) -> Model:
    """Runs share a model, and so its queue and weights, for as long as what is behind it stays the same."""
    return LocalModel(spec, settings) if spec.startswith("hf:") else ServedModel(spec, settings)
