import json
from pathlib import Path

import pytest
from helpers import GAMES, KUHN, refusal

import agentpro
from agentpro.training import run, trainer


@pytest.mark.parametrize("kind", ["dqn", "dmc"])
def test_a_network_learns_a_custom_game_and_then_takes_a_seat(cli, kind):
    result = cli(
        f"train {kind.upper()}", KUHN, *["--hands", "320", "--test-hands", "300", "--out", "net", "--json"]
    )
    trained = json.loads(result.out)
    scores = {(score["agent"], score["opponent"]): score["payoff"] for score in trained["scores"]}
    assert scores[kind, "random"]["low"] > scores["random", "random"]["mean"]
    assert agentpro.evaluate(KUHN, agent=trained["agent"], hands=2, report=False).summary["hands"] == 2
    assert not Path("net.checkpoint").exists()


@pytest.mark.parametrize("kind", ["dqn", "dmc"])
def test_a_stopped_run_resumes_to_the_same_weights(monkeypatch, kind):
    options = {"hands": 64, "test_hands": 0}
    agentpro.train(kind, "limit-holdem", out="whole", **options)
    monkeypatch.setattr(run, "CHECKPOINT_SECONDS", 0)
    rounds, train_round = [], trainer.Trainer.train_round

    def stop_in_the_third(self):
        rounds.append(self.rounds_done)
        if len(rounds) == 3:
            raise KeyboardInterrupt
        train_round(self)

    monkeypatch.setattr(trainer.Trainer, "train_round", stop_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        agentpro.train(kind, "limit-holdem", out="resumed", **options)
    with pytest.raises(agentpro.AgentProError, match="other options"):
        agentpro.train(kind, "limit-holdem", out="resumed", seed=1, **options)
    agentpro.train(kind, "limit-holdem", out="resumed", **options)
    assert rounds == [0, 1, 2, 2, 3]
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["dqn", "dmc"])
@pytest.mark.parametrize("game", GAMES)
def test_every_game_can_be_trained_on(game, kind):
    assert agentpro.train(kind, game, hands=2, test_hands=1, out="net").scores


def test_bad_requests_are_refused_and_nothing_is_lost(cli):
    Path("mine").write_text("notes", encoding="utf-8")
    assert "exists" in refusal(cli("train dqn blackjack --out mine"))
    assert Path("mine").read_text(encoding="utf-8") == "notes"
    assert "Cannot write" in refusal(cli("train dqn blackjack --hands 9 --out mine/net"))
    assert "--out" in refusal(cli("train dqn blackjack"))
    assert "dqn, dmc" in refusal(cli("train ppo blackjack --out net"))
    Path("net.checkpoint").write_bytes(b"junk")
    assert "Cannot resume" in refusal(cli("train dqn blackjack --hands 9 --out net"))
