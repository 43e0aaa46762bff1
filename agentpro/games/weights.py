"""Reading a network's weights: a safetensors file, or one that RLCard saved with torch."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from agentpro.core.errors import InputError

_INFO_KEY = "agentpro"
_TORCH_FILE_STARTS = (b"PK\x03\x04", b"\x80\x02\x8a\x0a")  # Since torch 1.6, and before.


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


class Weights(NamedTuple):
    """State dicts: one for all seats, or one for each.

    They have `info` if they read the game's encoding, and none if they read RLCard's vector.
    """

    networks: list[dict[str, np.ndarray]]
    info: WeightsInfo | None = None


def read_weights(path: Path) -> Weights:
    try:
        with path.open("rb") as stream:
            is_torch_file = stream.read(4) in _TORCH_FILE_STARTS
        if is_torch_file:
            from agentpro.games.torch_files import read_torch_file

            return Weights(read_torch_file(path))
        return _read_safetensors(path)
    except OSError as error:
        raise InputError(f"Cannot read the weights {path}: {error.strerror or error}.") from None
    except (SafetensorError, TypeError, ValidationError):
        raise InputError(f"Cannot read the weights {path} as safetensors or as a torch checkpoint.") from None


def _read_safetensors(path: Path) -> Weights:
    with safe_open(path, "numpy") as file:
        names, info = file.keys(), (file.metadata() or {}).get(_INFO_KEY)
        if any(file.get_slice(name).get_dtype() == "BF16" for name in names):  # NumPy has no such type.
            from safetensors.torch import load_file

            tensors = {name: tensor.float().numpy() for name, tensor in load_file(path).items()}
        else:
            tensors = {name: file.get_tensor(name) for name in names}
    return Weights([tensors], WeightsInfo.model_validate_json(info) if info else None)


def read_info(path: Path) -> WeightsInfo | None:
    """How the file was trained, or None if `agentpro train` did not write it."""
    try:
        return read_weights(path).info
    except InputError:
        return None
