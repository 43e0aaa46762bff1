"""`hf:` models, which transformers runs in this process. Torch is loaded at the first call."""

from agentpro.models.local.model import LocalModel

__all__ = ["LocalModel"]
