"""Games, found by RLCard name or by `path/to/file.py:name`."""

import inspect
import sys
from collections.abc import Callable
from copy import copy
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import rlcard
from rlcard.envs import Env
from rlcard.envs.registration import registry

from agentpro.core.errors import AgentProError, GameError, InputError, unknown
from agentpro.core.files import read_text, typed_path
from agentpro.core.game import Game, check_seats
from agentpro.games.blackjack.game import Blackjack
from agentpro.games.holdem.game import Holdem
from agentpro.games.rlcard.bundled import reader_for
from agentpro.games.rlcard.env import EnvGame
from agentpro.games.rlcard.instances import BUILT_IN, built_in, copier
from agentpro.games.rlcard.leduc import Leduc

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
        module = _import(typed_path(path).resolve(), read_text(path, "game file"))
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
    return _made_by(Leduc if name == "leduc-holdem" else partial(rlcard.make, name), seats, name)


def _wrap(source: Any, seats: int | None) -> Game:
    if isinstance(source, Env):
        return _like(source, copier(source))
    if isinstance(source, type) and issubclass(source, Env):
        return _made_by(source, seats)
    game = source() if isinstance(source, type) else source
    if not isinstance(game, Game):
        raise InputError(f"{source!r} is neither an RLCard env class nor a Game. See docs/custom-games.md.")
    return game


def _made_by(maker: Callable[[dict[str, Any]], Any], seats: int | None, name: str = "") -> Game:
    config = {"allow_step_back": False} | ({"game_num_players": seats} if seats else {})

    return _like(maker(config | {"seed": 0}), lambda seed: maker(config | {"seed": seed}), name)


def _like(env: Any, make: Callable[[int], Any], name: str = "") -> Game:
    """The game that `env` plays. `make` gives such an env for a seed."""
    if stock := built_in(env):
        game = _find(stock, env.num_players)
        game.rules = getattr(env, "rules", game.rules)
        return game
    name = name or (f"custom-{env.name}" if env.name in BUILT_IN else env.name)
    return EnvGame(name, env, make, reader_for(env))


@cache
def _import(path: Path, code: str) -> ModuleType:
    """Run the file as it is now. Python's own caches could give an earlier version of it."""
    module = ModuleType(MODULE_PREFIX + path.stem)
    module.__file__, sys.modules[module.__name__] = str(path), module
    exec(compile(code, path, "exec"), vars(module))
    return module
