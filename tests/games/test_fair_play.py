"""In a user's env, secret moves stay secret, and a win is a win."""

import json
import re
from pathlib import Path
from random import Random

import numpy as np
import pytest
from helpers import ROOT, fill, prompts
from hypothesis import given, settings
from hypothesis import strategies as st
from odd_envs import Engine, Plain

from agentpro import AgentProError, EnvWrapper, ScriptedModel, compare, evaluate, learn, load_game
from agentpro.core.records import MARGIN
from agentpro.report import words

SUITS = ("spades", "hearts", "diamonds", "clubs")


class SecretEngine(Engine):
    """P0 names suits in secret, for as long as it names clubs. Then each seat names three aloud."""

    def init_game(self):
        self.secrets, self.aloud = [], []
        return super().init_game()

    def step(self, suit):
        if self.secrets and self.secrets[-1] != "clubs":
            self.aloud.append(suit)
            self.turn += 1
        else:
            self.secrets.append(suit)
        return self.get_state(self.get_player_id()), self.get_player_id()

    def get_state(self, seat):
        secrets = self.secrets[:] if seat == 0 else "secret"
        return super().get_state(seat) | {"named_aloud": self.aloud[:], "secrets": secrets}

    def is_over(self):
        return self.turn == 6

    def get_num_actions(self):
        return len(SUITS)


class SecretSuit(Plain):
    engine, names, public_moves = SecretEngine, SUITS, None

    def _extract_state(self, state):
        legal = dict.fromkeys(range(4))
        return {"raw_obs": state, "legal_actions": legal, "action_record": self.action_recorder}


def all_that_p1_is_told(game, seed, moves):
    state, told = game.deal(seed), []
    for move in moves:
        if state.actor == 1:
            told.append(state.observe().text)
        state.apply(move)
    return [*told, state.outcome(1), game.moves_seen(state, 1)]


secrets = st.builds(
    lambda clubs, last: ["clubs"] * clubs + [last], st.integers(0, 30), st.sampled_from(SUITS[:3])
)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.integers(0, 999), secrets, secrets, st.lists(st.sampled_from(SUITS), min_size=6, max_size=6))
def test_no_prompt_changes_when_only_another_seats_secret_moves_do(seed, first, second, aloud):
    game = load_game(SecretSuit)
    told = all_that_p1_is_told(game, seed, first + aloud)
    assert told == all_that_p1_is_told(game, seed, second + aloud)
    assert f"Named aloud: {', '.join(aloud[:5])}." in told[2]


@pytest.mark.parametrize(
    ("declared", "history"),
    [
        ({}, "Moves so far that you know of: none."),
        ({"public_moves": True}, "Moves so far: P0: hearts; P0: spades."),
        (
            {"private_move": lambda env, suit: False if env.game.secrets else None},
            "Moves so far that you know of: P0: spades.",
        ),
        (
            {
                "public_moves": True,
                "private_move": lambda env, suit: None if env.game.secrets else "whispers",
            },
            "Moves so far: P0: whispers; P0: spades.",
        ),
    ],
)
def test_a_move_is_told_as_the_env_declares(declared, history):
    state = load_game(EnvWrapper(SecretSuit, **declared)).deal(0)
    state.apply("hearts")
    state.apply("spades")
    assert state.observe().text.splitlines()[1] == history
    assert state.outcome(None).startswith("Moves so far: P0: hearts; P0: spades.")


def test_check_game_says_what_is_held_back_and_keeps_an_envs_prints_out_of_its_json(cli):
    lines = ["from odd_envs import FaceDown", "class Chatty(FaceDown):", "    def is_over(self):"]
    lines += ["        print('Is it over?')", "        return super().is_over()"]
    Path("chatty.py").write_text("\n".join(lines), encoding="utf-8")
    result = json.loads(cli("check game chatty.py:Chatty --hands 5 --json").out)
    [moves] = [found for found in result["findings"] if found["check"] == "Moves"]
    assert moves["result"].startswith("Held back from the other seats: moves such as `P0: ")
    assert list(result["prompts"]) == ["0", "1"]
    assert "P0:" not in result["prompts"]["1"]


class Points(Plain):
    """The higher card scores 70, and the lower 50."""

    def get_payoffs(self):
        return 60 + 10 * super().get_payoffs()


def play(env, **options):
    return evaluate(env, **{"agent": "random", "hands": 60, "report": False} | options)


@pytest.mark.parametrize("shift", [0, -60, -200], ids=["points", "zero-sum", "penalties"])
def test_to_win_is_to_do_better_than_the_other_seats(shift):
    run = play(type("Shifted", (Points,), {"get_payoffs": lambda env: Points.get_payoffs(env) + shift}))
    plain = play(Plain)
    assert [hand.result for hand in run.hands()] == [hand.result for hand in plain.hands()]
    assert run.summary["win_rate"] == plain.summary["win_rate"]
    assert "is not yet shown to win or lose" in words.headline(run.summary)
    assert (MARGIN in run.summary.get("scores", {})) == (shift != -60)


def test_win_rates_are_compared_by_the_same_meaning():
    def by_move(env):
        return [50, 70] if env.action_recorder[-1][1] == "left" else [70, 50]

    env = type("ByMove", (Plain,), {"get_payoffs": by_move})
    runs = [
        play(env, agent="vanilla", seat=1, model=ScriptedModel(move, name=move)) for move in ("left", "right")
    ]
    assert abs(compare(*runs, score="win_rate")[0]["difference"]["mean"]) == 1


def test_seats_that_each_play_the_house_win_by_their_own_payoff():
    def against_the_house(env):
        return np.sign(np.array(env.game.cards) - 24.5)

    run = play(type("House", (Plain,), {"get_payoffs": against_the_house}))
    assert {hand.result for hand in run.hands() if hand.payoffs == (1, 1)} == {"won"}


def test_an_env_may_say_who_won():
    run = play(EnvWrapper(Points, winners=lambda env: [int(np.argmin(env.game.cards))]))
    assert {(hand.payoff, hand.result) for hand in run.hands()} == {(50, "won"), (70, "lost")}
    with pytest.raises(AgentProError, match="must return a list of seats"):
        play(EnvWrapper(Points, winners=lambda env: 1))


def test_a_learner_finds_a_loss_where_every_payoff_is_positive():
    model = ScriptedModel(fill)
    learn(Points, method="reflexion", model=model, train_deals=8, trials=2, hands=1, report=False)
    assert any("+50" in prompt for prompt in prompts(model, "reflect"))


def test_the_page_takes_a_game_from_an_empty_file_to_a_verdict_for_each_role(cli):
    page = (ROOT / "docs" / "custom-games.md").read_text(encoding="utf-8")
    code = "\n\n".join(re.findall(r"```python\n(.*?)```", page, re.S)[:2])
    assert (ROOT / "games" / "smuggler.py").read_text(encoding="utf-8").endswith(code)
    Path("smuggler.py").write_text(code, encoding="utf-8")
    assert cli("check game smuggler.py:Smuggler").status == 0

    model = ScriptedModel(fill)
    options = {"rounds": 1, "train_deals": 4, "decisions": 300, "redeals": 4, "hands": 200, "report": False}
    run = learn("smuggler.py:Smuggler", method="grounded", model=model, **options)
    assert [seat["seat"] for seat in run.summary["seats"] if "comparison" in seat] == [0, 1]
    assert run.summary["seats"][1]["comparison"]["verdict"] == "better"
    assert not [prompt for prompt in prompts(model) if re.search("P0: (silk|apples)", prompt)]


def played_to_the_end(name, seed):
    game, random = load_game(name), Random(seed)
    state = game.deal(seed)
    while state.actor is not None:
        state.apply(random.choice(state.observe().legal))
    return game.reader, state.env, list(game.reader.moves(state.env))[::-1]


def test_unos_history_has_every_card_on_the_pile():
    played_at_once = 0
    for seed in range(20):
        reader, env, moves = played_to_the_end("uno", seed)
        told = [move.sequel.removeprefix(", and play ") or reader.label(move.action) for move in moves]
        pile = [reader.label(f"{card.color}-{card.trait}") for card in env.game.round.played_cards[1:]]
        assert [card for card in told if card != "draw"][-len(pile) :] == pile
        assert not moves[-2].sequel or moves[-2].sequel in reader.history(env, 0)
        played_at_once += sum(bool(move.sequel) for move in moves)
    assert played_at_once > 20


def engines_record(name, game):
    """The seat and the action of each move, as the engine itself keeps them."""
    if name == "doudizhu":
        return game.round.trace
    return [(move.player.player_id, move.action) for move in game.round.move_sheet[1:]]


@pytest.mark.parametrize("name", ["doudizhu", "gin-rummy", "bridge"])
def test_a_bundled_games_history_is_its_engines_own_record(name):
    for seed in range(3):
        reader, env, moves = played_to_the_end(name, seed)
        told = [(move.seat, reader.label(move.action)) for move in moves if move.is_shown_to(0)]
        assert told == [(seat, reader.label(action)) for seat, action in engines_record(name, env.game)]


def test_mahjongs_history_has_every_discard_and_claim():
    _, env, moves = played_to_the_end("mahjong", 1)
    discards = [move.action for move in moves if not isinstance(move.action, str)]
    claims = [move for move in moves if isinstance(move.action, str)]
    assert [tile for tile in discards if tile in env.game.dealer.table] == env.game.dealer.table
    assert sorted(move.seat for move in claims) == [
        player.player_id for player in env.game.players for _ in player.pile
    ]
