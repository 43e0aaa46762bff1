"""Torch's integer matrix product for an x86 CPU. It is private to torch, so it is tried before it is used."""

from collections.abc import Callable
from functools import cache

import torch

LARGEST_INPUT = 127
_FULL_WEIGHT = 127
# Without VNNI instructions, pairs of products are added in 16 bits, which leaves 7 for a weight.
_NARROW_WEIGHT = 63
_ZERO = 128  # The kernel takes unsigned inputs, so those are shifted by this much.
_USUAL_ROWS = 32
_PROBED_SIZE = 64

Product = Callable[[torch.Tensor], torch.Tensor]
"""Multiplies rows of whole numbers, held as floats, by one weight matrix. It may overwrite the rows."""


def onednn(weight: torch.Tensor, scales: torch.Tensor) -> Product:
    """The product for an int8 matrix with a scale for each row. It uses VNNI and AMX where there are any."""
    packed = torch.ops.onednn.qlinear_prepack(weight, [_USUAL_ROWS, weight.shape[1]])
    weights = (packed, scales, torch.zeros(len(scales), dtype=torch.long), None)

    def product(rows: torch.Tensor) -> torch.Tensor:
        inputs = (rows.add_(_ZERO).to(torch.uint8), 1.0, _ZERO)
        return torch.ops.onednn.qlinear_pointwise(*inputs, *weights, 1.0, 0, torch.float32, "none", [], "")

    return product


def _is_exact(largest: int) -> bool:
    """Whether torch has the kernel, and its sums do not overflow with weights up to `largest`."""
    rows = torch.full((_USUAL_ROWS, _PROBED_SIZE), float(LARGEST_INPUT))
    weight = torch.full((_PROBED_SIZE, _PROBED_SIZE), largest, dtype=torch.int8)
    try:
        sums = onednn(weight, torch.ones(_PROBED_SIZE))(rows)
    except (AttributeError, RuntimeError, TypeError):
        return False
    return bool((sums == _PROBED_SIZE * largest * LARGEST_INPUT).all())


@cache
def largest_weight() -> int:
    """The largest weight with which this CPU's sums do not overflow. 0 if torch lacks the kernel."""
    return next((largest for largest in (_FULL_WEIGHT, _NARROW_WEIGHT) if _is_exact(largest)), 0)
