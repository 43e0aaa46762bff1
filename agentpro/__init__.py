"""Language models that play RLCard games, learn in words, and are measured honestly.

The names in `__all__` are the public API; every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Loaded on first use, so that `import agentpro` and `agentpro --help` stay quick.
_HOMES = {
    "Agent": "core.agent",
    "ACE": "learners.ace",
    "AgentEnv": "compat.env",
    "AgentPro": "learners.agent_pro",
    "AgentProError": "core.errors",
    "Blackjack": "games.blackjack.game",
    "Bot": "core.agent",
    "Decision": "core.records",
    "ERL": "learners.erl",
    "EnvWrapper": "games.rlcard.wrapper",
    "Field": "core.model",
    "GEPA": "learners.gepa",
    "Game": "core.game",
    "Grounded": "learners.grounded",
    "Guideline": "core.policy",
    "Hand": "core.records",
    "Heuristic": "core.policy",
    "History": "learners.history",
    "LLMAgent": "agents.llm",
    "Lab": "learners.lab",
    "Learner": "learners.learner",
    "Lesson": "core.policy",
    "LimitTexasHoldemAgent": "compat.agent",
    "LocalModel": "models.local",
    "Memory": "core.policy",
    "Model": "core.model",
    "Observation": "core.observation",
    "OptionGroup": "core.options",
    "option": "core.options",
    "Placebo": "learners.placebo",
    "Point": "core.policy",
    "Policy": "core.policy",
    "Prompts": "agents.prompts",
    "Reflexion": "learners.reflexion",
    "ReflexionStrategy": "learners.reflexion",
    "Reply": "core.model",
    "Request": "core.model",
    "Run": "storage.runs",
    "Scorer": "core.scorer",
    "ScriptedModel": "models.scripted",
    "ServedModel": "models.served",
    "State": "core.game",
    "View": "core.observation",
    "MatchMemory": "core.memory",
    "Question": "core.quiz",
    "Quiz": "core.quiz",
    "Truth": "core.records",
    "read_chance": "agents.parser",
    "compare": "evaluation.comparison",
    "derive": "core.seeds",
    "evaluate": "api.running",
    "exploit": "api.running",
    "learn": "api.running",
    "load_game": "games",
    "load_model": "api.running",
    "open_run": "storage.runs",
    "play": "compat.paper",
    "read_action": "agents.parser",
    "read_fields": "agents.parser",
    "reproduce": "compat.paper",
    "resume": "api.resuming",
    "run_experiment": "api.tables",
    "rlcard_agent": "api.embedding",
    "table": "api.tables",
    "together": "core.sync",
    "tournament": "api.tournaments",
    "train": "api.training",
}

__all__ = [
    "ACE",
    "ERL",
    "GEPA",
    "Agent",
    "AgentEnv",
    "AgentPro",
    "AgentProError",
    "Blackjack",
    "Bot",
    "Decision",
    "EnvWrapper",
    "Field",
    "Game",
    "Grounded",
    "Guideline",
    "Hand",
    "Heuristic",
    "History",
    "LLMAgent",
    "Lab",
    "Learner",
    "Lesson",
    "LimitTexasHoldemAgent",
    "LocalModel",
    "MatchMemory",
    "Memory",
    "Model",
    "Observation",
    "OptionGroup",
    "Placebo",
    "Point",
    "Policy",
    "Prompts",
    "Question",
    "Quiz",
    "Reflexion",
    "ReflexionStrategy",
    "Reply",
    "Request",
    "Run",
    "Scorer",
    "ScriptedModel",
    "ServedModel",
    "State",
    "Truth",
    "View",
    "compare",
    "derive",
    "evaluate",
    "exploit",
    "learn",
    "load_game",
    "load_model",
    "open_run",
    "option",
    "play",
    "read_action",
    "read_chance",
    "read_fields",
    "reproduce",
    "resume",
    "rlcard_agent",
    "run_experiment",
    "table",
    "together",
    "tournament",
    "train",
]

if TYPE_CHECKING:
    from agentpro.agents.llm import LLMAgent
    from agentpro.agents.parser import read_action, read_chance, read_fields
    from agentpro.agents.prompts import Prompts
    from agentpro.api.embedding import rlcard_agent
    from agentpro.api.resuming import resume
    from agentpro.api.running import evaluate, exploit, learn, load_model
    from agentpro.api.tables import run_experiment, table
    from agentpro.api.tournaments import tournament
    from agentpro.api.training import train
    from agentpro.compat.agent import LimitTexasHoldemAgent
    from agentpro.compat.env import AgentEnv
    from agentpro.compat.paper import play, reproduce
    from agentpro.core.agent import Agent, Bot
    from agentpro.core.errors import AgentProError
    from agentpro.core.game import Game, State
    from agentpro.core.memory import MatchMemory
    from agentpro.core.model import Field, Model, Reply, Request
    from agentpro.core.observation import Observation, View
    from agentpro.core.options import OptionGroup, option
    from agentpro.core.policy import Guideline, Heuristic, Lesson, Memory, Point, Policy
    from agentpro.core.quiz import Question, Quiz
    from agentpro.core.records import Decision, Hand, Truth
    from agentpro.core.scorer import Scorer
    from agentpro.core.seeds import derive
    from agentpro.core.sync import together
    from agentpro.evaluation.comparison import compare
    from agentpro.games import load_game
    from agentpro.games.blackjack.game import Blackjack
    from agentpro.games.rlcard.wrapper import EnvWrapper
    from agentpro.learners.ace import ACE
    from agentpro.learners.agent_pro import AgentPro
    from agentpro.learners.erl import ERL
    from agentpro.learners.gepa import GEPA
    from agentpro.learners.grounded import Grounded
    from agentpro.learners.history import History
    from agentpro.learners.lab import Lab
    from agentpro.learners.learner import Learner
    from agentpro.learners.placebo import Placebo
    from agentpro.learners.reflexion import Reflexion, ReflexionStrategy
    from agentpro.models.local import LocalModel
    from agentpro.models.scripted import ScriptedModel
    from agentpro.models.served import ServedModel
    from agentpro.storage.runs import Run, open_run


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'agentpro' has no attribute {name!r}")
    return getattr(import_module(f"agentpro.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
