import subprocess
import sys
from pathlib import Path

import torch
from helpers import ROOT, refusal

from agentpro.games.holdem.encoding import encode
from agentpro.games.holdem.state import HoldemState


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


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_a_checkpoint_that_would_run_code_is_refused(cli):
    torch.save({"q_estimator": Touches()}, "model.pth")
    assert "without running code" in refusal(cli("play leduc-holdem --agent dqn@model.pth"))
    assert not Path("touched").exists()


def test_files_of_the_wrong_kind_are_refused_with_the_cause(cli):
    weights = ROOT / "agentpro/data/dqn-limit-holdem-2.safetensors"
    assert "holds a dqn for limit-holdem" in refusal(cli("play limit-holdem --agent", f"dmc@{weights}"))
    assert "not a table" in refusal(cli("play limit-holdem --agent", f"cfr@{weights}"))
    assert "heads-up only" in refusal(cli("play limit-holdem --agent cfr --seats 3"))
    assert "agentpro train dqn" in refusal(cli("play uno --agent dqn"))
    assert "Unknown agent 'dmc-strong'" in refusal(cli("play limit-holdem --agent DMC-strong"))


def test_playing_a_shipped_bot_loads_no_torch():
    code = (
        "import sys, agentpro;"
        "agentpro.evaluate('limit-holdem', agent='cfr', opponents='dqn', hands=2, report=False);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
