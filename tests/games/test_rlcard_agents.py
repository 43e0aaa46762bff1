"""RLCard's own agents, saved as RLCard saves them, play at our tables as they do in RLCard."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import rlcard
import torch
from helpers import refusal
from safetensors.torch import save_file

from agentpro import evaluate, load_game
from agentpro.games.bots import find_bot
from agentpro.games.sampling import sample_views

LEDUC = "leduc-holdem"
SHAPE = {"num_actions": 4, "state_shape": [36], "device": torch.device("cpu")}


@pytest.fixture
def agents(monkeypatch):
    """Imports a module of rlcard.agents without the packages' own start-up code, which runs pip and git."""
    torch.manual_seed(0)
    for name in "rlcard.agents", "rlcard.agents.dmc_agent":
        package = ModuleType(name)
        package.__path__ = [str(Path(rlcard.__file__).parent.joinpath(*name.split(".")[1:]))]
        monkeypatch.setitem(sys.modules, name, package)
    return lambda name: importlib.import_module(f"rlcard.agents.{name}")


def assert_plays_alike(game, kind, file, by_seat):
    bot, moves = find_bot(game, kind, file), set()
    for view in sample_views(game):
        [action] = bot.strategy(view)
        assert view.action_ids[action] == by_seat[view.seat].eval_step(view.rlcard_state)[0]
        moves.add(action)
    assert len(moves) > 1


def test_a_dqn_loads_from_its_checkpoint_and_from_the_pickled_agent(agents):
    agent = agents("dqn_agent").DQNAgent(**SHAPE, mlp_layers=[16, 16])
    agent.feed_memory(np.zeros(36), np.int64(1), 0.5, np.zeros(36), [0, 1], False)
    agent.save_checkpoint(".")
    torch.save(agent, "model.pth")
    torch.save(agent.q_estimator.qnet.state_dict(), "old.pt", _use_new_zipfile_serialization=False)
    for file in "checkpoint_dqn.pt", "model.pth", "old.pt":
        assert_plays_alike(load_game(LEDUC), "dqn", file, [agent, agent])


def test_bfloat16_weights_load(agents):
    agent = agents("dqn_agent").DQNAgent(**SHAPE, mlp_layers=[16])
    network = agent.q_estimator.qnet.bfloat16()
    save_file(network.state_dict(), "net.safetensors")
    network.float()
    assert_plays_alike(load_game(LEDUC), "dqn", "net.safetensors", [agent, agent])


def test_an_nfsp_plays_its_average_policy_and_is_not_taken_for_a_dqn(agents, cli):
    agent = agents("nfsp_agent").NFSPAgent(**SHAPE, hidden_layers_sizes=[16, 16], q_mlp_layers=[8])
    save_file(agent.policy_network.state_dict(), "net.safetensors")
    torch.save(agent, "model.pth")
    torch.save(agent.checkpoint_attributes(), "checkpoint.pt")
    game = load_game(LEDUC)
    for file in "net.safetensors", "model.pth", "checkpoint.pt":
        bot = find_bot(game, "nfsp", file)
        for view in sample_views(game):
            theirs = agent._act(view.rlcard_state["obs"])[list(view.action_ids.values())]
            assert list(bot.strategy(view).values()) == pytest.approx(theirs / theirs.sum(), abs=1e-5)
        assert f"Give it as nfsp@{file}" in refusal(cli(f"play {LEDUC} --agent dqn@{file}"))


def test_a_network_of_another_layout_is_refused(cli):
    save_file(
        torch.nn.Sequential(torch.nn.Linear(36, 8), torch.nn.ReLU(), torch.nn.Linear(8, 4)).state_dict(),
        "net",
    )
    assert "in RLCard's layout" in refusal(cli(f"play {LEDUC} --agent dqn@net"))


@pytest.mark.parametrize(("name", "action_size"), [(LEDUC, 4), ("doudizhu", 54)])
def test_a_dmc_loads_for_every_seat_from_model_tar(agents, name, action_size):
    make = agents("dmc_agent.model").DMCAgent
    by_seat = [make(shape, [action_size], [16, 16], device="cpu") for shape in rlcard.make(name).state_shape]
    torch.save({"model_state_dict": [agent.state_dict() for agent in by_seat], "frames": 1}, "model.tar")
    assert_plays_alike(load_game(name), "dmc", "model.tar", by_seat)


def test_a_dou_dizhu_dmc_plays_in_the_seats_that_it_fits(agents, cli):
    torch.save(agents("dmc_agent.model").DMCAgent([790], [54], [8], device="cpu"), "0_100.pth")
    assert cli("play doudizhu --agent random --opponents dmc@0_100.pth,random --hands 1").status == 0
    assert "what seat 2 observes" in refusal(cli("play doudizhu --agent dmc@0_100.pth --hands 1"))


def test_rlcards_leduc_cfr_finds_its_policy(agents):
    folder = Path(rlcard.__file__).parent / "models" / "pretrained" / "leduc_holdem_cfr"
    agent = agents("cfr_agent").CFRAgent(rlcard.make(LEDUC), model_path=str(folder))
    agent.load()
    known = len(agent.policy)
    assert evaluate(LEDUC, agent=agent, hands=50, report=False).summary["fallbacks"] == 0
    assert len(agent.policy) == known > 0  # It adds each observation that it does not know.


@pytest.mark.parametrize("name", ["blackjack", "limit-holdem"])
def test_an_observation_has_rlcards_own_type(name):
    ours = load_game(name).deal(0).observe().rlcard_state["obs"]
    assert ours.dtype == rlcard.make(name).reset()[0]["obs"].dtype
