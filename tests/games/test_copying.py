"""A copy of an env draws what the env would, though its generator is made only on demand."""

from copy import deepcopy
from random import Random

import rlcard
import scipy.stats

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
