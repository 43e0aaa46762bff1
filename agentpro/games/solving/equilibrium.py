"""The `equilibrium` opponent: a small game's solution, found on first use and kept in a cache."""

import os
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from agentpro.core.agent import Bot
from agentpro.core.errors import AgentProError, GameError
from agentpro.core.files import MEGABYTE, read_json, typed_path, write_json
from agentpro.core.game import Game
from agentpro.core.observation import Observation
from agentpro.games.solving.cfr_plus import solve
from agentpro.games.solving.tree import GameTree
from agentpro.games.solving.walk import Unsolvable, game_tree

_FORMAT = "1"  # A new value sets aside every cached solution.

Solution = list[dict[str, dict[str, float]]]
"""By seat and by the text of a situation, the chance of each action."""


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


def cache_folder() -> Path:
    if chosen := os.environ.get("AGENTPRO_CACHE"):
        return typed_path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agentpro"


def _cached_solution(game: Game) -> Solution:
    """A solution is filed under a digest of the whole tree, so a changed game never gets an old one."""
    tree = game_tree(game)
    path = cache_folder() / f"equilibrium-{_fingerprint(tree)}.json"
    with suppress(AgentProError):
        return read_json(path, "cached solution", Solution, 500 * MEGABYTE)
    solution = _solution(game, tree)
    with suppress(AgentProError):  # Without a cache, it is only slower.
        write_json(path, solution)
    return solution


def _fingerprint(tree: GameTree) -> str:
    fingerprint = sha256(_FORMAT.encode())
    for seat in tree.seats:
        for view, parent, *_ in seat.situations:
            fingerprint.update(repr((parent, view.text, view.legal)).encode())
    payoffs = tree.payoffs.tocoo()
    for column in (*payoffs.coords, payoffs.data):
        fingerprint.update(column.tobytes())
    return fingerprint.hexdigest()[:16]


def _solution(game: Game, tree: GameTree) -> Solution:
    for seat in tree.seats:
        if len({situation.observation.text for situation in seat.situations}) < len(seat.situations):
            raise Unsolvable(game, "what a seat is shown must include all that it saw and did before")
    solution: Solution = []
    for seat, behaviour in zip(tree.seats, solve(tree), strict=True):
        by_text = {}
        for situation in seat.situations:
            chances = zip(situation.observation.legal, behaviour[situation.sequences].tolist(), strict=True)
            by_text[situation.observation.text] = {action: chance for action, chance in chances if chance}
        solution.append(by_text)
    return solution
