"""CFR+ (Tammelin, 2014): regrets floored at zero, alternating updates, and later iterations weighted more."""

import numpy as np

from agentpro.games.solving.tree import GameTree

TARGET = 1e-5  # Of exploitability, in the game's own unit.
MOST_ITERATIONS = 5000
_CHECK_EVERY = 100


def solve(tree: GameTree, target: float = TARGET, iterations: int = MOST_ITERATIONS) -> list[np.ndarray]:
    """A behaviour for each seat, exploitable by less than `target` unless the iterations run out first."""
    regrets = [np.zeros(seat.size) for seat in tree.seats]
    totals = [np.zeros(seat.size) for seat in tree.seats]
    current = [seat.normalised(np.zeros(seat.size)) for seat in tree.seats]

    def average() -> list[np.ndarray]:
        return [seat.normalised(total) for seat, total in zip(tree.seats, totals, strict=True)]

    for iteration in range(1, iterations + 1):
        for number, seat in enumerate(tree.seats):
            action_values = seat.values(tree.endings(number, current[1 - number]), current[number])
            situation_values = seat.situation_sums(action_values * current[number])
            regrets[number] = np.maximum(regrets[number] + action_values - situation_values, 0)
            current[number] = seat.normalised(regrets[number])
            totals[number] += iteration * seat.reach(current[number])
        if iteration % _CHECK_EVERY == 0 and tree.exploitability(average()) < target:
            break
    return average()
