"""The integer matrix products that torch has for an x86 CPU, and the choice between them."""

import warnings
from collections.abc import Callable
from functools import cache

import torch

LARGEST_INPUT = 127
_FULL_WEIGHT = 127
# Without VNNI instructions, pairs of products are added in 16 bits, which leaves 7 for a weight.
_NARROW_WEIGHT = 63
_ZERO = 128  # The kernels take unsigned inputs, so those are shifted by this much.
_USUAL_ROWS = 32
_PROBED_SIZE = 64

Product = Callable[[torch.Tensor], torch.Tensor]
"""Multiplies rows of whole numbers, held as floats, by one weight matrix. It may overwrite the rows."""

Kernel = Callable[[torch.Tensor, torch.Tensor], Product]
"""Makes the product for an int8 weight matrix and the scale of each of its rows."""


def onednn(weight: torch.Tensor, scales: torch.Tensor) -> Product:
    """oneDNN's kernel, which uses VNNI and AMX instructions where there are any."""
    packed = torch.ops.onednn.qlinear_prepack(weight, [_USUAL_ROWS, weight.shape[1]])
    weights = (packed, scales, torch.zeros(len(scales), dtype=torch.long), None)

    def product(rows: torch.Tensor) -> torch.Tensor:
        inputs = (rows.add_(_ZERO).to(torch.uint8), 1.0, _ZERO)
        return torch.ops.onednn.qlinear_pointwise(*inputs, *weights, 1.0, 0, torch.float32, "none", [], "")

    return product


def fbgemm(weight: torch.Tensor, scales: torch.Tensor) -> Product:
    """FBGEMM's kernel. With AVX2 alone, it is several times faster than oneDNN's on a few rows."""
    zero_points = torch.zeros(len(scales), dtype=torch.long)
    with warnings.catch_warnings():
        # Torch means to remove quantized tensors. Once it has, `best_kernel` gives oneDNN's.
        warnings.filterwarnings("ignore", "torch.quantize_per_tensor")
        quantized = torch._make_per_channel_quantized_tensor(weight, scales.double(), zero_points, 0)
    packed = torch.ops.quantized.linear_prepack(quantized, None)

    def product(rows: torch.Tensor) -> torch.Tensor:
        return torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(rows, 1.0, _ZERO, packed)

    return product


def _is_exact(kernel: Kernel, largest: int) -> bool:
    """Whether torch has the kernel, and its sums do not overflow with weights up to `largest`."""
    rows = torch.full((_USUAL_ROWS, _PROBED_SIZE), float(LARGEST_INPUT))
    weight = torch.full((_PROBED_SIZE, _PROBED_SIZE), largest, dtype=torch.int8)
    try:
        sums = kernel(weight, torch.ones(_PROBED_SIZE))(rows)
    except (AttributeError, RuntimeError, TypeError):
        return False
    return bool((sums == _PROBED_SIZE * largest * LARGEST_INPUT).all())


@cache
def largest_weight() -> int:
    """The largest weight with which this CPU's sums do not overflow. 0 if torch lacks the kernels."""
    return next((largest for largest in (_FULL_WEIGHT, _NARROW_WEIGHT) if _is_exact(onednn, largest)), 0)


@cache
def best_kernel() -> Kernel:
    """The kernel that suits this CPU. Both give the same sums."""
    avx2_alone = torch.backends.cpu.get_cpu_capability() == "AVX2" and largest_weight() == _NARROW_WEIGHT
    return fbgemm if avx2_alone and _is_exact(fbgemm, _NARROW_WEIGHT) else onednn
