"""The `equilibrium` opponent: a small game's Nash equilibrium, found by CFR+ on first use and cached."""

import os
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numpy as np

from agentpro.core.agent import Bot
from agentpro.core.errors import AgentProError, GameError
from agentpro.core.files import MEGABYTE, read_json, typed_path, write_json
from agentpro.core.game import Game
from agentpro.core.records import Observation
from agentpro.games.solving.tree import GameTree
from agentpro.games.solving.walk import Unsolvable, game_tree

_FORMAT = "1"  # A new value sets aside every cached solution.

Solution = list[dict[str, dict[str, float]]]
"""By seat and by the text of an information set, the chance of each action."""

TARGET = 1e-5  # Of exploitability, in the game's own unit.
MOST_ITERATIONS = 5000
_CHECK_EVERY = 100


class EquilibriumBot(Bot):
    """Plays a Nash equilibrium, so nothing beats it in the long run. It does not try to exploit."""

    name = "equilibrium"

    def __init__(self, game: Game) -> None:
        self._solution = _cached_solution(game)

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        try:
            return self._solution[observation.seat][observation.text]
        except KeyError:
            raise GameError("equilibrium met a situation that none of the listed deals leads to") from None


def _cached_solution(game: Game) -> Solution:
    """A solution is filed under a digest of the whole tree, so a changed game never gets an old one."""
    tree = game_tree(game)
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agentpro"
    path = typed_path(os.environ.get("AGENTPRO_CACHE") or usual) / f"equilibrium-{_fingerprint(tree)}.json"
    with suppress(AgentProError):
        return read_json(path, "cached solution", Solution, 500 * MEGABYTE)
    solution = _solution(game, tree)
    with suppress(AgentProError):  # Without a cache, it is only slower.
        write_json(path, solution)
    return solution


def _fingerprint(tree: GameTree) -> str:
    fingerprint = sha256(_FORMAT.encode())
    for seat in tree.seats:
        for view, parent, *_ in seat.infosets:
            fingerprint.update(repr((parent, view.text, view.legal)).encode())
    payoffs = tree.payoffs.tocoo()
    for column in (*payoffs.coords, payoffs.data):
        fingerprint.update(column.tobytes())
    return fingerprint.hexdigest()[:16]


def _solution(game: Game, tree: GameTree) -> Solution:
    for seat in tree.seats:
        if len({infoset.observation.text for infoset in seat.infosets}) < len(seat.infosets):
            raise Unsolvable(game, "what a seat is shown must include all that it saw and did before")
    solution: Solution = []
    for seat, behaviour in zip(tree.seats, solve(tree), strict=True):
        by_text = {}
        for infoset in seat.infosets:
            chances = zip(infoset.observation.legal, behaviour[infoset.sequences].tolist(), strict=True)
            by_text[infoset.observation.text] = {action: chance for action, chance in chances if chance}
        solution.append(by_text)
    return solution


def solve(tree: GameTree, target: float = TARGET, iterations: int = MOST_ITERATIONS) -> list[np.ndarray]:
    """CFR+ (Tammelin, 2014): regrets floored at zero, alternating updates, and linear averaging.

    It gives a behaviour for each seat, exploitable by less than `target` unless the iterations run out first.
    """
    regrets = [np.zeros(seat.size) for seat in tree.seats]
    totals = [np.zeros(seat.size) for seat in tree.seats]
    current = [seat.normalised(np.zeros(seat.size)) for seat in tree.seats]

    def average() -> list[np.ndarray]:
        return [seat.normalised(total) for seat, total in zip(tree.seats, totals, strict=True)]

    for iteration in range(1, iterations + 1):
        for number, seat in enumerate(tree.seats):
            action_values = seat.values(tree.endings(number, current[1 - number]), current[number])
            infoset_values = seat.infoset_sums(action_values * current[number])
            regrets[number] = np.maximum(regrets[number] + action_values - infoset_values, 0)
            current[number] = seat.normalised(regrets[number])
            totals[number] += iteration * seat.reach(current[number])
        if iteration % _CHECK_EVERY == 0 and tree.exploitability(average()) < target:
            break
    return average()
