"""Games, found by RLCard name or by `path/to/file.py:name`."""

import inspect
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from rlcard import make as make_env
from rlcard.envs import Env
from rlcard.envs.registration import registry

from agentpro.core.errors import GameError, InputError, explained, unknown
from agentpro.core.files import file_text, load_from_file, names_a_file
from agentpro.core.fingerprints import fingerprint
from agentpro.core.game import Game, check_seats
from agentpro.core.policy import normalize_name
from agentpro.games.blackjack.game import Blackjack
from agentpro.games.holdem.game import Holdem
from agentpro.games.rlcard.bundled import reader_for
from agentpro.games.rlcard.copying import seeded_copy
from agentpro.games.rlcard.env import EnvGame, own_text
from agentpro.games.rlcard.instances import BUILT_IN, EnvWrapper, built_in, copier, is_stock_leduc
from agentpro.games.rlcard.poker import Leduc, StockLeducReader

_BUNDLED = (Path(__file__).parent, Path(inspect.getfile(Env)).parent)


def load_game(spec: Any, seats: int | None = None, rules: str | None = None) -> Game:
    """The game for a name, a `file.py:name`, an env, its class, an `EnvWrapper` or a `Game`.

    `rules` replaces its own.
    """
    game = _set_up(spec, seats)
    check_seats(game.name, seats or game.seats, game.seats, game.seats)
    if rules:
        game = copy(game)
        game.rules = rules
    return game


def seats_for(spec: Any, players: int) -> int:
    """The table size for that many named players: their number, or more if the game needs more."""
    try:
        return max(players, _set_up(spec, players).seats)
    except GameError:
        return max(players, _set_up(spec, None).seats)


def _set_up(spec: Any, seats: int | None) -> Game:
    with explained(f"Cannot set up the game {spec}", GameError):
        return _find(spec.strip(), seats) if isinstance(spec, str) else _wrap(spec, seats)


def stored_game(name: str, seats: int) -> Game:
    """The game that a stored run played, as far as showing its hands needs it. No user's code is run."""
    return Blackjack.named(name, seats) or Holdem.named(name, seats) or Game()


def source_code(spec: Any) -> str | None:
    """The code of a user's own game where it can be had, so that a run can tell when that has changed."""
    if isinstance(spec, str):
        return " ".join(file_text(spec, "game").split()) if names_a_file(spec) else None
    if isinstance(spec, EnvWrapper):
        is_id = isinstance(spec.env, str)
        parts = vars(replace(spec, env=None))
        return f"{spec.env if is_id else source_code(spec.env)} {fingerprint(parts)}"
    kind = spec if isinstance(spec, type) else type(spec)
    try:
        is_bundled = any(Path(inspect.getfile(kind)).is_relative_to(folder) for folder in _BUNDLED)
        return None if is_bundled else inspect.getsource(kind)
    except (OSError, TypeError):
        return None


def _find(spec: str, seats: int | None) -> Game:
    if names_a_file(spec):
        return _wrap(load_from_file(spec, "game"), seats)
    name = spec if spec in registry.env_specs else normalize_name(spec.replace("'", ""))
    if game := Blackjack.named(name, seats) or Holdem.named(name, seats):
        return game
    if name not in registry.env_specs:
        known = [*registry.env_specs, "limit-holdem-standard"]
        raise unknown("game", spec, known, ", or path/to/file.py:name")
    return _leduc() if name == "leduc-holdem" else _env_game(_maker(name, seats), name)


@cache
def _leduc() -> Game:
    """One object for every run of a process, since listing its tree for `equilibrium` takes seconds."""
    env = Leduc({"allow_step_back": False, "seed": 0})
    return EnvGame("leduc-holdem", env, partial(seeded_copy, env), StockLeducReader())


def _wrap(source: Any, seats: int | None) -> Game:
    if isinstance(source, EnvWrapper):
        make = _maker(source.env, seats, **source.config)
        env = source.equip(make(0))
        name = source.name or _name_of(env)
        return EnvGame(name, env, lambda seed: source.equip(make(seed)), reader_for(env))
    if isinstance(source, Env):
        reader_for(source).watch(source)  # For an agent of ours that sits in the user's own loop.
        return _env_game(copier(source), sample=source)
    if isinstance(source, type) and issubclass(source, Env):
        return _env_game(_maker(source, seats))
    game = source() if isinstance(source, type) else source
    if not (isinstance(game, Game) and hasattr(game, "name") and hasattr(game, "seats")):
        raise InputError(
            f"{source!r} is neither an RLCard env nor an agentpro.Game with `name`, `seats` and `deal`. "
            "See docs/custom-games.md."
        )
    return game


def _maker(source: Any, seats: int | None, /, **more: Any) -> Callable[[int], Any]:
    """Gives a fresh env for a seed, from an env, its class or its id."""
    if isinstance(source, Env):
        return copier(source)
    if isinstance(source, str):
        source = partial(make_env, source)
    elif not (isinstance(source, type) and issubclass(source, Env)):
        raise InputError(f"EnvWrapper needs an RLCard env, its class or its id, not {source!r}.")
    config = {"allow_step_back": False, **more} | ({"game_num_players": seats} if seats else {})
    return lambda seed: source(config | {"seed": seed})


def _env_game(make: Callable[[int], Any], name: str = "", sample: Any = None) -> Game:
    """The game of those envs, which is a built-in one if they are RLCard's own and unchanged."""
    env = make(0) if sample is None else sample
    if stock := built_in(env):
        game = _find(stock, env.num_players)
        game.rules = own_text(env, "rules") or game.rules
        return game
    return _leduc() if is_stock_leduc(env) else EnvGame(name or _name_of(env), env, make, reader_for(env))


def _name_of(env: Any) -> str:
    name = own_text(env, "name") or normalize_name(type(env).__name__)
    return f"custom-{name}" if name in BUILT_IN else name
