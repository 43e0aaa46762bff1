"""DQN and DMC players, run with NumPy."""

from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from agentpro.core.agent import Bot
from agentpro.core.errors import InputError
from agentpro.core.files import DATA
from agentpro.core.game import Game
from agentpro.core.identity import digest
from agentpro.games.weights import read_weights

NETWORK_KINDS = ("dqn", "dmc")
STRONG_NETWORKS = {"dqn-strong": "dqn", "dmc-strong": "dmc"}

_BATCH_NORM_EPSILON = 1e-5
_REMEMBERED_VIEWS = 4096


class NetworkBot(Bot):
    """Plays the legal action of highest value. A DQN values all actions at once; a DMC, one at a time.

    Weights from `agentpro train` read the game's own encoding. Any others are in RLCard's layout, and read
    RLCard's observation vector.
    """

    def __init__(self, kind: str, path: Path, game: Game, name: str = "") -> None:
        self.kind, self.path, self.name = kind, path, name or kind
        tensors, info = read_weights(path)
        if info and (info.kind, info.family) != (kind, game.family):
            raise InputError(f"{path} holds a {info.kind} for {info.game}, not a {kind} for {game.name}.")
        self.reads_rlcard_vector = info is None
        self._activation = np.tanh if kind == "dqn" and info is None else _relu
        self._values: dict[tuple[bytes, tuple[int, ...]], list[float]] = {}
        try:
            self._encode = attrgetter("vector") if info is None else game.encoding().encode  # type: ignore[union-attr]
            self._layers = _layers(tensors)
            self.strategy(game.deal(0).observe())
        except (AttributeError, LookupError, ValueError):
            raise InputError(f"{path} does not hold a {kind} network for {game.name}.") from None
        self.label = self.name if path.parent == DATA else f"{self.name}@{digest(path.read_bytes().hex())}"

    def strategy(self, observation: Any) -> Mapping[str, float]:
        vector, ids = self._encode(observation), observation.action_ids
        key = vector.tobytes(), tuple(ids.values())
        if (values := self._values.get(key)) is None:
            if len(self._values) > _REMEMBERED_VIEWS:
                self._values.clear()
            values = self._values[key] = self.values(vector, list(ids.values())).tolist()
        return {list(ids)[values.index(max(values))]: 1.0}

    def values(self, vectors: np.ndarray, ids: list[int] | slice = slice(None)) -> np.ndarray:
        """The values of those action ids, for vectors that lie along the last axis."""
        (weights, bias), *rest = self._layers
        size = vectors.shape[-1]
        if self.kind == "dqn":
            signal = vectors.reshape(-1, size) @ weights + bias
        else:  # The rows after the observation's are those of the one-hot action.
            signal = vectors.reshape(-1, size) @ weights[:size] + bias
            signal = (signal[:, None] + weights[size:][ids]).reshape(-1, len(bias))
        for weights, bias in rest:
            signal = self._activation(signal) @ weights + bias
        values = signal.reshape(*vectors.shape[:-1], -1)
        return values[..., ids] if self.kind == "dqn" else values


def _relu(signal: np.ndarray) -> np.ndarray:
    return np.maximum(signal, 0)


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
