"""`train`: a DQN or a DMC opponent for any game."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import agentpro
from agentpro.api.run_folders import behaviour
from agentpro.core.errors import InputError, unknown
from agentpro.core.fingerprints import digest
from agentpro.core.policy import normalize_name
from agentpro.experiments.spec import TrainingOptions, refuse_unknown
from agentpro.games import load_game, source_code
from agentpro.games.networks import NETWORK_KINDS, NetworkBot
from agentpro.games.weights import WeightsInfo
from agentpro.runtime.monitor import Monitor
from agentpro.training.run import Score, score_network, train_network, training_pool


class Trained(BaseModel, frozen=True):
    """A trained network and its final score.

    Attributes:
        agent: What to give as `agent` or among `opponents` to seat it, such as "dqn@net.safetensors".
        scores: Its payoff against each bot that it trained with, on new deals; then that of random play.
    """

    agent: str
    file: Path
    game: str
    unit: str
    hands: int
    scores: Sequence[Score]


def train(kind: str, game: Any, *, progress: bool = False, **options: Any) -> Trained:
    """Train a "dqn" or a "dmc" at `game`: `agentpro train`, with its options as keywords.

    Call again to resume.
    """
    refuse_unknown(options, TrainingOptions.model_fields)
    kind, chosen = normalize_name(str(kind)), TrainingOptions.pick(options)
    if kind not in NETWORK_KINDS:
        raise unknown("network", kind, NETWORK_KINDS)
    if chosen.out is None:
        raise InputError(f"Name the weights file with --out, as in --out {kind}.safetensors.")
    if "," in str(chosen.out):
        raise InputError("--opponents is split at commas, so choose an --out without one.")
    loaded, monitor = load_game(game, chosen.seats), Monitor(progress)
    code = source_code(game)
    flags = f"--seats {loaded.seats} --hands {chosen.hands} --seed {chosen.seed}"
    info = WeightsInfo(
        kind=kind,
        game=loaded.name,
        family=loaded.family,
        seats=loaded.seats,
        hands=chosen.hands,
        seed=chosen.seed,
        code=code and digest(f"{code} {behaviour(loaded)}"),
        command=f"agentpro train {kind} {loaded.name} {flags}",
        version=agentpro.__version__,
    )
    train_network(loaded, info, chosen.out, monitor)
    network = NetworkBot(kind, chosen.out, loaded)
    scores = score_network(loaded, network, training_pool(loaded), chosen.test_hands, chosen.seed, monitor)
    return Trained(
        agent=f"{kind}@{chosen.out}",
        file=chosen.out,
        game=loaded.name,
        unit=loaded.unit,
        hands=chosen.hands,
        scores=scores,
    )
