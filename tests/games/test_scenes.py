"""The scenes that the report draws from a stored hand."""

from dataclasses import replace
from pathlib import Path

import pytest
from helpers import GAMES

from agentpro.games import load_game
from agentpro.games.bots import RandomBot
from agentpro.games.sampling import sample_hands
from agentpro.games.scenes import scenes_of


def drawn(spec, count):
    game = load_game(spec)
    return [(hand, scenes_of(hand, game.name)) for hand in sample_hands(game, RandomBot(), count)]


@pytest.mark.parametrize("spec", GAMES, ids=lambda spec: Path(spec).name)
def test_every_game_has_a_scene_for_each_step_with_the_actors_cards(spec):
    for hand, scenes in drawn(spec, 2):
        assert len(scenes) == len(hand.decisions) + 1
        assert all(len(scene.seats) == len(hand.payoffs) for scene in scenes)
        assert scenes[0].seats[hand.decisions[0].seat].cards


@pytest.mark.parametrize(
    "spec", ["limit-holdem", "leduc-holdem", "no-limit-holdem", GAMES[-1]], ids=lambda spec: Path(spec).name
)
def test_a_fold_turns_up_no_card_and_a_showdown_turns_up_all(spec):
    for hand, (*_, last_move, end) in drawn(spec, 40):
        folded = hand.decisions[-1].action == "fold"
        assert [bool(seat.hidden) for seat in end.seats] == [folded] * 2
        assert not folded or end.middle[0].cards == last_move.middle[0].cards


def test_a_hand_that_its_seed_does_not_give_is_not_drawn():
    game = load_game("uno")
    [hand] = sample_hands(game, RandomBot(), 1)
    assert scenes_of(replace(hand, seed=hand.seed + 1), "uno") is None
