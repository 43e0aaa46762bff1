"""The import name that the Agent-Pro README uses for Hold'em."""

from agentpro import AgentEnv, LimitTexasHoldemAgent, play, reproduce

__all__ = ["AgentEnv", "LimitTexasHoldemAgent", "play", "reproduce"]
