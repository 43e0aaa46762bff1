"""DQN, DMC and NFSP players, run with NumPy."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from agentpro.core.agent import Bot
from agentpro.core.errors import InputError
from agentpro.core.files import DATA
from agentpro.core.fingerprints import digest
from agentpro.core.game import Game
from agentpro.games.rlcard.reader import EnvView
from agentpro.games.sampling import sample_views
from agentpro.games.weights import read_weights

NETWORK_KINDS = ("dqn", "dmc")
LOADABLE_KINDS = (*NETWORK_KINDS, "nfsp")

_BATCH_NORM_EPSILON = 1e-5
_REMEMBERED_VIEWS = 4096

Layer = tuple[np.ndarray, np.ndarray]


class NetworkBot(Bot):
    """A DQN or a DMC plays the legal action of highest value, or with a `temperature`, mixes its actions.

    An NFSP draws from its average policy.

    Weights from `agentpro train` read the game's own encoding. Any others are in RLCard's layout, and read
    RLCard's observation vector.
    """

    def __init__(self, kind: str, path: Path, game: Game) -> None:
        self.kind, self.path, self.name = kind, path, kind
        networks, info = read_weights(path)
        if info and (info.kind, info.family) != (kind, game.family):
            raise InputError(f"{path} holds a {info.kind} for {info.game}, not a {kind} for {game.name}.")
        _check_layout(kind, path, networks[0])
        self.reads_rlcard_vector = info is None
        self.temperature = info.temperature if info else float(kind == "nfsp")
        relu = partial(np.maximum, 0)
        self._activation: Any = np.tanh if kind == "dqn" and info is None else relu
        self._values: dict[tuple[Any, ...], list[float]] = {}
        try:
            self._encode = attrgetter("vector") if info is None else game.encoding().encode  # type: ignore[union-attr]
            self._networks = [_layers(tensors) for tensors in networks]
            views = islice(sample_views(game), 2 * game.seats)  # Dou Dizhu's vectors differ by seat.
            fits = len(networks) in (1, game.seats) and any(map(self._fits, views))
        except (AttributeError, LookupError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"{path} does not hold a {kind} network for {game.name}.")
        self.label = self.name if path.parent == DATA else f"{self.name}@{digest(path.read_bytes().hex())}"

    def strategy(self, observation: Any) -> Mapping[str, float]:
        try:
            values = self._legal_values(observation)
        except (IndexError, ValueError):
            raise InputError(
                f"The network in {self.path} does not fit what seat {observation.seat} observes. "
                "Seat it where it was trained, or give a file with a network for each seat."
            ) from None
        actions = list(observation.action_ids)
        if self.temperature:
            weights = np.exp(np.subtract(values, max(values)) / self.temperature)
            return dict(zip(actions, (weights / weights.sum()).tolist(), strict=True))
        return {actions[values.index(max(values))]: 1.0}

    def _fits(self, observation: Any) -> bool:
        try:
            return len(self._legal_values(observation)) == len(observation.legal)
        except (IndexError, ValueError):
            return False

    def _legal_values(self, observation: Any) -> list[float]:
        vector, ids = self._encode(observation), list(observation.action_ids.values())
        seat = observation.seat if len(self._networks) > 1 else 0
        if self.kind == "dmc" and self.reads_rlcard_vector and (features := _action_features(observation)):
            inputs = np.array([np.concatenate([vector, action]) for action in features], np.float32)
            return self._outputs(inputs, self._networks[seat])[:, 0].tolist()
        key = seat, vector.tobytes(), *ids
        if key not in self._values:
            if len(self._values) > _REMEMBERED_VIEWS:
                self._values.clear()
            self._values[key] = self.values(vector, ids, seat).tolist()
        return self._values[key]

    def values(self, vectors: np.ndarray, ids: list[int] | slice = slice(None), seat: int = 0) -> np.ndarray:
        """The values of those action ids, for vectors that lie along the last axis."""
        layers, size = self._networks[seat], vectors.shape[-1]
        if self.kind != "dmc":
            return self._outputs(vectors.reshape(-1, size), layers).reshape(*vectors.shape[:-1], -1)[..., ids]
        (weights, bias), *rest = layers
        signal = vectors.reshape(-1, size) @ weights[:size] + bias
        # The rows after the observation's are those of the one-hot action.
        signal = (signal[:, None] + weights[size:][ids]).reshape(-1, len(bias))
        return self._outputs(self._activation(signal), rest).reshape(*vectors.shape[:-1], -1)

    def _outputs(self, signal: np.ndarray, layers: Sequence[Layer]) -> np.ndarray:
        for weights, bias in layers[:-1]:
            signal = self._activation(signal @ weights + bias)
        weights, bias = layers[-1]
        return signal @ weights + bias


def _action_features(observation: Any) -> list[np.ndarray]:
    """The env's own vector for each legal action, which RLCard's DMC reads in place of a one-hot id."""
    legal = observation.rlcard_state["legal_actions"] if isinstance(observation, EnvView) else None
    if not isinstance(legal, Mapping) or any(features is None for features in legal.values()):
        return []
    return [np.ravel(legal[number]) for number in observation.action_ids.values()]


def _check_layout(kind: str, path: Path, tensors: Mapping[str, np.ndarray]) -> None:
    """Weights do not say what lies between their layers, so only their names can tell how to run them."""
    modules = {name.rsplit(".", 2)[0].rpartition(".")[2] for name in tensors}
    if modules == {"mlp"} and kind != "nfsp":
        raise InputError(f"{path} holds an NFSP policy, not a {kind}. Give it as nfsp@{path}.")
    if modules != {"mlp" if kind == "nfsp" else "fc_layers"}:
        raise InputError(f"{path} does not hold a {kind} network in RLCard's layout. See docs/games.md.")


def _layers(tensors: dict[str, np.ndarray]) -> list[Layer]:
    """The linear layers in order, with any leading batch norm folded into the first."""
    names = {name.rpartition(".")[0] for name in tensors}
    layers, scale, shift = [], np.float32(1), np.float32(0)
    for name in sorted(names, key=lambda name: int(name.rpartition(".")[2])):
        weights, bias = (tensors[f"{name}.{part}"].astype(np.float32) for part in ("weight", "bias"))
        if weights.ndim == 1:
            scale = weights / np.sqrt(tensors[f"{name}.running_var"] + _BATCH_NORM_EPSILON)
            shift = bias - tensors[f"{name}.running_mean"] * scale
        else:
            layers.append((np.ascontiguousarray((weights * scale).T), bias + (weights * shift).sum(1)))
            scale, shift = np.float32(1), np.float32(0)
    return layers
