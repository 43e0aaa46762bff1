"""A training run: rounds, checkpoints, the weights file, and its score on deals that training never saw."""

import io
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel

from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import (
    GameError,
    InputError,
    StoreError,
    explained,
)
from agentpro.core.files import write_bytes
from agentpro.core.game import Game
from agentpro.core.policy import Estimate
from agentpro.core.stats import estimate
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.games.bots import RandomBot, find_bot, trivial_bots_of
from agentpro.games.networks import NetworkBot
from agentpro.games.solving.walk import game_tree
from agentpro.games.weights import WeightsInfo, read_weights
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
        if not _is_trained(out, info):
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
        "rounds", trainer.rounds, trainer.rounds_done, lambda: f"{trainer.hands_done:,} hands"
    )
    with progress, _one_thread(), explained(f"Training on {game.name} failed", GameError):
        while trainer.rounds_done < trainer.rounds:
            trainer.train_round()
            monitor.advance()
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                _save(trainer, checkpoint, info)
                saved_at = time.monotonic()
    weights = trainer.network.weights()
    info = info.model_copy(update={"temperature": _soundest_temperature(weights, info, game)})
    write_bytes(out, [safetensors.torch.save(weights, info.as_metadata())])
    checkpoint.unlink(missing_ok=True)


def _is_trained(file: Path, info: WeightsInfo) -> bool:
    with suppress(InputError):
        _, stored = read_weights(file)
        return stored is not None and stored.options == info.options
    return False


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
    write_bytes(checkpoint, [data.getvalue()])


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


class Score(BaseModel, frozen=True):
    """An agent's payoff per hand with `opponent` in all the other seats; None in a game of one seat."""

    agent: str
    opponent: str | None
    payoff: Estimate


def score_network(
    game: Game, network: Agent, pool: Sequence[Agent], hands: int, seed: int, monitor: Monitor
) -> list[Score]:
    """The network against each bot of the pool, then random play as a baseline. All share their deals."""
    if not hands:
        return []
    opponents = list({bot.name: bot for bot in pool}.values()) if game.seats > 1 else [RandomBot()]
    pairs = [*((network, opponent) for opponent in opponents), (RandomBot(), RandomBot())]
    tables = [
        Table(game, agent, (other,) * (game.seats - 1), seed, rotation="seats") for agent, other in pairs
    ]
    total = sum(len(table.games(hands)) for table in tables)
    with monitor.progress("test", total, 0, lambda: "hands"):
        return [wait(_score(table, hands, monitor)) for table in tables]


async def _score(table: Table, hands: int, monitor: Monitor) -> Score:
    payoffs, deals = [], []
    for number in table.games(hands):
        hand = await table.play(number)
        payoffs.append(hand.payoff)
        deals.append(hand.deal)
        monitor.advance()
    opponent = table.opponents[0].name if table.opponents else None
    return Score(agent=table.agent.name, opponent=opponent, payoff=estimate(payoffs, deals))
