"""DQN and DMC players, run with numpy from the state dicts of RLCard's two network classes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from agentpro.core.agent import Bot
from agentpro.core.errors import InputError
from agentpro.core.files import DATA
from agentpro.core.game import Game
from agentpro.core.identity import digest

NETWORK_KINDS = ("dqn", "dmc")

_BATCH_NORM_EPSILON = 1e-5
_REMEMBERED_VIEWS = 4096


class NetworkBot(Bot):
    """Plays the legal action of highest value. A DQN values all actions at once; a DMC, one at a time."""

    def __init__(self, kind: str, path: Path, game: Game) -> None:
        self.name, self.path = kind, path
        self._values: dict[bytes, list[float]] = {}
        try:
            self._layers = _layers(load_file(path))
            self.strategy(game.deal(0).observe())
        except (OSError, SafetensorError) as error:
            raise InputError(f"Cannot read the {kind} weights {path} as safetensors: {error}.") from None
        except (AttributeError, LookupError, ValueError):
            raise InputError(f"{path} does not hold a {kind} network for {game.name}.") from None

    @property
    def label(self) -> str:
        """Its name, with a digest of the weights unless they are the shipped ones."""
        return (
            self.name if self.path.parent == DATA else f"{self.name}@{digest(self.path.read_bytes().hex())}"
        )

    def strategy(self, observation: Any) -> Mapping[str, float]:
        vector, ids = observation.vector, observation.action_ids
        if (values := self._values.get(key := vector.tobytes())) is None:
            if len(self._values) > _REMEMBERED_VIEWS:
                self._values.clear()
            values = self._values[key] = self.values(vector).tolist()
        return {max(ids, key=lambda action: values[ids[action]]): 1.0}

    def values(self, vectors: np.ndarray) -> np.ndarray:
        """The value of each action id, for vectors that lie along the last axis."""
        (weights, bias), *rest = self._layers
        size = vectors.shape[-1]
        if self.name == "dqn":
            signal = vectors.reshape(-1, size) @ weights + bias
        else:  # The rows after the observation's are those of the one-hot action.
            signal = vectors.reshape(-1, size) @ weights[:size] + bias
            signal = (signal[:, None] + weights[size:]).reshape(-1, len(bias))
        for weights, bias in rest:
            signal = (np.tanh(signal) if self.name == "dqn" else np.maximum(signal, 0)) @ weights + bias
        return signal.reshape(*vectors.shape[:-1], -1)


def _layers(tensors: dict[str, np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The linear layers in order, with the DQN's leading batch norm folded into the first."""
    names = sorted(
        {name.rpartition(".")[0] for name in tensors}, key=lambda name: int(name.rpartition(".")[2])
    )
    layers, scale, shift = [], np.float32(1), np.float32(0)
    for name in names:
        weights, bias = (tensors[f"{name}.{part}"].astype(np.float32) for part in ("weight", "bias"))
        if weights.ndim == 1:
            scale = weights / np.sqrt(tensors[f"{name}.running_var"] + _BATCH_NORM_EPSILON)
            shift = bias - tensors[f"{name}.running_mean"] * scale
        else:
            layers.append((np.ascontiguousarray((weights * scale).T), bias + (weights * shift).sum(1)))
            scale, shift = np.float32(1), np.float32(0)
    return layers
