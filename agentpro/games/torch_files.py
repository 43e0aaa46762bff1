"""Reading RLCard's checkpoints and pickled agents, without running any code from them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np
import torch

from agentpro.core.errors import InputError

Tensors = dict[str, np.ndarray]

# In an agent or its checkpoint, the names that lead to the network that it plays by.
_PATHS = (("policy_network",), ("q_estimator", "qnet"), ("qnet",), ("net",))


class _Shell:
    """Stands in for any class or function that a file names. It keeps the saved attributes, and no more."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


_CONTAINERS: dict[str, Any] = {"collections.defaultdict": lambda *_: {}, "collections.deque": lambda *_: []}


def read_torch_file(path: Path) -> list[Tensors]:
    """The network in the file; or one for each seat, as in the model.tar of RLCard's DMC trainer."""
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if is_zipfile(path) else []
        stand_ins: list[Any] = [(_CONTAINERS.get(name, _Shell), name) for name in named]
        with torch.serialization.safe_globals(stand_ins):
            saved = _attributes(torch.load(path, map_location="cpu", weights_only=True))
        networks = saved.get("model_state_dict", saved)
        found = [_tensors(_network(one)) for one in (networks if isinstance(networks, list) else [networks])]
    except Exception:  # A damaged archive fails in many ways.
        found = []
    if not found or not all(found):
        raise InputError(
            f"Cannot read a network from {path} without running code from it. "
            "Save it with RLCard's agent.save_checkpoint(), or save the network's state_dict()."
        )
    return found


def _attributes(part: Any) -> Any:
    return part.state if isinstance(part, _Shell) else part


def _network(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    for path in _PATHS:
        if path[0] in saved:
            for name in path:
                saved = _attributes(saved[name])
            break
    if isinstance(saved.get("mlp"), Mapping):  # An NFSP checkpoint, which drops this from the names.
        return {f"mlp.{name}": tensor for name, tensor in saved["mlp"].items()}
    return saved


def _tensors(network: Mapping[str, Any], prefix: str = "") -> Tensors:
    """The state dict of a module's saved attributes, or of what is one already."""
    own = {**network["_parameters"], **network["_buffers"]} if "_modules" in network else network
    found = {
        prefix + name: tensor.detach().float().numpy()
        for name, tensor in own.items()
        if isinstance(tensor, torch.Tensor)
    }
    for name, module in network.get("_modules", {}).items():
        found |= _tensors(_attributes(module), f"{prefix}{name}.")
    return found
