"""Models on any server that speaks OpenAI's chat protocol."""

from agentpro.models.served.model import ServedModel

__all__ = ["ServedModel"]
