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

_ROTATED_TOGETHER = 64
_LARGEST = 127
_ZERO = 128  # The kernel takes unsigned inputs, so they are shifted by this much.
_USUAL_ROWS = 32
_ROWS_AT_ONCE = 256  # Weights are converted in pieces that fit the CPU's cache.


@cache
def _rotation(size: int) -> torch.Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)


def _quantised(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows, rotated and rounded to whole numbers from -127 to 127, and the scale of each."""
    size = math.gcd(rows.shape[1], _ROTATED_TOGETHER)
    rotated = (rows.float().reshape(-1, size) @ _rotation(size)).view(rows.shape)
    scales = rotated.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(_LARGEST)
    return rotated.div_(scales).round_(), scales


class Int8Linear(nn.Module):
    """A linear layer with 8-bit weights and inputs, and float32 outputs."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = torch.empty(layer.weight.shape, dtype=torch.int8)
        self._scales = torch.empty(len(weight))
        for first in range(0, len(weight), _ROWS_AT_ONCE):
            piece = slice(first, first + _ROWS_AT_ONCE)
            weight[piece], self._scales[piece, None] = _quantised(layer.weight.detach()[piece])
        self._weight = torch.ops.onednn.qlinear_prepack(weight, [_USUAL_ROWS, layer.in_features])
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self.bias = layer.bias

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        rows, scales = _quantised(signal.reshape(-1, signal.shape[-1]))
        inputs = (rows.add_(_ZERO).to(torch.uint8), 1.0, _ZERO)
        weights = (self._weight, self._scales, self._zeros, None)
        output = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, 1.0, 0, torch.float32, "none", [], "")
        output = output.mul_(scales).view(*signal.shape[:-1], -1)
        return output if self.bias is None else output + self.bias


def check_support(device: torch.device) -> None:
    """Refuse hardware, or a version of torch, on which the kernels are missing or their sums overflow."""
    generator = torch.Generator().manual_seed(0)
    layer = nn.utils.skip_init(nn.Linear, 256, 64, bias=False).requires_grad_(False)
    nn.init.normal_(layer.weight, generator=generator)
    signal = torch.randn(32, 256, generator=generator)
    try:
        error = (Int8Linear(layer)(signal) - layer(signal)).norm() / layer(signal).norm()
    except (AttributeError, RuntimeError, TypeError):
        error = math.inf
    if device.type != "cpu" or not error < 0.012:
        raise InputError(
            "--dtype int8 needs --device cpu, and an x86 CPU with VNNI instructions. "
            "Use another --dtype, or a quantised model on a server such as llama-server."
        )


def quantise(network: Any) -> Any:
    """The network, changed in place, with 8-bit linear layers and all else in float32."""
    for parent in [module for module in network.modules() if type(module) is not nn.Linear]:
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, Int8Linear(layer))
    return network.float()
