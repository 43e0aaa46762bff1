"""Make an env repeat by seed, though it draws from a global generator or makes one of its own."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy as np
from numpy.random import bit_generator

from agentpro.core.seeds import derive


@contextmanager
def all_chance_from(seed: int) -> Iterator[None]:
    """Within the block, `seed` fixes the global generators and any that is made without a seed.

    Afterwards the global generators are as they were, so the user's own draws are not disturbed.

    >>> def draws():
    ...     with all_chance_from(7):
    ...         return random.random(), random.Random().random(), np.random.default_rng().random()
    >>> draws() == draws()
    True
    """
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(derive(seed, "random"))
    np.random.seed(derive(seed, "numpy") % 2**32)
    try:
        with _entropy_from(seed):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@contextmanager
def _entropy_from(seed: int) -> Iterator[None]:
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
        yield
    finally:
        python_module.Random.seed, python_module.seed = seed_generator, seed_global
        numpy_module.randbits = system_bits


def reseed(part: object, seed: int) -> None:
    """Seed the part again, if it is a random generator."""
    if isinstance(part, random.Random):
        part.seed(seed)
    elif isinstance(part, np.random.RandomState):
        part.seed(seed % 2**32)
    elif isinstance(part, np.random.Generator):
        part.bit_generator.state = type(part.bit_generator)(seed).state
