"""Envs that users make, change and edit are played as they are."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import rlcard
from guests import Guest, play_hands, speaker
from helpers import KUHN, ROOT, fill, prompts, stay_in
from rlcard.envs.blackjack import BlackjackEnv
from rlcard.utils import tournament

from agentpro import AgentProError, ScriptedModel, compare, evaluate, open_run, rlcard_agent

CONFIG = {"seed": 0, "allow_step_back": False}
KuhnPoker = runpy.run_path(str(ROOT / "games/kuhn_poker.py"))["KuhnPoker"]


class Generous(BlackjackEnv):
    rules = "A win pays 2."

    def get_payoffs(self):
        return np.array([2 if payoff > 0 else payoff for payoff in super().get_payoffs()])


class Staked(KuhnPoker):
    def __init__(self, config):
        super().__init__(config)
        self.stake, self.rules = config["stake"], f"The stake is {config['stake']}."

    def get_payoffs(self):
        return super().get_payoffs() * self.stake


def payoffs(run):
    return [hand.payoff for hand in run.hands()]


def test_a_stock_env_is_the_built_in_game():
    run = evaluate(rlcard.make("blackjack"), agent="rule", hands=5)
    assert run.folder == evaluate("blackjack", agent="rule", hands=5).folder


@pytest.mark.parametrize("game", [Generous, Generous(CONFIG)], ids=["class", "instance"])
def test_a_changed_blackjack_pays_its_own_way_and_is_not_graded(game):
    run = evaluate(game, agent="rule", hands=40)
    assert set(payoffs(run)) == {-1, 0, 2}
    assert "regret" not in run.summary
    assert "The dealer ended with" in "".join(hand.outcome for hand in run.hands())


def test_a_shoe_of_six_decks_is_dealt_from():
    env, model = rlcard.make("blackjack", {"game_num_decks": 6}), ScriptedModel(fill)
    run = evaluate(env, model=model, hands=150)
    assert "6 freshly shuffled decks" in prompts(model)[0]
    held = [prompt.partition("Player0 hand: ")[2].partition(".")[0].split(", ") for prompt in prompts(model)]
    assert any(len(set(cards)) < len(cards) for cards in held)
    assert "regret" not in run.summary


def test_agent_env_tells_the_rules_of_the_env_in_use():
    blinds = rlcard.make("limit-holdem", {"seed": 0})
    blinds.game.small_blind, blinds.game.big_blind = 5, 10
    for env, rules in (
        (Generous(CONFIG), "A win pays 2."),
        (Staked(CONFIG | {"stake": 5}), "The stake is 5."),
        (blinds, "The blinds are 5 and 10."),
    ):
        agent, model = speaker(0)
        play_hands([agent, Guest()][: env.num_players], env=env, version=rules)
        assert rules in prompts(model)[0]
        assert not {"regret", "adjusted_payoff"} & set(open_run(rules).summary)


def test_an_env_keeps_its_config_and_a_change_is_another_game():
    env = Staked(CONFIG | {"stake": 5})
    five = evaluate(env, agent="random", hands=30)
    assert set(map(abs, payoffs(five))) == {5, 10}
    env.stake = 1
    one = evaluate(env, agent="random", hands=30)
    assert [5 * payoff for payoff in payoffs(one)] == payoffs(five)
    with pytest.raises(AgentProError, match="differ in game_behaviour"):
        compare(one, five)


def test_a_game_file_edited_in_a_running_process_is_read_again():
    source, most = (ROOT / "games/kuhn_poker.py").read_text(encoding="utf-8"), []
    for stake in 2, 9:
        Path("game.py").write_text(source.replace("stake = 2", f"stake = {stake}"), encoding="utf-8")
        most.append(max(payoffs(evaluate("game.py:KuhnPoker", agent="random", hands=30))))
    assert most == [2, 9]


def test_a_game_without_rules_is_played_with_a_notice(capsys):
    bare, model = type("Bare", (KuhnPoker,), {"rules": ""}), ScriptedModel(fill)
    assert evaluate(bare, model=model, hands=2).summary["hands"] == 2
    assert "no rules text" in capsys.readouterr().err


@pytest.mark.parametrize("game", ["leduc-holdem", "no-limit-holdem", KUHN], ids=["leduc", "no-limit", "kuhn"])
def test_an_opponents_cards_are_seen_only_at_a_showdown(game):
    seen = set()
    for hand in evaluate(game, agent="random", hands=30, report=False).hands():
        shown = any(f"P{1 - hand.seat} {verb}" in hand.outcome for verb in ("showed", "held"))
        seen.add((shown, hand.decisions[-1].action != "fold"))
    assert seen == {(True, True), (False, False)}


def test_two_seated_agents_draw_apart():
    env, lines = KuhnPoker(CONFIG), set()
    env.set_agents([rlcard_agent(env, agent="random") for _ in range(2)])
    for _ in range(60):
        tournament(env, 1)
        lines.add(tuple(env.game.history))
    assert len(lines) == 5


def test_our_own_rlcard_agents_sit_in_agent_env_and_at_our_tables():
    env = rlcard.make("limit-holdem", {"game_num_players": 3, "seed": 0})
    dqn, talker = rlcard_agent(env, agent="dqn"), rlcard_agent(env, model=ScriptedModel(stay_in))
    play_hands([dqn, talker, speaker(2)[0]], env=env)
    assert open_run("v").summary["opponents"] == ["dqn", "vanilla@scripted"]
    assert evaluate("limit-holdem", agent="rule", opponents=dqn, hands=2).summary["opponents"] == ["dqn"]


def test_a_seeded_script_that_is_run_again_adds_no_deals():
    summaries = []
    for _ in range(2):
        play_hands([speaker(0)[0]], 30, rlcard.make("blackjack", {"seed": 42}))
        summaries.append(open_run("v").summary)
    assert [(summary["hands"], summary["deals"]) for summary in summaries] == [(30, 30), (60, 30)]
    assert summaries[1]["payoff"] == pytest.approx(summaries[0]["payoff"])


def test_networks_are_told_apart_by_their_weights_alone():
    import torch

    guests = [Guest() for _ in range(3)]
    for guest, weight in zip(guests, [1.0, 2.0, 1.0], strict=True):
        guest.weights = torch.nn.Parameter(torch.full([3], weight))
        play_hands([guest, speaker(1)[0]], hands=1)
    assert [open_run(run).summary["hands"] for run in ("v", "v/run-2")] == [2, 1]
