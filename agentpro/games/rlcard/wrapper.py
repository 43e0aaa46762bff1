"""Words and hooks for an env whose code cannot be edited."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from random import Random
from types import MethodType
from typing import Any

from agentpro.core.errors import InputError
from agentpro.forecasts.questions import Question

_VALUES = ("rules", "unit", "most_turns", "public_moves", "questions")
_HOOKS = (
    "describe_state",
    "name_action",
    "private_move",
    "describe_end",
    "winners",
    "features",
    "certain_payoffs",
    "redeal",
)


@dataclass(frozen=True)
class EnvWrapper:
    """An RLCard env as it is, with what it lacks given from outside. Pass it wherever a game goes.

    Each function is the env method of that name in docs/custom-games.md, with the env in place of `self`.

    Args:
        env: The env's class, its registered id, or an instance.
        config: More entries for the config that a class or an id is made with.
        name: What runs call the game; by default, the env's name.
        rules: The rules in words.
        unit: What the payoffs count.
        most_turns: The most turns that one hand may last.
        public_moves: Whether every seat sees each move that `private_move` does not mark.
        describe_state: The acting seat's state, in words.
        name_action: The name of a raw action.
        private_move: Asked before each move; what the other seats are told of it, if it is private.
        describe_end: What the end of the hand showed to a seat.
        winners: The seats that won a finished hand.
        features: Named facts that lessons can test.
        certain_payoffs: Given features, the payoff of each action that leaves nothing to chance.
        redeal: Shuffles the cards that a seat cannot see.
        questions: What `--forecast` asks.
    """

    env: Any
    _: KW_ONLY
    config: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    rules: str | None = None
    unit: str | None = None
    most_turns: int | None = None
    public_moves: bool | None = None
    describe_state: Callable[[Any, dict[str, Any]], str] | None = None
    name_action: Callable[[Any, Any], str] | None = None
    private_move: Callable[[Any, Any], str | bool | None] | None = None
    describe_end: Callable[[Any, int | None], str] | None = None
    winners: Callable[[Any], Sequence[int]] | None = None
    features: Callable[[Any, dict[str, Any]], Mapping[str, Any]] | None = None
    certain_payoffs: Callable[[Any, Mapping[str, Any]], Mapping[str, float]] | None = None
    redeal: Callable[[Any, int, Random], None] | None = None
    questions: Sequence[Question] | None = None

    def __post_init__(self) -> None:
        for name in _HOOKS:
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                raise InputError(f"EnvWrapper's {name} must be a function that takes the env first.")

    def equip(self, env: Any) -> Any:
        """Give these parts to one fresh env. Its class, and the user's own instance, stay as they are."""
        for name in _VALUES:
            if (value := getattr(self, name)) is not None:
                setattr(env, name, value)
        for name in _HOOKS:
            if hook := getattr(self, name):
                setattr(env, name, MethodType(hook, env))
        return env
