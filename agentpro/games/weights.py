"""Reading a network's weights: a safetensors file, or a checkpoint of RLCard's DQN."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from agentpro.core.errors import InputError

_INFO_KEY = "agentpro"
_TORCH_FILE_START = b"PK\x03\x04"

# What RLCard's checkpoints hold beside tensors: NumPy numbers, and the replay memory.
_IGNORED_GLOBALS = (
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.core.multiarray.scalar",
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
    "numpy._core.multiarray._reconstruct",
    "rlcard.agents.dqn_agent.Transition",
)


class WeightsInfo(BaseModel, frozen=True):
    """How `agentpro train` made a weights file. `code` is a digest of a user's game."""

    kind: Literal["dqn", "dmc"]
    game: str
    family: str
    seats: int
    hands: int
    seed: int
    code: str | None = None

    def as_metadata(self) -> dict[str, str]:
        return {_INFO_KEY: self.model_dump_json()}


class Weights(NamedTuple):
    """A network's state dict. It has `info` if it reads the game's encoding, and none if RLCard's vector."""

    tensors: dict[str, np.ndarray]
    info: WeightsInfo | None = None


def read_weights(path: Path) -> Weights:
    try:
        with path.open("rb") as stream:
            if stream.read(len(_TORCH_FILE_START)) == _TORCH_FILE_START:
                return Weights(_read_torch_file(path))
        with safe_open(path, "numpy") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            info = (file.metadata() or {}).get(_INFO_KEY)
        return Weights(tensors, WeightsInfo.model_validate_json(info) if info else None)
    except OSError as error:
        raise InputError(f"Cannot read the weights {path}: {error.strerror or error}.") from None
    except (SafetensorError, TypeError, ValidationError):
        raise InputError(f"Cannot read the weights {path} as safetensors or as a torch checkpoint.") from None


def read_info(path: Path) -> WeightsInfo | None:
    """How the file was trained, or None if `agentpro train` did not write it."""
    try:
        return read_weights(path).info
    except InputError:
        return None


class _Ignored:
    """Stands in for a class that a checkpoint names, so that none of that class's code is run."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _read_torch_file(path: Path) -> dict[str, np.ndarray]:
    """The Q-network in a checkpoint of RLCard's DQN agent or of its estimator, or a bare state dict."""
    import torch

    try:
        with torch.serialization.safe_globals([(_Ignored, name) for name in _IGNORED_GLOBALS]):
            saved = torch.load(path, map_location="cpu", weights_only=True)
        estimator = saved.get("q_estimator", saved)
        return {
            name: tensor.detach().float().numpy() for name, tensor in estimator.get("qnet", estimator).items()
        }
    except Exception:  # A damaged archive fails in many ways.
        raise InputError(
            f"Cannot read a network from {path} without running code from it. "
            "Save it with RLCard's agent.save_checkpoint(), or save the network's state_dict()."
        ) from None
