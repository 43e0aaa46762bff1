"""`train`: a DQN or a DMC opponent for any game, with its checkpoints and its score on unseen deals."""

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

from agentpro import __version__
from agentpro.core.agent import Agent, Bot
from agentpro.core.errors import GameError, InputError, StoreError, explained, unknown
from agentpro.core.files import write_bytes
from agentpro.core.fingerprints import digest
from agentpro.core.game import Game
from agentpro.core.policy import Estimate, normalize_name
from agentpro.core.stats import t_interval
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.experiments.game_check import behaviour
from agentpro.experiments.spec import TrainingOptions, refuse_unknown
from agentpro.games import load_game, source_code
from agentpro.games.bots import RandomBot, find_bot, trivial_bots_of
from agentpro.games.networks import NETWORK_KINDS, NetworkBot
from agentpro.games.solving.walk import game_tree
from agentpro.games.weights import WeightsInfo, read_weights
from agentpro.runtime.monitor import Monitor
from agentpro.training.trainer import Trainer

CHECKPOINT_SECONDS = 30
_TEMPERATURES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8)  # In the unit of the payoffs.


class Score(BaseModel, frozen=True):
    """An agent's payoff per hand with `opponent` in all the other seats; None in a game of one seat."""

    agent: str
    opponent: str | None
    payoff: Estimate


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
        version=__version__,
    )
    train_network(loaded, info, chosen.out, monitor)
    scores = score_network(loaded, NetworkBot(kind, chosen.out, loaded), chosen, monitor)
    return Trained(
        agent=f"{kind}@{chosen.out}",
        file=chosen.out,
        game=loaded.name,
        unit=loaded.unit,
        hands=chosen.hands,
        scores=scores,
    )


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
        with suppress(InputError):
            _, stored = read_weights(out)
            if stored and stored.options == info.options:
                monitor.remark(f"{out} is already trained.")
                return
        raise StoreError(f"{out} exists, and is not from a run with these options. Change --out.")
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    trainer = Trainer(info.kind, game, encoding, training_pool(game), info.hands, info.seed)
    if checkpoint.exists():
        _resume(trainer, checkpoint, info)
    else:
        _save(trainer, checkpoint, info)  # A folder that cannot be written is found before any work is done.

    saved_at = time.monotonic()
    rounds, done = trainer.rounds, trainer.rounds_done
    progress = monitor.progress("rounds", rounds, done, lambda: f"{trainer.hands_done:,} hands")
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


def score_network(game: Game, network: Agent, chosen: TrainingOptions, monitor: Monitor) -> list[Score]:
    """The network against each bot of the pool, then random play as a baseline. All share their deals."""
    if not (hands := chosen.test_hands):
        return []
    opponents = {bot.name: bot for bot in training_pool(game)}.values() if game.seats > 1 else [RandomBot()]
    pairs = [*((network, opponent) for opponent in opponents), (RandomBot(), RandomBot())]
    empty = Table(game, network, seed=chosen.seed, rotation="seats")
    tables = [empty.changed(agent=agent, opponents=(other,) * (game.seats - 1)) for agent, other in pairs]
    with monitor.progress("test", len(tables) * len(empty.games(hands)), 0, lambda: "hands"):
        return [wait(_score(table, hands, monitor)) for table in tables]


async def _score(table: Table, hands: int, monitor: Monitor) -> Score:
    payoffs, deals = [], []
    for number in table.games(hands):
        hand = await table.play(number)
        payoffs.append(hand.payoff)
        deals.append(hand.deal)
        monitor.advance()
    opponent = table.opponents[0].name if table.opponents else None
    return Score(agent=table.agent.name, opponent=opponent, payoff=t_interval(payoffs, deals))
