"""The import name that the Agent-Pro README uses for Blackjack."""

from agentpro import play

__all__ = ["play"]
