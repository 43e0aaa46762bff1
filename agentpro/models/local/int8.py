"""8-bit linear layers for an x86 CPU.

Each row of a weight matrix has its own scale, and so has each token's input. Language models have a few
input channels that are far larger than the rest, and would leave those no precision. So inputs and weights
are first turned by the same Hadamard rotation, which spreads such a channel over its neighbours and leaves
the product as it was (Ashkboos et al., 2024). No calibration text is needed.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import nn

from agentpro.core.errors import InputError

LARGEST_INPUT = 127
_FULL_WEIGHT = 127
# Without VNNI instructions, pairs of products are added in 16 bits, which leaves 7 for a weight.
_NARROW_WEIGHT = 63
_ZERO = 128  # The kernel takes unsigned inputs, so those are shifted by this much.
_USUAL_ROWS = 32
_PROBED_SIZE = 64

Product = Callable[[torch.Tensor], torch.Tensor]
"""Multiplies rows of whole numbers, held as floats, by one weight matrix. It may overwrite the rows."""

_ROTATED_TOGETHER = 64
_ROWS_AT_ONCE = 256  # Weights are converted in pieces that fit the CPU's cache.


def onednn(weight: torch.Tensor, scales: torch.Tensor) -> Product:
    """Torch's private product for an int8 matrix with a scale for each row. It uses any VNNI and AMX."""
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


@cache
def _rotation(size: int) -> torch.Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)


def _quantised(rows: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows, rotated and rounded to whole numbers within `largest` of zero, and the scale of each."""
    size = math.gcd(rows.shape[1], _ROTATED_TOGETHER)
    rotated = (rows.float().reshape(-1, size) @ _rotation(size)).view(rows.shape)
    scales = rotated.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(largest)
    return rotated.div_(scales).round_(), scales


class Int8Linear(nn.Module):
    """A linear layer with 8-bit weights and inputs, and float32 outputs."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = torch.empty(layer.weight.shape, dtype=torch.int8)
        scales = torch.empty(len(weight))
        for first in range(0, len(weight), _ROWS_AT_ONCE):
            piece = slice(first, first + _ROWS_AT_ONCE)
            rows = layer.weight.detach()[piece]
            weight[piece], scales[piece, None] = _quantised(rows, largest_weight())
        self._product = onednn(weight, scales)
        self.bias = layer.bias

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        rows, scales = _quantised(signal.reshape(-1, signal.shape[-1]), LARGEST_INPUT)
        output = self._product(rows).mul_(scales).view(*signal.shape[:-1], -1)
        return output if self.bias is None else output + self.bias


class _NarrowEmbedding(nn.Module):
    """Keeps the token table as it was stored, and widens only the rows that are looked up."""

    def __init__(self, layer: nn.Embedding) -> None:
        super().__init__()
        self.weight = layer.weight.detach()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.weight[tokens].float()


def check_support(device: torch.device) -> None:
    """Refuse hardware, or a version of torch, on which the kernel is missing."""
    if device.type != "cpu" or not largest_weight():
        raise InputError(
            "--dtype int8 needs --device cpu, and an x86 CPU. "
            "Use another --dtype, or a quantised model on a server such as llama-server."
        )


def quantise(network: Any) -> Any:
    """The network, changed in place, with 8-bit linear layers. All else computes in float32."""
    for parent, name, layer in each_layer(network):
        if type(layer) is nn.Linear:
            setattr(parent, name, Int8Linear(layer))
        elif type(layer) is nn.Embedding:
            setattr(parent, name, _NarrowEmbedding(layer))
    return network.float()


def each_layer(network: nn.Module) -> Iterator[tuple[nn.Module, str, Any]]:
    """Each layer's parent, its name there, and the layer. It may be replaced before the next is taken."""
    # A list that held the old linear layers would keep all the weights in memory twice.
    parents = [module for module in network.modules() if type(module) is not nn.Linear]
    for parent in parents:
        for name, layer in parent.named_children():
            yield parent, name, layer
