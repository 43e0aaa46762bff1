import random
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from helpers import KUHN, refusal
from small_games import KuhnGame, behaviours, game, kuhn_with

from agentpro import evaluate
from agentpro.core.game import Game
from agentpro.core.records import View
from agentpro.games import load_game
from agentpro.games.bots import find_bot
from agentpro.games.solving import equilibrium, walk
from agentpro.games.solving.equilibrium import solve
from agentpro.games.solving.walk import Unsolvable, game_tree

LEDUC = "leduc-holdem"
OTHER_SOURCE = random.Random(0)


def payoff(name, bot, opponent):
    own, other = behaviours(name, bot), behaviours(name, opponent)
    return np.mean([game_tree(game(name)).payoff(seat, own[seat], other[1 - seat]) for seat in (0, 1)])


@pytest.mark.parametrize(
    ("name", "bot", "exploitability", "against_uniform"),
    [
        (LEDUC, "random", 1.471605, 0),
        (LEDUC, "always-call", 0.733333, 0.583333),
        (LEDUC, "always-raise", 1.133333, 1.185185),
        (KUHN, "random", 11 / 24, 0),
    ],
)
def test_known_values_come_out_to_six_places(name, bot, exploitability, against_uniform):
    tree = game_tree(game(name))
    assert tree.exploitability(behaviours(name, bot)) == pytest.approx(exploitability, abs=5e-7)
    assert payoff(name, bot, "random") == pytest.approx(against_uniform, abs=5e-7)


@pytest.mark.parametrize("bot", ["dqn", "dmc"])
def test_the_leduc_networks_beat_every_trivial_bot(bot):
    assert min(payoff(LEDUC, bot, other) for other in ("always-raise", "always-call", "always-fold")) > 0.1


@pytest.mark.parametrize("bot", ["dqn", "dmc"])
def test_the_leduc_networks_are_less_exploitable_than_always_calling(bot):
    tree = game_tree(game(LEDUC))
    assert tree.exploitability(behaviours(LEDUC, bot)) < tree.exploitability(behaviours(LEDUC, "always-call"))


def first_player_fixed(self):
    self.cards = [("jack", "queen", "king")[place] for place in self.np_random.permutation(3)]
    self.first, self.history = 0, []
    return self.get_state(0), 0


def test_the_first_player_in_kuhn_loses_an_eighteenth():
    tree = game_tree(kuhn_with(init_game=first_player_fixed))
    assert tree.payoff(0, *solve(tree)) == pytest.approx(-1 / 18, abs=5e-7)


@pytest.mark.parametrize("name", [LEDUC, KUHN])
def test_the_equilibrium_is_all_but_unexploitable(name):
    assert game_tree(game(name)).exploitability(behaviours(name, "equilibrium")) < 1e-4


def openspiel_name(view):
    """OpenSpiel names a situation by the card and the moves, and its actions are pass and bet."""
    card = ("jack", "queen", "king").index(view.features["card"])
    return f"{card}{'p' * (': check' in view.text)}{'b' * (': bet' in view.text)}"


def test_openspiel_agrees_on_random_kuhn_strategies():
    tree, generator = game_tree(game(KUHN)), random.Random(0)
    for _ in range(5):
        betting = {f"{card}{moves}": generator.random() for card in "012" for moves in ("", "p", "b", "pb")}

        def strategy(view, betting=betting):
            chance = betting[openspiel_name(view)]
            return {"bet": chance, "call": chance, "check": 1 - chance, "fold": 1 - chance}

        theirs = {situation: [(0, 1 - chance), (1, chance)] for situation, chance in betting.items()}
        expected = pyspiel.exploitability(pyspiel.load_game("kuhn_poker"), theirs)
        assert tree.exploitability([seat.behaviour(strategy) for seat in tree.seats]) == pytest.approx(
            expected
        )


def test_openspiel_finds_our_kuhn_equilibrium_unexploitable():
    bot, theirs = find_bot(game(KUHN), "equilibrium"), {}
    for situation in game_tree(game(KUHN)).seats[0].infosets:
        chances = bot.strategy(situation.observation)
        betting = chances.get("bet", 0) + chances.get("call", 0)
        theirs[openspiel_name(situation.observation)] = [(0, 1 - betting), (1, betting)]
    assert len(theirs) == 12
    assert pyspiel.exploitability(pyspiel.load_game("kuhn_poker"), theirs) < 1e-4


def test_the_tree_agrees_with_hands_that_are_really_dealt():
    run = evaluate(game(KUHN), agent="always-call", opponents="equilibrium", hands=1000, report=False)
    played = run.summary["payoff"]
    assert played["low"] < payoff(KUHN, "always-call", "equilibrium") < played["high"] < 0


def test_a_solution_is_cached_for_its_own_game_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("AGENTPRO_CACHE", str(tmp_path / "agentpro"))
    solved = []
    monkeypatch.setattr(equilibrium, "solve", lambda tree: solved.append(tree) or solve(tree, iterations=10))
    find_bot(load_game(KUHN), "equilibrium")
    find_bot(load_game(KUHN), "equilibrium")
    assert len(solved) == 1
    [file] = Path("agentpro").iterdir()
    file.write_text("[{", encoding="utf-8")
    find_bot(load_game(KUHN), "equilibrium")
    find_bot(
        kuhn_with(get_payoffs=lambda self: [2 * won for won in KuhnGame.get_payoffs(self)]), "equilibrium"
    )
    assert len(solved) == 3


class Guess:
    """P0 sees a coin and may lie about it; P1 guesses. A second coin, tossed late, doubles the stake."""

    def __init__(self, dice):
        self.dice, self.coin, self.moves = dice, dice.choice(["heads", "tails"]), []

    actor = property(lambda self: len(self.moves) if len(self.moves) < 2 else None)

    def observe(self):
        return View(self.actor, ("heads", "tails"), self.moves[0] if self.moves else self.coin)

    def apply(self, action):
        self.moves.append(action)
        self.stake = self.dice.randint(1, 3)

    def payoffs(self):
        won = self.stake if self.moves[1] == self.coin else -self.stake
        return -won, won


def test_a_game_that_is_no_env_is_solved_through_deal_with():
    guess = type(
        "GuessGame", (Game,), {"name": "guess", "seats": 2, "deal_with": lambda _, dice: Guess(dice)}
    )
    tree = game_tree(guess())
    honest = tree.seats[0].behaviour(lambda view: {view.text: 1.0})
    assert tree.best_response(1, honest)[1] == pytest.approx(1.5)


def dealt_by(draw):
    def init_game(self):
        start = KuhnGame.init_game(self)
        self.cards.sort(key=lambda _: draw(self))
        return self.get_state(self.first), start[1]

    return init_game


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"get_payoffs": lambda self: [1, 1]}, "not zero-sum"),
        ({"init_game": dealt_by(lambda _: OTHER_SOURCE.random())}, "does not come from"),
        ({"init_game": dealt_by(lambda self: self.np_random.rand())}, "np_random.rand"),
        ({"is_over": lambda self: False}, "too large"),
    ],
)
def test_a_game_that_cannot_be_solved_is_refused_with_the_cause(methods, cause):
    with pytest.raises(Unsolvable, match=cause):
        game_tree(kuhn_with(**methods))


@pytest.mark.parametrize("name", ["uno", "no-limit-holdem", "gin-rummy", "limit-holdem", "mahjong"])
def test_a_large_game_is_refused_before_its_hands_are_listed(cli, name, monkeypatch):
    monkeypatch.delattr(walk, "_Walk")
    assert "cannot be solved exactly" in refusal(cli(f"play {name} --agent equilibrium"))
