"""Games, found by RLCard name or by `path/to/file.py:name`."""

import importlib.util
import inspect
import sys
from copy import copy
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import rlcard
from rlcard.envs import Env
from rlcard.envs.registration import registry

from agentpro.errors import AgentProError, GameError, InputError, unknown
from agentpro.files import read_text, typed_path
from agentpro.games.base import Game, check_seats
from agentpro.games.blackjack import Blackjack
from agentpro.games.bundled import READERS
from agentpro.games.env import EnvGame, Reader
from agentpro.games.holdem import Holdem
from agentpro.games.leduc import Leduc

MODULE_PREFIX = "_agentpro_game_"


def load_game(spec: Any, seats: int | None = None, rules: str | None = None) -> Game:
    """The game for a name, a `file.py:name`, an env, its class or a `Game`; `rules` replaces its own."""
    try:
        game = _find(spec.strip(), seats) if isinstance(spec, str) else _wrap(spec, seats)
    except AgentProError:
        raise
    except Exception as error:
        raise GameError(f"Cannot set up the game {spec}: {type(error).__name__}: {error}") from error
    check_seats(game.name, seats or game.seats, game.seats, game.seats)
    if rules:
        game = copy(game)
        game.rules = rules
    return game


def source_code(spec: Any) -> str | None:
    """The code of a user's own game where it can be had, so that a run can tell when that has changed."""
    if isinstance(spec, str):
        path = spec.strip().rpartition(":")[0]
        return " ".join(read_text(path, "game file").split()) if path.lower().endswith(".py") else None
    kind = spec if isinstance(spec, type) else type(spec)
    if kind.__module__.partition(".")[0] in ("agentpro", "rlcard"):
        return None
    try:
        return inspect.getsource(kind)
    except (OSError, TypeError):
        return None


def _find(spec: str, seats: int | None) -> Game:
    path, _, attribute = spec.rpartition(":")
    if path.lower().endswith(".py"):
        module = _import(typed_path(path).resolve())
        if not hasattr(module, attribute.strip()):
            raise InputError(f"{path} defines no {attribute!r}. Name its env class or game after the colon.")
        return _wrap(getattr(module, attribute.strip()), seats)
    name = (
        spec
        if spec in registry.env_specs
        else "-".join(spec.lower().replace("_", " ").replace("'", "").split())
    )
    if name == "blackjack":
        return Blackjack(seats or 1)
    if name in ("limit-holdem", "limit-holdem-standard"):
        return Holdem(seats or 2, standard=name.endswith("standard"))
    if name not in registry.env_specs:
        raise unknown(
            "game", spec, [*registry.env_specs, "limit-holdem-standard"], ", or path/to/file.py:name"
        )
    make = Leduc if name == "leduc-holdem" else partial(rlcard.make, name)
    return EnvGame(name, make, seats, READERS.get(name, Reader()))


def _wrap(source: Any, seats: int | None) -> Game:
    if isinstance(source, Env):
        return _like(source)
    if isinstance(source, type) and issubclass(source, Env):
        name = source({"seed": 0, "allow_step_back": False}).name
        return EnvGame(name, source, seats, READERS.get(name, Reader()))
    game = source() if isinstance(source, type) else source
    if not isinstance(game, Game):
        raise InputError(f"{source!r} is neither an RLCard env class nor a Game. See docs/custom-games.md.")
    return game


def _like(env: Any) -> Game:
    """The game that an env in use is playing."""
    if env.name not in ("blackjack", "limit-holdem"):
        return EnvGame(env.name, type(env), env.num_players, READERS.get(env.name, Reader()))
    game = _find(env.name, env.num_players)
    if (decks := getattr(env.game, "num_decks", 1)) != 1:
        shoe = f"{decks} freshly shuffled decks" if decks else "an endless deck"
        game.rules = game.rules.replace("one freshly shuffled deck", shoe)
    return game


@cache
def _import(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"There is no game file {path}.")
    spec = importlib.util.spec_from_file_location(MODULE_PREFIX + path.stem, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
