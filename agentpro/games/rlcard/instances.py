"""Envs that a user made: whether a built-in game may stand in for one, and how to deal from it if not."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from types import ModuleType
from typing import Any

from rlcard.envs.blackjack import BlackjackEnv
from rlcard.envs.leducholdem import LeducholdemEnv
from rlcard.envs.limitholdem import LimitholdemEnv
from rlcard.games import blackjack, leducholdem, limitholdem

from agentpro.core.seeds import derive
from agentpro.games.engines import shallow
from agentpro.games.rlcard.moves import MarkingStep
from agentpro.games.rlcard.seeding import reseed

# By name: the env's class, its engine's, and the engine's settings.
BUILT_IN = {
    "blackjack": (BlackjackEnv, blackjack.Game, {"num_decks": 1}),
    "limit-holdem": (
        LimitholdemEnv,
        limitholdem.Game,
        {"small_blind": 1, "big_blind": 2, "raise_amount": 2, "allowed_raise_num": 4},
    ),
}
_LEDUC_SETTINGS = {
    "num_players": 2,
    "small_blind": 1,
    "big_blind": 2,
    "raise_amount": 2,
    "allowed_raise_num": 2,
}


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
    is_added_to = (
        vars(env).keys() - vars(LeducholdemEnv({"allow_step_back": False, "seed": 0})).keys() - {"agents"}
    )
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
