"""Quicker layers that compute the same thing, on an x86 CPU."""

from typing import Any

import torch
from torch import nn

_USUAL_ROWS = 256


class _PackedLinear(nn.Module):
    """Keeps its weights in oneDNN's own layout, to which `nn.Linear` converts them on every call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self._bias = layer.bias

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(signal, self._weight, self._bias, "none", [], "")


def _fused_norm(layer: Any) -> nn.Module:
    norm = nn.RMSNorm(layer.weight.shape, layer.variance_epsilon)
    norm.weight = layer.weight
    return norm


def suits(network: Any) -> bool:
    native = {
        torch.float32: torch.cpu._is_avx2_supported(),
        torch.bfloat16: torch.cpu._is_avx512_bf16_supported(),
    }
    on_cpu = network.device.type == "cpu" and torch.backends.mkldnn.is_available()
    return on_cpu and native.get(network.dtype, False)


def tune(network: Any) -> None:
    """Swap the layers in place. The norms of the token tree's architectures are all plain RMS norms."""
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, _PackedLinear(layer))
            elif hasattr(layer, "variance_epsilon"):
                setattr(parent, name, _fused_norm(layer))
