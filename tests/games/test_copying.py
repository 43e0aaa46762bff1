"""Copies and re-deals of an env, as rollouts make them."""

from copy import deepcopy
from itertools import islice
from random import Random

import pytest
import rlcard
import scipy.stats
from helpers import KUHN

from agentpro import load_game
from agentpro.games.rlcard.copying import copy_env, seed_env


def draws(env):
    return env.game.np_random.randint(1000), env.np_random.normal(), env.game.dealer.np_random.randint(1000)


def test_any_series_of_copies_seeds_and_draws_matches_plain_deep_copies():
    for seed in range(3):
        random, ours = Random(seed), rlcard.make("leduc-holdem", {"seed": seed})
        ours.reset()
        plain = deepcopy(ours)
        for step in random.choices(["copy", "seed", "draw"], k=20):
            if step == "copy":
                original, ours, plain = ours, copy_env(ours), deepcopy(plain)
                draws(original)
            elif step == "seed":
                seed_env(ours, seed + 10)
                plain.seed(seed + 10)
            else:
                assert draws(ours) == draws(plain)
        assert scipy.stats.norm.rvs(random_state=ours.np_random) == scipy.stats.norm.rvs(
            random_state=plain.np_random
        )


def test_a_redeal_weighs_the_cards_of_a_bot_that_mixes_its_play_by_bayes_rule():
    def bluffer(view):
        return {"bet": 0.5, "check": 0.5} if view.features["card"] == "jack" else {"bet": 1.0}

    hands = map(load_game(KUHN).deal, range(100))
    state = next(hand for hand in hands if hand.env.game.cards[1 - hand.actor] == "queen")
    bettor = state.actor
    state.apply("bet")
    worlds = islice(state.redeals(Random(0), [bluffer, bluffer]), 400)
    jacks = sum(world.env.game.cards[bettor] == "jack" for world in worlds)
    assert jacks / 400 == pytest.approx(1 / 3, abs=0.06)
