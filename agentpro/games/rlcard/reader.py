"""A seat's observation of an RLCard env, as text and features."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import islice
from numbers import Number
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from rlcard.games.base import Card

from agentpro.core.errors import GameError
from agentpro.core.game import Game, Scene
from agentpro.core.records import Encoding, Features, normalised
from agentpro.games.cards import FROM_RLCARD, WORDS
from agentpro.games.rlcard.moves import EnvMove, Marker, MarkingStep, has_hook, has_public_moves, latest_moves

_RECENT_MOVES = 24
_NOT_NEWS = ("legal_actions", "actions", "current_player", "action_record")
_RLCARD_KEYS = ("obs", "raw_obs", "raw_legal_actions")

_LONGEST_READABLE_ROW = 16  # More numbers than this in one fact are a network's input, not a description.


@dataclass(slots=True)
class EnvView:
    """An observation of an env, with the ids, raw actions and state that RLCard's agents need."""

    seat: int
    legal: tuple[str, ...]
    text: str
    features: Features
    action_ids: dict[str, int]
    raw_actions: dict[str, Any]
    rlcard_state: dict[str, Any]

    @property
    def vector(self) -> np.ndarray:
        return np.array(self.rlcard_state["obs"], np.float32).ravel()


def ending_data(env: Any) -> dict[str, Any]:
    """What scorers need of a finished hand: its winners, if the env names them."""
    if not has_hook(env, "winners"):
        return {}
    given = env.winners()
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise GameError(f"`winners` must return a list of seats, not {given!r}")
    seats = list(given)
    if any(isinstance(seat, bool | np.bool_) or seat not in range(env.num_players) for seat in seats):
        raise GameError(f"`winners` must return a list of seats, not {seats!r}")
    return {"winners": sorted(map(int, seats))}


class Reader:
    """Puts an env's states and actions into words. Each of RLCard's own games has a subclass.

    Attributes:
        sign_tells_winner: Whether a payoff above zero is a win. None if that must be found by playing.
    """

    unit = "points"
    rules = ""
    family = ""
    words: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    meanings: Mapping[str, str] = MappingProxyType({})
    example_bank: Path | None = None
    caveats: tuple[str, ...] = ()
    sign_tells_winner: bool | None = None
    marker: Marker | None = None

    def bots(self, game: Game) -> Mapping[str, Any]:
        return {}

    def encoding(self, env: Any) -> Encoding | None:
        """A better encoding for networks than the env's own vector, if there is one."""
        return None

    def rules_of(self, env: Any) -> str:
        return self.rules

    def payoffs(self, env: Any) -> Any:
        return env.get_payoffs(False) if _asks_if_training(type(env).get_payoffs) else env.get_payoffs()

    def label(self, action: Any) -> str:
        return readable(action)

    def action_name(self, env: Any, action: Any) -> str:
        name = env.name_action(action) if has_hook(env, "name_action") else self.label(action)
        return " ".join(str(name).split())

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        """The entries of `raw_obs`; or else those at the top of the state; or else its bare observation."""
        raw = state.get("raw_obs", state.get("obs"))
        named = raw if isinstance(raw, Mapping) else {}
        at_top = {name: value for name, value in state.items() if name not in _RLCARD_KEYS}
        facts = _news(named) or _news(at_top)
        if isinstance(raw, Mapping) or (facts and (raw is None or isinstance(raw, np.ndarray) or raw == [])):
            return facts
        return {"state": raw} | facts

    def features(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        return env.features(state) if has_hook(env, "features") else {}

    def certain_payoffs(self, env: Any, features: Features) -> Mapping[str, float]:
        return env.certain_payoffs(features) if has_hook(env, "certain_payoffs") else {}

    def watch(self, env: Any) -> None:
        """From now on, mark this env's moves with all that the history needs, whoever steps it."""
        if self.marker or has_hook(env, "private_move"):
            env.step = MarkingStep(env, self.marker)

    def moves(self, env: Any) -> Iterator[EnvMove]:
        """The moves that the history tells of, newest first."""
        return latest_moves(env)

    def history(self, env: Any, seat: int | None) -> str:
        """The moves as `seat` saw them; for None, with the private ones shown."""
        known = (move for move in self.moves(env) if move.is_known_to(seat))
        moves = list(islice(known, _RECENT_MOVES + 1))
        title = "Latest moves" if len(moves) > _RECENT_MOVES else "Moves so far"
        if seat is not None and env.num_players > 1 and not has_public_moves(env):
            title += " that you know of"
        return f"{title}: {self.told(env, reversed(moves[:_RECENT_MOVES]), seat) or 'none'}."

    def told(self, env: Any, moves: Iterable[EnvMove], seat: int | None) -> str:
        """Those moves in a line, in the words that `seat` is told them."""
        told = []
        for move in moves:
            who = "you" if move.seat == seat else f"P{move.seat}"
            shown = move.is_shown_to(seat)
            what = self.action_name(env, move.action) + move.sequel if shown else move.private
            told.append(f"{who}: {what}")
        return "; ".join(told)

    def shown(self, env: Any, seat: int | None) -> str:
        """What the end of the hand showed to `seat`; for None, every card."""
        return env.describe_end(seat) if has_hook(env, "describe_end") else ""

    def outcome(self, env: Any, seat: int | None) -> str:
        return f"{self.history(env, seat)}\n{self.shown(env, seat)}".strip()

    def scene(self, env: Any, earlier: Sequence[Scene]) -> Scene:
        """The table as it stands, given the scenes so far. Only RLCard's own games are drawn."""
        raise NotImplementedError

    def situation(self, env: Any, state: dict[str, Any]) -> list[str]:
        if has_hook(env, "describe_state"):
            return [str(env.describe_state(state)).strip()]
        facts = self.facts(env, state).items()
        return [f"{str(name).replace('_', ' ').capitalize()}: {readable(value)}." for name, value in facts]

    def view(self, env: Any, state: dict[str, Any]) -> EnvView:
        """The acting seat's view. RLCard's states for other seats can leak the actor's cards."""
        seat = int(env.get_player_id())
        ids: dict[str, int] = {}
        raw = {}
        for number in sorted(map(int, state["legal_actions"])):
            action = env._decode_action(number)
            name = self.action_name(env, action)
            name = f"{name} {number}" if name in ids else name
            ids[name], raw[name] = number, action
        if not ids:
            raise GameError(f"P{seat} has no legal action, though the hand is not over")
        lines = [f"You are P{seat} of {env.num_players} players.", self.history(env, seat)]
        lines += self.situation(env, state)
        features = normalised(self.features(env, state))
        if isinstance(state.get("action_record"), list):  # RLCard's is live, and would show the future.
            state = {**state, "action_record": state["action_record"][:]}
        return EnvView(seat, tuple(ids), "\n".join(lines), features, ids, raw, state)


def _news(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if name not in _NOT_NEWS}


@cache
def _asks_if_training(get_payoffs: Any) -> bool:
    """Whether the method is `get_payoffs(is_training)`, as in some forks of RLCard."""
    for first in list(inspect.signature(get_payoffs).parameters.values())[1:2]:
        is_required = first.default is first.empty and first.kind is first.POSITIONAL_OR_KEYWORD
        return first.name == "is_training" or is_required
    return False


def readable(value: Any) -> str:
    """A value from a raw observation, in words.

    >>> readable({"my_hand": ["HT", "SA"], "chips": np.array([1, 2]), "board": []})
    'my hand: ten of hearts, ace of spades; chips: 1, 2; board: none'
    >>> readable([{"a": 1, "b": {"c": 2, "d": 3}}, {"a": 4}])
    '(a: 1; b: (c: 2; d: 3)), (a: 4)'
    """
    if isinstance(value, Card):
        value = value.get_index()
    if isinstance(value, Enum):
        return value.name.lower().replace("_", " ")
    if isinstance(value, str):
        return WORDS[FROM_RLCARD[value]] if value in FROM_RLCARD else value or "none"
    if isinstance(value, Mapping):
        entries = (f"{str(key).replace('_', ' ')}: {_part(item, Mapping)}" for key, item in value.items())
        return "; ".join(entries) or "none"
    if isinstance(value, np.ndarray):
        return readable(value.tolist())
    if isinstance(value, set | frozenset):
        return readable(sorted(readable(item) for item in value))
    if isinstance(value, list | tuple):
        return ", ".join(_part(item, (list, tuple, Mapping, set, np.ndarray)) for item in value) or "none"
    if value is None:
        return "none"
    if any(getattr(type(value), name) is not getattr(object, name) for name in ("__str__", "__repr__")):
        return str(value)
    # An object's default text holds its address, which would make every prompt a new one.
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return f"({readable(getattr(value, '__dict__', slots))})"


def _part(value: Any, bracketed: Any) -> str:
    """One item of a collection, in brackets if it is of a kind that would run into its neighbours."""
    return f"({readable(value)})" if isinstance(value, bracketed) else readable(value)


def leaves(value: Any) -> Iterator[Any]:
    """The single values in a value, however deep they lie.

    >>> list(leaves({"hand": ["S4", "H9"], "chips": np.array([[1], [2]])}))
    ['S4', 'H9', 1, 2]
    """
    if isinstance(value, np.ndarray):
        yield from value.ravel().tolist()
    elif isinstance(value, Mapping | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value


def is_vector(value: Any) -> bool:
    """Whether a value is a long row of numbers, from which a reader can tell nothing."""
    found = list(leaves(value))
    return len(found) > _LONGEST_READABLE_ROW and all(isinstance(leaf, Number) for leaf in found)
