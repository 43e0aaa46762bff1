"""Every random draw comes from a seed derived here, so no result depends on the order of work."""

from hashlib import blake2b

_BITS = 53  # Exact as a JSON number, a float and an SQLite integer.


def derive(*parts: int | str) -> int:
    """A non-negative seed that depends on all the parts and on nothing else.

    Examples:
        >>> derive(0, "test", 7) == derive(0, "test", 7) != derive(0, "train", 7)
        True
    """
    digest = blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> (64 - _BITS)


def uniform(seed: int) -> float:
    """A derived seed as a number in [0, 1)."""
    return seed / (1 << _BITS)
