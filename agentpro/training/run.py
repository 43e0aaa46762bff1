"""A training run: rounds, checkpoints, and the weights file at the end."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import safetensors.torch
import torch

from agentpro.core.agent import Bot
from agentpro.core.errors import AgentProError, GameError, InputError, StoreError, describe_exception
from agentpro.core.game import Game
from agentpro.games.bots import RandomBot, find_bot, trivial_bots_of
from agentpro.games.networks import NetworkBot
from agentpro.games.solving.walk import game_tree
from agentpro.games.weights import WeightsInfo, read_info
from agentpro.runtime.monitor import Monitor
from agentpro.training.trainer import Trainer

CHECKPOINT_SECONDS = 30
_TEMPERATURES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8)  # In the unit of the payoffs.


def training_pool(game: Game) -> list[Bot]:
    """The bots that a network trains against. Only `rule` plays well, so it makes up half of them."""
    pool: list[Bot] = [RandomBot(), *trivial_bots_of(game)]
    if "rule" in game.bots() and isinstance(rule := find_bot(game, "rule"), Bot):
        pool += [rule] * len(pool)
    return pool


def train_network(game: Game, info: WeightsInfo, out: Path, monitor: Monitor) -> None:
    """Train the network that `info` describes, and write it to `out`.

    A stopped run goes on from its checkpoint, and a finished one is left as it is.
    """
    encoding = game.encoding()
    if encoding is None:
        raise InputError(
            f"{game.name} gives a network nothing to read. Give its states an `obs` of numbers, "
            "or define the game's `encoding`."
        )
    if out.exists():
        if not (stored := read_info(out)) or stored.options != info.options:
            raise StoreError(f"{out} exists, and is not from a run with these options. Change --out.")
        monitor.remark(f"{out} is already trained.")
        return
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    trainer = Trainer(info.kind, game, encoding, training_pool(game), info.hands, info.seed)
    if checkpoint.exists():
        _resume(trainer, checkpoint, info)
    else:
        _save(trainer, checkpoint, info)  # A folder that cannot be written is found before any work is done.

    saved_at = time.monotonic()
    progress = monitor.progress(
        "rounds", trainer.rounds, trainer.rounds_done, lambda: f"{trainer.hands_done:,} hands", hidden=False
    )
    with progress, _one_thread():
        while trainer.rounds_done < trainer.rounds:
            _train_round(trainer, game)
            monitor.advance()
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                _save(trainer, checkpoint, info)
                saved_at = time.monotonic()
    weights = trainer.network.weights()
    info = info.model_copy(update={"temperature": _soundest_temperature(weights, info, game)})
    _write(out, safetensors.torch.save(weights, info.as_metadata()))
    checkpoint.unlink(missing_ok=True)


def _soundest_temperature(weights: dict[str, torch.Tensor], info: WeightsInfo, game: Game) -> float:
    """In a solved game, the least exploitable mix. A network that never mixes gives its cards away."""
    try:
        tree = game_tree(game)
    except InputError:  # The game cannot be solved.
        return 0.0
    with TemporaryDirectory() as folder:
        file = Path(folder) / "network"
        safetensors.torch.save_file(weights, file, info.as_metadata())
        network = NetworkBot(info.kind, file, game)

    def exploitability(temperature: float) -> float:
        network.temperature = temperature
        return tree.exploitability([seat.behaviour(network.strategy) for seat in tree.seats])

    return min(_TEMPERATURES, key=exploitability)


def _train_round(trainer: Trainer, game: Game) -> None:
    try:
        trainer.train_round()
    except Exception as error:
        if isinstance(error, AgentProError) and not isinstance(error, GameError):
            raise
        cause = error if isinstance(error, GameError) else describe_exception(error)
        raise GameError(f"Training on {game.name} failed: {cause}") from error


@contextmanager
def _one_thread() -> Iterator[None]:
    """The networks are so small that more threads gain nothing, and their number would change the sums."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def _save(trainer: Trainer, checkpoint: Path, info: WeightsInfo) -> None:
    data = io.BytesIO()
    torch.save({"info": info.options, "trainer": trainer.state_dict()}, data)
    _write(checkpoint, data.getbuffer())


def _resume(trainer: Trainer, checkpoint: Path, info: WeightsInfo) -> None:
    try:
        saved: dict[str, Any] = torch.load(checkpoint, weights_only=True)
        same_options = saved["info"] == info.options
        if same_options:
            trainer.load_state_dict(saved["trainer"])
    except Exception:  # A damaged archive fails in many ways.
        raise StoreError(f"Cannot resume from {checkpoint}. Delete it to start again.") from None
    if not same_options:
        raise StoreError(f"{checkpoint} is from a run with other options. Change --out, or delete it.")


def _write(path: Path, data: bytes | memoryview) -> None:
    """Write the whole file, or leave the old one as it was."""
    draft = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
