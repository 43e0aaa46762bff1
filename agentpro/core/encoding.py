"""How a game is put to a neural network."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Encoding(NamedTuple):
    """A game's observations as vectors, and its actions as numbers.

    Attributes:
        inputs: The length of every vector.
        actions: The number of action ids. Each observation maps its legal actions to them in `action_ids`.
        encode: From an observation to its vector, a NumPy array of float32.
    """

    inputs: int
    actions: int
    encode: Callable[[Any], Any]
