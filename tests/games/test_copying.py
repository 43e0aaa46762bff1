"""Copies and re-deals of an env, as rollouts make them."""

import pickle
import random as global_random
from collections import OrderedDict
from copy import deepcopy
from enum import Enum
from itertools import islice
from random import Random

import numpy as np
import pytest
import rlcard
import scipy.stats
from helpers import KUHN

from agentpro import load_game
from agentpro.games.rlcard.copying import copy_env, deep_copy, seed_env
from agentpro.games.rlcard.poker import Leduc
from agentpro.games.rlcard.seeding import step_chance

LEDUC = rlcard.make("leduc-holdem", {"seed": 0})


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


class Plain:
    def method(self):
        return self


class Slotted(Plain):
    __slots__ = ("slot",)


class Shared:
    def __deepcopy__(self, copies):
        return self


class Forgetful:
    def __getstate__(self):
        return {"forgot": True}


class Pile(list):
    pass


class Suit(Enum):
    HEARTS = 1


def tangle(random):
    """Containers and objects of many kinds that hold one another, some in circles."""
    holders = [
        kind() for kind in random.choices([list, dict, Plain, Slotted, Forgetful, Pile, OrderedDict], k=8)
    ]
    parts = [*holders, 1, "ace", None, Suit.HEARTS, np.arange(3), {2}, Plain, len]
    parts += [tuple(random.choices(parts, k=2)) for _ in range(3)]
    for holder in holders:
        for name in "slot", "other":
            part = random.choice(parts)
            if isinstance(holder, list):
                holder.append(part)
            elif isinstance(holder, dict):
                holder[random.choice([name, Plain()])] = part
            else:
                setattr(holder, name, part)
    return parts


def test_the_quick_deep_copy_builds_the_same_graph_as_the_usual_one():
    for seed in range(200):
        original = tangle(Random(seed))
        # A pickle tells which parts are one object, also between the original and its copy.
        assert pickle.dumps([original, deep_copy(original, {})]) == pickle.dumps(
            [original, deepcopy(original)]
        )


def test_the_quick_deep_copy_obeys_an_objects_own_way_and_rebinds_methods():
    shared, plain = Shared(), Plain()
    kept, twin, method = deep_copy([shared, plain, plain.method], {})
    assert kept is shared
    assert method() is twin is not plain


def draw_from_own_generator():
    env = copy_env(LEDUC)
    seed_env(env, 3)
    return env.np_random.random()


@pytest.mark.parametrize(
    ("draw", "tries"),
    [
        (lambda: 0.5, 1),
        (draw_from_own_generator, 1),
        (global_random.random, 2),
        (np.random.random, 2),
        (lambda: Random().random(), 2),
        (lambda: np.random.default_rng().random(), 2),
    ],
)
def test_rollouts_are_seeded_step_by_step_only_if_something_draws_on_stray_chance(draw, tries):
    game, draws = load_game(KUHN), []

    def rollouts():
        with step_chance(7, "step"):
            draws.append(draw())
        return draws[-1]

    first = game.roll_out(rollouts)
    assert len(draws) == tries
    assert first == game.roll_out(rollouts) == rollouts()
    assert len(draws) == tries + 2


def test_leduc_deals_and_reads_as_an_env_made_anew_would():
    quick = load_game("leduc-holdem")
    plain = load_game(Leduc)
    for seed in range(400):
        ours, theirs, random = quick.deal(seed), plain.deal(seed), Random(seed)
        while theirs.actor is not None:
            view, expected = ours.observe(), theirs.observe()
            assert (view.text, view.legal, view.features) == (
                expected.text,
                expected.legal,
                expected.features,
            )
            assert (view.vector == expected.vector).all()
            assert view.rlcard_state["action_record"] == expected.rlcard_state["action_record"]
            action = random.choice(view.legal)
            ours.apply(action)
            theirs.apply(action)
        assert ours.payoffs() == theirs.payoffs()


def test_playing_on_a_copy_of_leduc_leaves_the_original_as_it_was():
    game = load_game("leduc-holdem")
    for seed in range(60):
        state, untouched, random = game.deal(seed), game.deal(seed), Random(seed)
        while state.actor is not None:
            for twin in state.copy(), next(state.redeals(random, [None, None])):
                while twin.actor is not None:
                    twin.apply(random.choice(twin.observe().legal))
            assert state.observe().rlcard_state["raw_obs"] == untouched.observe().rlcard_state["raw_obs"]
            action = random.choice(state.observe().legal)
            state.apply(action)
            untouched.apply(action)
        assert (state.payoffs(), state.outcome(None)) == (untouched.payoffs(), untouched.outcome(None))
