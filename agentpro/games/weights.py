"""Reads a network's weights from safetensors, or from RLCard's torch files without running their code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal
from zipfile import is_zipfile

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from agentpro.core.errors import InputError

_INFO_KEY = "agentpro"
_TORCH_FILE_STARTS = (b"PK\x03\x04", b"\x80\x02\x8a\x0a")  # Since torch 1.6, and before.

Tensors = dict[str, np.ndarray]

# In an agent or its checkpoint, the names that lead to the network that it plays by.
_PATHS = (("policy_network",), ("q_estimator", "qnet"), ("qnet",), ("net",))


class WeightsInfo(BaseModel, frozen=True):
    """How `agentpro train` made a weights file.

    Attributes:
        code: A digest of a user's game.
        temperature: Above zero, the network draws its actions from a softmax of their values.
        command: The command that makes the file again, and `version` that of the package that ran it.
    """

    kind: Literal["dqn", "dmc"]
    game: str
    family: str
    seats: int
    hands: int
    seed: int
    code: str | None = None
    temperature: float = 0.0
    command: str = ""
    version: str = ""

    @property
    def options(self) -> dict[str, Any]:
        """What was asked for, by which a rerun knows its own file."""
        return self.model_dump(exclude={"temperature", "command", "version"})

    def as_metadata(self) -> dict[str, str]:
        return {_INFO_KEY: self.model_dump_json()}


def read_weights(path: Path) -> tuple[list[Tensors], WeightsInfo | None]:
    """A state dict for all seats, or one for each, and how they were made if it was by `agentpro train`."""
    try:
        with path.open("rb") as stream:
            if stream.read(4) in _TORCH_FILE_STARTS:
                return _read_torch_file(path), None
        with safe_open(path, "numpy") as file:
            names, info = file.keys(), (file.metadata() or {}).get(_INFO_KEY)
            if any(file.get_slice(name).get_dtype() == "BF16" for name in names):  # NumPy has no such type.
                from safetensors.torch import load_file

                tensors = _tensors(load_file(path))
            else:
                tensors = {name: file.get_tensor(name) for name in names}
        return [tensors], WeightsInfo.model_validate_json(info) if info else None
    except OSError as error:
        raise InputError(f"Cannot read the weights {path}: {error.strerror or error}.") from None
    except (SafetensorError, TypeError, ValidationError):
        raise InputError(f"Cannot read the weights {path} as safetensors or as a torch checkpoint.") from None


class _Shell:
    """Stands in for any class or function that a file names. It keeps the saved attributes, and no more."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


_CONTAINERS: dict[str, Any] = {"collections.defaultdict": lambda *_: {}, "collections.deque": lambda *_: []}


def _read_torch_file(path: Path) -> list[Tensors]:
    """The network in the file; or one for each seat, as in the model.tar of RLCard's DMC trainer."""
    import torch  # Only now, since a shipped bot plays without it.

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
    tensors = {name: part for name, part in own.items() if hasattr(part, "detach")}
    found = {prefix + name: tensor.detach().float().numpy() for name, tensor in tensors.items()}
    for name, module in network.get("_modules", {}).items():
        found |= _tensors(_attributes(module), f"{prefix}{name}.")
    return found
