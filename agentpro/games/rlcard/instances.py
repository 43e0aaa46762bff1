"""Envs that a user made: adding hooks to one, copying it, or finding the built-in game for it."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from random import Random
from types import MethodType, ModuleType
from typing import Any

from rlcard.envs.blackjack import BlackjackEnv
from rlcard.envs.leducholdem import LeducholdemEnv
from rlcard.envs.limitholdem import LimitholdemEnv
from rlcard.games import blackjack, leducholdem, limitholdem

from agentpro.core.errors import InputError
from agentpro.core.seeds import derive
from agentpro.forecasts.questions import Question
from agentpro.games.rlcard import shallow
from agentpro.games.rlcard.moves import MarkingStep
from agentpro.games.rlcard.seeding import reseed

_VALUES = ("rules", "unit", "most_turns", "public_moves", "questions")

_STAKES = {"small_blind": 1, "big_blind": 2, "raise_amount": 2}
# By name: the env's class, its engine's, and the engine's settings.
BUILT_IN = {
    "blackjack": (BlackjackEnv, blackjack.Game, {"num_decks": 1}),
    "limit-holdem": (LimitholdemEnv, limitholdem.Game, {**_STAKES, "allowed_raise_num": 4}),
}
_LEDUC_SETTINGS = {**_STAKES, "num_players": 2, "allowed_raise_num": 2}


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
        for name, part in self._parts.items():
            if name not in _VALUES and not callable(part):
                raise InputError(f"EnvWrapper's {name} must be a function that takes the env first.")

    @property
    def _parts(self) -> dict[str, Any]:
        given = {name: part for name, part in vars(self).items() if part is not None}
        return {name: part for name, part in given.items() if name not in ("env", "config", "name")}

    def equip(self, env: Any) -> Any:
        """Give these parts to one fresh env. Its class, and the user's own instance, stay as they are."""
        for name, part in self._parts.items():
            setattr(env, name, part if name in _VALUES else MethodType(part, env))
        return env


def built_in(env: Any) -> str | None:
    """The name of the built-in game that the env plays, unless it is a subclass or has other settings."""
    for name, (kind, engine, settings) in BUILT_IN.items():
        if type(env) is kind and type(env.game) is engine and settings.items() <= vars(env.game).items():
            return name
    return None


def is_stock_leduc(env: Any) -> bool:
    """Whether the env is RLCard's Leduc Hold'em as it is made, with no setting changed and no hook added."""
    if type(env) is not LeducholdemEnv or type(env.game) is not leducholdem.Game:
        return False
    usual = vars(LeducholdemEnv({"allow_step_back": False, "seed": 0}))
    is_added_to = vars(env).keys() - {*usual, "agents"}
    return not is_added_to and _LEDUC_SETTINGS.items() <= vars(env.game).items()


def copier(env: Any) -> Callable[[int], Any]:
    """Makes fresh envs like this one. RLCard does not keep an env's config, so they are copies."""
    original = shallow(env, agents=[])
    if isinstance(original.step, MarkingStep):  # It belongs to the user's env. Each copy gets its own.
        del original.step
    return partial(_copy, original)


def _copy(env: Any, seed: int) -> Any:
    # Gin rummy's env holds a module, which cannot be copied.
    modules = {id(part): part for part in vars(env).values() if isinstance(part, ModuleType)}
    twin = deepcopy(env, copies := dict(modules))
    # A generator that a dealer keeps for itself would otherwise deal the same cards in every copy.
    for number, part in enumerate(copies.values()):
        reseed(part, derive(seed, "copied generator", number))
    twin.seed(seed)
    return twin
