"""8-bit linear layers for an x86 CPU, on the integer kernels that torch has from oneDNN.

Each row of a weight matrix has its own scale, and so has each token's input. Language models have a few
input channels that are far larger than the rest, and would leave those no precision. So inputs and weights
are first turned by the same Hadamard rotation, which spreads such a channel over its neighbours and leaves
the product as it was (Ashkboos et al., 2024). No calibration text is needed.
"""

import math
from functools import cache
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import nn

from agentpro.core.errors import InputError
from agentpro.models.layers import each_layer

_ROTATED_TOGETHER = 64
_LARGEST_INPUT = 127
# Without VNNI instructions, pairs of products are added in 16 bits, which leaves 7 for a weight.
_LARGEST_WEIGHTS = (127, 63)
_ZERO = 128  # The kernel takes unsigned inputs, so they are shifted by this much.
_USUAL_ROWS = 32
_ROWS_AT_ONCE = 256  # Weights are converted in pieces that fit the CPU's cache.


@cache
def _rotation(size: int) -> torch.Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)


def _quantised(rows: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows, rotated and rounded to whole numbers within `largest` of zero, and the scale of each."""
    size = math.gcd(rows.shape[1], _ROTATED_TOGETHER)
    rotated = (rows.float().reshape(-1, size) @ _rotation(size)).view(rows.shape)
    scales = rotated.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(largest)
    return rotated.div_(scales).round_(), scales


def _packed(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.onednn.qlinear_prepack(weight, [_USUAL_ROWS, weight.shape[1]])


def _product(rows: torch.Tensor, packed: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """Rows of whole numbers times a packed weight matrix, with each of its rows at its own scale."""
    inputs = (rows.add_(_ZERO).to(torch.uint8), 1.0, _ZERO)
    weights = (packed, scales, torch.zeros(len(scales), dtype=torch.long), None)
    return torch.ops.onednn.qlinear_pointwise(*inputs, *weights, 1.0, 0, torch.float32, "none", [], "")


@cache
def largest_weight() -> int:
    """The largest weight with which this CPU's sums do not overflow. 0 if torch lacks the kernels."""
    size = _ROTATED_TOGETHER
    for largest in _LARGEST_WEIGHTS:
        rows = torch.full((_USUAL_ROWS, size), float(_LARGEST_INPUT))
        weight = torch.full((size, size), largest, dtype=torch.int8)
        try:
            sums = _product(rows, _packed(weight), torch.ones(size))
        except (AttributeError, RuntimeError, TypeError):
            return 0
        if (sums == size * largest * _LARGEST_INPUT).all():
            return largest
    return 0


class Int8Linear(nn.Module):
    """A linear layer with 8-bit weights and inputs, and float32 outputs."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = torch.empty(layer.weight.shape, dtype=torch.int8)
        self._scales = torch.empty(len(weight))
        for first in range(0, len(weight), _ROWS_AT_ONCE):
            piece = slice(first, first + _ROWS_AT_ONCE)
            rows = layer.weight.detach()[piece]
            weight[piece], self._scales[piece, None] = _quantised(rows, largest_weight())
        self._weight = _packed(weight)
        self.bias = layer.bias

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        rows, scales = _quantised(signal.reshape(-1, signal.shape[-1]), _LARGEST_INPUT)
        output = _product(rows, self._weight, self._scales).mul_(scales).view(*signal.shape[:-1], -1)
        return output if self.bias is None else output + self.bias


class _NarrowEmbedding(nn.Module):
    """Keeps the token table as it was stored, and widens only the rows that are looked up."""

    def __init__(self, layer: nn.Embedding) -> None:
        super().__init__()
        self.weight = layer.weight.detach()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.weight[tokens].float()


def check_support(device: torch.device) -> None:
    """Refuse hardware, or a version of torch, on which the kernels are missing."""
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
