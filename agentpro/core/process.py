"""Process-wide settings that make a run quicker, held only while it lasts."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

_ALLOCATIONS_A_COLLECTION = 100_000


@contextmanager
def tuned() -> Iterator[None]:
    usual = gc.get_threshold()
    # At the usual threshold, hundreds of waiting hands are searched for garbage over and over.
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION, *usual[1:])
    try:
        # Our numpy products are small: more threads gain nothing, and spin on cores that others need.
        # The prefix picks numpy's own BLAS, and leaves torch's alone.
        with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
            yield
    finally:
        gc.set_threshold(*usual)
