"""Quicker layers that compute the same thing, on an x86 CPU."""

from typing import Any

import torch
from torch import nn

from agentpro.models.local.int8 import each_layer

_USUAL_ROWS = 256
_PROBES = {torch.float32: "_is_avx2_supported", torch.bfloat16: "_is_avx512_bf16_supported"}


class _PackedLinear(nn.Module):
    """Keeps its weights in oneDNN's own layout, to which `nn.Linear` converts them on every call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self._bias = layer.bias

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(signal, self._weight, self._bias, "none", [], "")


def suits(network: Any) -> bool:
    """Whether `tune` can speed the network up, with this hardware and this version of torch."""
    on_cpu = network.device.type == "cpu" and torch.backends.mkldnn.is_available()
    return on_cpu and is_native(network.dtype) and _packing_works(network.dtype)


def is_native(dtype: torch.dtype) -> bool:
    """Whether the CPU has vector instructions for the type. False if torch does not say."""
    probe = getattr(torch.cpu, _PROBES.get(dtype, ""), None)
    return bool(probe and probe())


def _packing_works(dtype: torch.dtype) -> bool:
    """The packing operators are private to torch, so any version may drop them or change their arguments."""
    layer = nn.utils.skip_init(nn.Linear, 8, 8, bias=False, dtype=dtype).requires_grad_(False)
    nn.init.eye_(layer.weight)
    signal = torch.ones(1, 8, dtype=dtype)
    try:
        return torch.equal(_PackedLinear(layer)(signal), signal)
    except (AttributeError, RuntimeError, TypeError):
        return False


def tune(network: Any) -> None:
    """Swap the layers in place. The norms of the token tree's architectures are all plain RMS norms."""
    for parent, name, layer in each_layer(network):
        if type(layer) is nn.Linear:
            setattr(parent, name, _PackedLinear(layer))
        elif hasattr(layer, "variance_epsilon"):
            fused = nn.RMSNorm(layer.weight.shape, layer.variance_epsilon)
            fused.weight = layer.weight
            setattr(parent, name, fused)
