import io
import sys
from pathlib import Path

import pytest
import rlcard
from guests import Guest
from helpers import ROOT, fill, prompts, refusal, stay_in
from rlcard.utils import tournament
from safetensors.numpy import load_file, save_file

from agentpro import LimitTexasHoldemAgent, ScriptedModel, evaluate, rlcard_agent


@pytest.mark.parametrize("seats", [2, 4])
@pytest.mark.parametrize("agent", ["dqn", "dmc", "rule"])
def test_the_shipped_opponents_beat_random(agent, seats):
    run = evaluate("limit-holdem", agent=agent, seats=seats, hands=500, adjust=False, report=False)
    assert run.summary["payoff"]["low"] > 0


@pytest.mark.parametrize("agent", ["dqn", "dmc"])
def test_raising_blindly_loses_to_the_strong_networks(agent):
    options = {"rotation": "seats", "adjust": False, "report": False}
    run = evaluate("limit-holdem", agent=agent, opponents="always-raise", hands=600, **options)
    assert run.summary["payoff"]["low"] > 0


def test_the_blackjack_dqn_plays_well():
    assert evaluate("blackjack", agent="dqn", hands=500, report=False).summary["regret"]["high"] < 0.03


def test_weights_that_do_not_fit_are_refused(cli):
    Path("junk").write_bytes(b"junk")
    assert "safetensors" in refusal(cli("play blackjack --agent dqn@junk"))
    other_game = ROOT / "agentpro/data/dqn-limit-holdem-2.safetensors"
    assert "not a dqn for blackjack" in refusal(cli("play blackjack --agent", f"dqn@{other_game}"))
    with_no_record = load_file(ROOT / "agentpro/data/dqn-blackjack.safetensors")
    save_file(with_no_record, "bare")
    assert "does not hold" in refusal(cli("play limit-holdem --agent dqn@bare"))


@pytest.mark.parametrize("game", ["blackjack", "limit-holdem", "leduc-holdem"])
@pytest.mark.parametrize("use_raw", [False, True])
def test_an_rlcard_agent_sits_at_our_tables(game, use_raw):
    summary = evaluate(game, agent=Guest(use_raw), hands=20).summary
    assert summary["fallbacks"] == 0
    assert len(summary["actions"]) > 1


@pytest.mark.parametrize("game", ["blackjack", "limit-holdem", "leduc-holdem"])
@pytest.mark.parametrize("front", ["rlcard_agent", "LimitTexasHoldemAgent"])
def test_our_agent_plays_in_rlcards_tournament(game, front):
    env, model = rlcard.make(game, {"seed": 0}), ScriptedModel(stay_in)
    if front == "rlcard_agent":
        agent = rlcard_agent(env, agent="belief", model=model)
    else:
        agent = LimitTexasHoldemAgent(LLM_model=model, config={"is_believe": True})
    env.set_agents([agent, Guest()][: env.num_players])
    assert len(tournament(env, 5)) == env.num_players
    assert sum("Your beliefs at your last turn" not in prompt for prompt in prompts(model)) == 5


def test_a_human_plays_a_model_and_reads_its_beliefs_after_the_hand(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("what?\n" + "CALL\nch\n" * 20))
    model = ScriptedModel(
        lambda request: fill(request, Action=request.form[-1].choices[0], **{"Self-belief": "sly"})
    )
    [hand] = evaluate("limit-holdem", agent="belief", model=model, opponents="human", hands=1).hands()
    assert {made.action for made in hand.decisions if made.seat != hand.seat} <= {"call", "check"}
    shown = capsys.readouterr().err
    assert shown.rindex("Your move") < shown.index("Self-belief: sly")
