"""Language models that play RLCard games, learn in words, and are measured honestly.

The names in `__all__` are the public API (docs/api.md); every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Loaded on first use, so that `import agentpro` and `agentpro --help` stay quick.
_HOMES = {
    "AgentEnv": "compat.env",
    "AgentProError": "core.errors",
    "Blackjack": "games.blackjack.game",
    "Decision": "core.records",
    "LimitTexasHoldemAgent": "compat.agent",
    "Policy": "core.policy",
    "ReflexionStrategy": "settings",
    "Reply": "core.model",
    "ScriptedModel": "models.scripted",
    "compare": "evaluation.comparison",
    "evaluate": "experiments.playing",
    "learn": "experiments.learning",
    "open_run": "storage.runs",
    "play": "compat.paper",
    "reproduce": "compat.paper",
    "rlcard_agent": "experiments.embedding",
}

__all__ = [
    "AgentEnv",
    "AgentProError",
    "Blackjack",
    "Decision",
    "LimitTexasHoldemAgent",
    "Policy",
    "ReflexionStrategy",
    "Reply",
    "ScriptedModel",
    "compare",
    "evaluate",
    "learn",
    "open_run",
    "play",
    "reproduce",
    "rlcard_agent",
]

if TYPE_CHECKING:
    from agentpro.compat.agent import LimitTexasHoldemAgent
    from agentpro.compat.env import AgentEnv
    from agentpro.compat.paper import play, reproduce
    from agentpro.core.errors import AgentProError
    from agentpro.core.model import Reply
    from agentpro.core.policy import Policy
    from agentpro.core.records import Decision
    from agentpro.evaluation.comparison import compare
    from agentpro.experiments.embedding import rlcard_agent
    from agentpro.experiments.learning import learn
    from agentpro.experiments.playing import evaluate
    from agentpro.games.blackjack.game import Blackjack
    from agentpro.models.scripted import ScriptedModel
    from agentpro.settings import ReflexionStrategy
    from agentpro.storage.runs import open_run


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'agentpro' has no attribute {name!r}")
    return getattr(import_module(f"agentpro.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
