"""Seeding for an env that draws from a global random generator, or makes one of its own."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import count
from typing import Any, TypeVar, cast

import numpy as np
from numpy.random import bit_generator

from agentpro.core.seeds import derive
from agentpro.core.sync import holding

T = TypeVar("T")

_seeds_steps = ContextVar("seeds_steps", default=True)


@contextmanager
def all_chance_from(seed: int) -> Iterator[Iterator[int]]:
    """Within the block, `seed` fixes the global generators and any that is made without a seed.

    It gives the counter that numbers the generators which are made.

    >>> def draws():
    ...     with all_chance_from(7):
    ...         return random.random(), random.Random().random(), np.random.default_rng().random()
    >>> draws() == draws()
    True
    """
    with globals_seeded(derive(seed, "random"), derive(seed, "numpy")), _entropy_from(seed) as numbers:
        yield numbers


@contextmanager
def globals_seeded(python_seed: int, numpy_seed: int) -> Iterator[None]:
    """Seed the global generators for the block, and then put them back, so the user's own draws go on."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(python_seed)
    np.random.seed(numpy_seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def step_chance(seed: int | None, *step: int | str) -> AbstractContextManager[Any]:
    """The block for one step of a hand, whose seed is None if its env is known to need no seeding."""
    if seed is None or not _seeds_steps.get():
        return nullcontext()
    return all_chance_from(derive(seed, *step))


def without_seeding_steps(work: Callable[[], T]) -> tuple[T, bool]:
    """The work's result, and whether it stands: it does if nothing drew on the chance that steps seed.

    Seeding costs more than a small game's step, and most envs draw from their own `np_random` alone.
    """
    with all_chance_from(0) as numbers:
        before = _global_states()
        with holding(_seeds_steps, False):
            result = work()
        made_no_generator = next(numbers) == 0
        return result, made_no_generator and _global_states() == before


def _global_states() -> tuple[Any, ...]:
    _, keys, *position = cast(Any, np.random.get_state())
    return random.getstate(), keys.tobytes(), position


@contextmanager
def _entropy_from(seed: int) -> Iterator[Iterator[int]]:
    """Give this thread derived seeds, where Python and NumPy would ask the system for one."""
    numpy_module: Any = bit_generator
    python_module: Any = random
    seed_generator, seed_global, system_bits = random.Random.seed, random.seed, numpy_module.randbits
    thread, numbers = threading.get_ident(), count()

    def derived(given: Any = None) -> Any:
        if given is None and threading.get_ident() == thread:
            return derive(seed, "fresh generator", next(numbers))
        return given

    python_module.Random.seed = lambda self, a=None, version=2: seed_generator(self, derived(a), version)
    python_module.seed = lambda a=None, version=2: seed_global(derived(a), version)
    numpy_module.randbits = lambda bits: derived() or system_bits(bits)
    try:
        yield numbers
    finally:
        python_module.Random.seed, python_module.seed = seed_generator, seed_global
        numpy_module.randbits = system_bits


def reseed(part: object, seed: int) -> None:
    if isinstance(part, random.Random):
        part.seed(seed)
    elif isinstance(part, np.random.RandomState):
        part.seed(seed % 2**32)
    elif isinstance(part, np.random.Generator):
        part.bit_generator.state = type(part.bit_generator)(seed).state
