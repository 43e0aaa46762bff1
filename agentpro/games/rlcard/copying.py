"""Copy an env for a rollout, faster than `copy.deepcopy`. Most of the cost would be its random generator."""

from collections.abc import Callable
from copy import deepcopy
from copyreg import dispatch_table
from functools import cache, cached_property, partial
from operator import is_
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from rlcard.envs import Env
from rlcard.utils import seeding

from agentpro.games.rlcard.poker import Leduc

_IMMUTABLE = frozenset({type(None), bool, int, float, str, bytes})
_HOOKS = (
    *("__new__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"),
    *("__getnewargs__", "__getnewargs_ex__", "__getattr__", "__slots__"),
)


class LazyGenerator:
    """Stands in for a NumPy `RandomState`, which is made only when something is drawn from it."""

    def __init__(self, make: Callable[[], np.random.RandomState]) -> None:
        self._make = make

    @classmethod
    def like(cls, generator: np.random.RandomState) -> "LazyGenerator":
        """One that will draw what the generator would draw next."""
        return cls(partial(_from_state, generator.get_state(legacy=False)))

    @cached_property
    def _generator(self) -> np.random.RandomState:
        return self._make()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Libraries such as SciPy check a generator's type before they draw from it."""
        return np.random.RandomState

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._generator, name)

    def __deepcopy__(self, _copies: dict[int, Any]) -> "LazyGenerator":
        has_drawn = "_generator" in vars(self)
        return self.like(self._generator) if has_drawn else LazyGenerator(self._make)


class _BlankSeed(ISeedSequence):
    """For a generator whose state is about to be replaced. Working out a real one is most of its cost."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.zeros(n_words, dtype)


def _from_state(state: Any) -> np.random.RandomState:
    generator = np.random.RandomState(getattr(np.random, state["bit_generator"])(_BlankSeed()))
    generator.set_state(state)
    return generator


def _from_seed(seed: int) -> np.random.RandomState:
    """What RLCard's `np_random` makes, but without its first, unseeded draw on the system's entropy."""
    generator = np.random.RandomState(np.random.MT19937(_BlankSeed()))  # type: ignore[arg-type]
    generator.seed(seeding._int_list_from_bigint(seeding.hash_seed(seeding.create_seed(seed))))
    return generator


def copy_env(env: Any) -> Any:
    """A copy that goes on exactly as the env would."""
    if type(env) is Leduc:
        return env.copy_for_rollout()
    generator = getattr(env, "np_random", None)
    if type(generator) is np.random.RandomState:
        return deep_copy(env, {id(generator): LazyGenerator.like(generator)})
    return deep_copy(env, {})


def seed_env(env: Any, seed: int) -> None:
    """Do what `env.seed(seed)` does."""
    if type(env).seed is Env.seed:
        env.np_random = env.game.np_random = LazyGenerator(partial(_from_seed, seed))
    else:
        env.seed(seed)


def seeded_copy(env: Any, seed: int) -> Any:
    """A copy of an env that has not yet dealt, with another seed. Making one anew takes far longer."""
    twin = deep_copy(env, {id(env.np_random): None})
    seed_env(twin, seed)
    return twin


def deep_copy(original: Any, copies: dict[int, Any]) -> Any:
    """What `deepcopy(original, copies)` gives. `copies` holds the copies so far, by their originals' ids."""
    kind: type = type(original)
    if kind in _IMMUTABLE:
        return original
    if id(original) in copies:
        return copies[id(original)]
    if kind is list:
        twin: Any = []
        copies[id(original)] = twin
        twin += _copied_items(original, copies)
    elif kind is dict:
        twin = copies[id(original)] = {}
        _fill(twin, original, copies)
    elif kind is tuple:
        items = _copied_items(original, copies)
        twin = original if all(map(is_, items, original)) else tuple(items)
        twin = copies.setdefault(id(original), twin)  # One of its items may hold it, and so have copied it.
    elif _is_plain(kind):
        twin = copies[id(original)] = object.__new__(kind)
        _fill(twin.__dict__, original.__dict__, copies)
    else:
        twin = deepcopy(original, copies)
    return twin


def _copied_items(items: Any, copies: dict[int, Any]) -> list[Any]:
    return [item if type(item) in _IMMUTABLE else deep_copy(item, copies) for item in items]


def _fill(twin: dict[Any, Any], original: dict[Any, Any], copies: dict[int, Any]) -> None:
    for key, value in original.items():
        copied_key = key if type(key) in _IMMUTABLE else deep_copy(key, copies)
        twin[copied_key] = value if type(value) in _IMMUTABLE else deep_copy(value, copies)


@cache
def _is_plain(kind: type) -> bool:
    """Whether an instance is no more than its `__dict__`, and has no say in how it is copied."""
    usual = all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in _HOOKS)
    return usual and bool(kind.__dictoffset__) and kind not in dispatch_table
