import subprocess
import sys
from collections import namedtuple
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import torch
from helpers import ROOT, refusal
from torch import nn

from agentpro.games import load_game
from agentpro.games.bots import find_bot
from agentpro.games.holdem.encoding import encode
from agentpro.games.holdem.state import HoldemState
from agentpro.games.sampling import sample_views


def test_the_encoding_tells_hole_from_board_and_shows_who_raised():
    def view(hole, board, actions):
        return HoldemState([hole, hole], board, small_blind=0).play(actions.split()).observe()

    plain = view((48, 49), (0, 9, 22), "call check")
    swapped = view((0, 9), (48, 49, 22), "call check")
    we_raised, they_raised = (
        view((48, 49), (0, 9, 22), moves) for moves in ("raise call", "call raise call")
    )
    for one, other in (plain, swapped), (we_raised, they_raised):
        assert (one.vector == other.vector).all()
        assert (encode(one) != encode(other)).any()


@pytest.fixture
def rlcard_checkpoint(monkeypatch):
    """A Q-network for Leduc, saved in the shape and with the classes of RLCard's `save_checkpoint`."""
    module = ModuleType("rlcard.agents.dqn_agent")
    module.Transition = namedtuple("Transition", "state action", module=module.__name__)
    monkeypatch.setitem(sys.modules, "rlcard.agents", ModuleType("rlcard.agents"))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    torch.manual_seed(0)
    network = nn.Module()
    network.fc_layers = nn.Sequential(
        nn.Flatten(), nn.BatchNorm1d(36), nn.Linear(36, 16), nn.Tanh(), nn.Linear(16, 4)
    )
    network.fc_layers(torch.rand(50, 36))
    checkpoint = {
        "q_estimator": {"qnet": network.state_dict(), "device": torch.device("cpu")},
        "memory": {"memory": [module.Transition(np.zeros(36), np.int64(1))]},
        "epsilon_start": np.float64(0.1),
    }
    torch.save(checkpoint, "checkpoint_dqn.pt")
    return network.eval()


def test_an_rlcard_checkpoint_plays_as_its_network_does(rlcard_checkpoint):
    game = load_game("leduc-holdem")
    bot = find_bot(game, "dqn", "checkpoint_dqn.pt")
    vectors = np.stack([view.vector for view in sample_views(game)])
    expected = rlcard_checkpoint.fc_layers(torch.from_numpy(vectors)).detach().numpy()
    assert bot.values(vectors) == pytest.approx(expected, abs=1e-5)


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_a_checkpoint_that_would_run_code_is_refused(cli):
    torch.save({"q_estimator": Touches()}, "model.pth")
    assert "without running code" in refusal(cli("play leduc-holdem --agent dqn@model.pth"))
    assert not Path("touched").exists()


def test_files_of_the_wrong_kind_are_refused_with_the_cause(cli):
    weights = ROOT / "agentpro/data/dqn-strong-limit-holdem-2.safetensors"
    assert "holds a dqn for limit-holdem" in refusal(cli("play limit-holdem --agent", f"dmc@{weights}"))
    assert "not a table" in refusal(cli("play limit-holdem --agent", f"cfr@{weights}"))
    assert "heads-up only" in refusal(cli("play limit-holdem --agent cfr --seats 3"))
    assert "agentpro train dqn" in refusal(cli("play uno --agent dqn-strong"))


def test_playing_a_shipped_bot_loads_no_torch():
    code = (
        "import sys, agentpro;"
        "agentpro.evaluate('limit-holdem', agent='cfr', opponents='dqn-strong', hands=2, report=False);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
