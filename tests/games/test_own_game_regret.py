"""Any game that can be solved is graded against a bot, and a run says why when it learns nothing."""

import io
import random
from pathlib import Path

import cloudpickle
import pytest
from helpers import KUHN, ROOT, fill
from small_games import KuhnPoker

from agentpro import Bot, ScriptedModel, evaluate, learn, load_game
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.games.bots import RandomBot
from agentpro.games.solving import walk
from agentpro.games.solving.regret import RegretScorer
from agentpro.report.words import why_unchanged

GOOFSPIEL = """
from rlcard.envs import Env


class Auction:
    def init_game(self):
        self.prizes = [int(prize) + 1 for prize in self.np_random.permutation(self.cards)]
        self.bids = []
        return self.get_state(0), 0

    def step(self, bid):
        self.bids.append(bid)
        return self.get_state(self.get_player_id()), self.get_player_id()

    def get_state(self, seat):
        done = len(self.bids) // 2
        return {
            "prizes so far": self.prizes[: done + 1],
            "your cards": [card for card in range(1, self.cards + 1) if card not in self.bids[seat::2]],
            "their earlier bids": self.bids[1 - seat :: 2][:done],
        }

    def get_player_id(self):
        return len(self.bids) % 2

    def is_over(self):
        return len(self.bids) == 2 * self.cards

    def get_num_players(self):
        return 2

    def get_num_actions(self):
        return self.cards


class Goofspiel(Env):
    name = "goofspiel"
    rules = "Each round, both players secretly bid a card for a prize. The higher bid takes it."
    public_moves = False
    cards = 4

    def __init__(self, config):
        self.game = Auction()
        self.game.cards = self.cards
        super().__init__(config)

    def _extract_state(self, state):
        return {"raw_obs": state, "legal_actions": dict.fromkeys(card - 1 for card in state["your cards"])}

    def _decode_action(self, action_id):
        return action_id + 1

    def get_payoffs(self):
        bids = self.game.bids
        rounds = zip(self.game.prizes, bids[::2], bids[1::2])
        won = sum(prize * ((first > second) - (first < second)) for prize, first, second in rounds)
        return [won, -won]

    def features(self, state):
        return {"prize": state["raw_obs"]["prizes so far"][-1]}


class ShortGoofspiel(Goofspiel):
    cards = 3


class LongGoofspiel(Goofspiel):
    cards = 5
"""


@pytest.fixture(autouse=True)
def goofspiel():
    Path("goofspiel.py").write_text(GOOFSPIEL, encoding="utf-8")


@pytest.mark.parametrize(
    "game",
    [KUHN, "goofspiel.py:ShortGoofspiel", pytest.param("goofspiel.py:Goofspiel", marks=pytest.mark.slow)],
    ids=["kuhn", "three cards", "four cards"],
)
def test_learning_gets_a_regret_and_a_share_learned(game):
    summary = learn(game, method="tally", learn_hands=400, hands=80, report=False).summary
    learning = summary["learning"]
    assert 0 <= summary["regret"]["mean"] < learning["before"]["regret"]["mean"]
    assert 0.3 < learning["share_learned"]["mean"] <= 1
    assert learning["steps"]["proposed"]


def test_the_exact_regret_of_random_kuhn_poker_is_what_a_best_response_wins():
    run = learn(KUHN, method="tally", learn_hands=20, hands=60, report=False)
    assert run.summary["learning"]["before"]["exact_regret"] == pytest.approx(11 / 24)


def test_a_game_that_is_no_env_is_graded_too():
    game = f"{ROOT / 'games/high_card.py'}:HighCard"
    assert evaluate(game, agent="random", hands=40, report=False).summary["regret"]["mean"] > 0


def test_a_large_game_is_not_listed(monkeypatch):
    monkeypatch.setattr(walk, "_Walk", lambda _: pytest.fail("It was listed."))
    run = learn("goofspiel.py:LongGoofspiel", method="tally", learn_hands=10, hands=2, report=False)
    assert "regret" not in run.summary


def test_chance_that_the_tree_cannot_see_gives_no_regret():
    class Marked(KuhnPoker):
        def __init__(self, config):
            super().__init__(config)
            self.mark = random.randrange(10)

        def describe_state(self, state):
            return f"{state['raw_obs']} {self.mark}"

    hands = evaluate(Marked, agent="random", hands=60, report=False).hands()
    assert {hand.regret for hand in hands} == {None}


def test_a_worker_is_sent_the_tree_and_does_not_list_it_again(monkeypatch):
    game = load_game("leduc-holdem")
    table = Table(game, RandomBot(), (RandomBot(),), scorers=(RegretScorer(game),))
    sent = cloudpickle.loads(cloudpickle.dumps(table))
    monkeypatch.setattr(walk, "_Walk", lambda _: pytest.fail("It was listed."))
    assert wait(sent.play(0)).regret == wait(table.play(0)).regret >= 0


def test_a_bot_need_not_answer_where_its_own_play_never_leads():
    class Bettor(Bot):
        name = "bettor"

        def strategy(self, observation):
            assert "you: check" not in observation.text
            return {"bet" if "bet" in observation.legal else "call": 1.0}

    summary = evaluate(KUHN, agent="random", opponents=[Bettor()], hands=10, report=False).summary
    assert summary["hands"] == 10
    assert "regret" not in summary


def test_kuhn_pokers_certain_payoff_is_what_a_fold_pays():
    game = load_game(KUHN)
    state = game.deal(0)
    assert game.certain_payoffs(state.observe().features) == {}
    state.apply("bet")
    view = state.observe()
    state.apply("fold")
    assert game.certain_payoffs(view.features) == {"fold": state.payoffs()[view.seat]}


@pytest.mark.parametrize(
    ("script", "options", "says"),
    [
        (lambda request: "Action: hit", {"method": "erl"}, "--reflector"),
        (lambda request: fill(request, Action="hit"), {"method": "reflexion"}, "--keep latest"),
        (fill, {"method": "erl", "learn_calls": 0}, "larger"),
    ],
)
def test_a_run_that_learned_nothing_says_what_to_try(script, options, says):
    run = learn("blackjack", model=ScriptedModel(script), train_deals=4, hands=2, report=False, **options)
    assert run.summary["learning"]["unchanged"]
    assert says in why_unchanged(run)


def test_the_terminal_says_why_nothing_was_learned(cli, server):
    model = f"--model openai:NAME --base-url {server.url}"
    printed = cli(f"learn {KUHN} --method erl {model} --learn-calls 0 --hands 2 --no-report").out
    assert "The budget ended before anything was kept. Rerun with a larger one." in printed


def test_a_human_is_shown_the_rules_once_before_the_first_hand(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("c\n" * 20))
    shown = cli(f"play {KUHN} --agent human --hands 3 --no-report").err
    assert shown.count("The game is Kuhn poker") == 1
    assert shown.index("The game is Kuhn poker") < shown.index("Your move")
