"""Any RLCard env as a `Game`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from rlcard.games.base import Card

from agentpro.core.dice import Dice
from agentpro.core.encoding import Encoding
from agentpro.core.game import Ending, Game
from agentpro.core.observation import Strategy, check_legal
from agentpro.core.records import Decision, Features
from agentpro.core.scorer import Scorer, as_scorer
from agentpro.core.table import MOST_TURNS
from agentpro.core.triggers import normalised
from agentpro.games.cards import FROM_RLCARD, WORDS
from agentpro.games.engines import shallow
from agentpro.games.rlcard.encoding import env_encoding
from agentpro.games.sampling import sample_views

_RECENT_MOVES = 24
_WEIGHING_TRIES = 200
_SAMPLED_HANDS = 50
_NOT_NEWS = ("legal_actions", "actions", "current_player", "action_record")


def readable(value: Any) -> str:
    """A value from a raw observation, in words.

    >>> readable({"my_hand": ["HT", "SA"], "chips": np.array([1, 2]), "board": []})
    'my hand: ten of hearts, ace of spades; chips: 1, 2; board: none'
    """
    if isinstance(value, Card):
        value = value.get_index()
    if isinstance(value, Enum):
        return value.name.lower().replace("_", " ")
    if isinstance(value, str):
        return WORDS[FROM_RLCARD[value]] if value in FROM_RLCARD else value or "none"
    if isinstance(value, Mapping):
        return "; ".join(f"{str(key).replace('_', ' ')}: {readable(item)}" for key, item in value.items())
    if isinstance(value, np.ndarray):
        return readable(value.tolist())
    if isinstance(value, set | frozenset):
        return readable(sorted(readable(item) for item in value))
    if isinstance(value, list | tuple):
        parts = (f"({readable(v)})" if isinstance(v, list | tuple) else readable(v) for v in value)
        return ", ".join(parts) or "none"
    if value is None:
        return "none"
    # An object's default text holds its address, which would make every prompt a new one.
    plain = all(getattr(type(value), name) is getattr(object, name) for name in ("__str__", "__repr__"))
    return f"({readable(vars(value))})" if plain else str(value)


class Reader:
    """Puts an env's states and actions into words. Games with odd ones have a subclass."""

    unit = "points"
    rules = ""
    family = ""
    words: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    example_bank: Path | None = None
    caveats: tuple[str, ...] = ()

    def bots(self, game: Game) -> Mapping[str, Any]:
        return {}

    def encoding(self, env: Any) -> Encoding | None:
        """A better encoding for networks than the env's own vector, if there is one."""
        return None

    def rules_of(self, env: Any) -> str:
        return self.rules

    def label(self, action: Any) -> str:
        return readable(action)

    def facts(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        raw = state["raw_obs" if "raw_obs" in state else "obs"]
        return (
            {k: v for k, v in raw.items() if k not in _NOT_NEWS}
            if isinstance(raw, Mapping)
            else {"state": raw}
        )

    def features(self, env: Any, state: dict[str, Any]) -> Mapping[str, Any]:
        return env.features(state) if hasattr(env, "features") else {}

    def moves(self, env: Any) -> list[tuple[int, Any]]:
        """The public actions so far."""
        return env.action_recorder

    def history(self, env: Any, seat: int | None) -> str:
        moves = self.moves(env)
        said = [
            f"{'you' if who == seat else f'P{who}'}: {self.label(what)}"
            for who, what in moves[-_RECENT_MOVES:]
        ]
        title = "Latest moves" if len(moves) > _RECENT_MOVES else "Moves so far"
        return f"{title}: {'; '.join(said) or 'none'}."

    def shown(self, env: Any, seat: int | None) -> str:
        """What the end of the hand showed to `seat`; for None, every card."""
        return env.describe_end(seat) if hasattr(env, "describe_end") else ""

    def outcome(self, env: Any, seat: int | None) -> str:
        return f"{self.history(env, seat)}\n{self.shown(env, seat)}".strip()

    def view(self, env: Any, state: dict[str, Any]) -> "EnvView":
        """The acting seat's view. RLCard's states for other seats can leak the actor's cards."""
        seat = int(env.get_player_id())
        ids: dict[str, int] = {}
        raw = {}
        for number in sorted(map(int, state["legal_actions"])):
            action = env._decode_action(number)
            label = " ".join(self.label(action).split())
            label = f"{label} {number}" if label in ids else label
            ids[label], raw[label] = number, action
        lines = [f"You are P{seat} of {env.num_players} players.", self.history(env, seat)]
        for name, value in self.facts(env, state).items():
            lines.append(f"{str(name).replace('_', ' ').capitalize()}: {readable(value)}.")
        features = normalised(self.features(env, state))
        if isinstance(state.get("action_record"), list):  # RLCard's is live, and would show the future.
            state = {**state, "action_record": state["action_record"][:]}
        return EnvView(seat, tuple(ids), "\n".join(lines), features, ids, raw, state)


@dataclass(slots=True)
class EnvView:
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


class EnvState:
    """A hand of an RLCard env. Without `redeals` it keeps no copy of its opening, and so starts faster."""

    def __init__(self, env: Any, reader: Reader, *, redeals: bool = True) -> None:
        self.env, self._reader = env, reader
        self._state = env.reset()[0]
        self._view: EnvView | None = None
        self._turns: tuple[tuple[EnvView, str], ...] = ()
        self.can_redeal = redeals and hasattr(env, "redeal")
        self._opening: Any = self.copy() if self.can_redeal else None

    @property
    def actor(self) -> int | None:
        return None if self.env.is_over() else int(self.env.get_player_id())

    def observe(self) -> EnvView:
        self._view = self._view or self._reader.view(self.env, self._state)
        return self._view

    def apply(self, action: str) -> None:
        check_legal(action, () if self.actor is None else self.observe().legal)
        self.replay(self.observe(), action)

    def replay(self, view: EnvView, action: str) -> None:
        """`apply`, without the cost of observing, when this turn's `view` is already known."""
        self._turns += ((view, action),)
        self._state, self._view = self.env.step(view.action_ids[action])[0], None

    def payoffs(self) -> tuple[float, ...]:
        return tuple(float(payoff) for payoff in self.env.get_payoffs())

    def outcome(self, seat: int | None) -> str:
        ending = self._reader.outcome(self.env, seat)
        if seat is not None:
            return ending
        first = {view.seat: view.text for view, _ in reversed(self._turns)}
        return "\n".join([ending, *(f"P{who} first saw:\n{text}" for who, text in sorted(first.items()))])

    def cards(self) -> dict[str, Any]:
        return {}

    def copy(self) -> Self:
        return shallow(self, env=deepcopy(self.env))

    def redeals(self, random: Random, strategies: Sequence[Strategy | None]) -> Iterator[Self]:
        seat = self.observe().seat
        while True:
            tries = (self._replayed(seat, random, strategies) for _ in range(_WEIGHING_TRIES))
            # Where a matching history is too rare to hit upon, all unseen cards count as equally likely.
            yield next(filter(None, tries), None) or self._redealt(seat, random)

    def _redealt(self, seat: int, random: Random) -> Self:
        twin = self.copy()
        twin.env.seed(random.getrandbits(32))
        twin.env.redeal(seat, random)
        twin._state, twin._view = twin.env.get_state(twin.env.get_player_id()), None
        return twin

    def _replayed(self, seat: int, random: Random, strategies: Sequence[Strategy | None]) -> Self | None:
        """Deal again from the start, and keep the deal as often as it would have led here."""
        twin = self._opening._redealt(seat, random)
        for before, action in self._turns:
            if twin.actor != before.seat or action not in (view := twin.observe()).legal:
                return None
            if view.seat == seat:
                if view.text != before.text:
                    return None
            elif strategy := strategies[view.seat]:
                # Scaling by the likeliest action saves tries, and is exact for the bots there are: each
                # is either certain of its move or blind to its cards.
                chances = strategy(view)
                if random.random() * max(chances.values()) >= chances.get(action, 0):
                    return None
            twin.apply(action)
        twin._opening = self._opening
        return twin if twin.actor == seat and twin.observe().text == self.observe().text else None


class EnvGame(Game):
    """The game that `sample` plays. `make` builds a fresh env like it from a seed."""

    def __init__(self, name: str, sample: Any, make: Callable[[int], Any], reader: Reader) -> None:
        self._make, self._reader = make, reader
        self.name, self.family = name, reader.family or name
        self.seats = int(sample.num_players)
        self.rules: str = getattr(sample, "rules", None) or reader.rules_of(sample)
        self.unit: str = getattr(sample, "unit", reader.unit)
        self.words = reader.words
        self.example_bank = reader.example_bank

    def deal(self, seed: int) -> EnvState:
        return EnvState(self._make(seed), self._reader)

    def action_names(self) -> Sequence[str] | None:
        """Known only if random play meets every action id, each under a single name."""
        named: set[tuple[int, str]] = set()
        for seed in range(_SAMPLED_HANDS):
            state, random = self.deal(seed), Random(seed)
            for _ in range(MOST_TURNS):
                if state.actor is None:
                    break
                view = state.observe()
                named |= {(number, name) for name, number in view.action_ids.items()}
                state.apply(random.choice(view.legal))
        every_id_once = sorted(number for number, _ in named) == list(range(state.env.num_actions))
        return [name for _, name in sorted(named)] if every_id_once else None

    def bots(self) -> Mapping[str, Any]:
        return {**self._reader.bots(self), **self._from_env("bots", {})}

    def encoding(self) -> Encoding | None:
        return self._encoding

    @cached_property
    def _encoding(self) -> Encoding | None:
        state = self.deal(0)
        if own := self._reader.encoding(state.env):
            return own
        try:
            longest = max(len(view.vector) for view in sample_views(self))
        except (KeyError, TypeError, ValueError):  # Its states have no `obs` of numbers.
            return None
        return env_encoding(self.seats, longest, int(state.env.num_actions))

    def deal_with(self, dice: Dice) -> EnvState:
        env = self._listing_env
        dice.cards_dealt = vars(type(env)).get("cards_dealt")  # Not inherited: a subclass may deal more.
        env.np_random = env.game.np_random = dice
        return EnvState(env, self._reader, redeals=False)

    @cached_property
    def _listing_env(self) -> Any:
        """One env for all listed deals, since making an env costs more than playing a hand."""
        return self._make(0)

    def scorers(self) -> Sequence[Scorer]:
        return [as_scorer(scorer) for scorer in self._from_env("scorers", ())]

    def caveats(self) -> Sequence[str]:
        return self._reader.caveats

    def observe_env(self, env: Any, state: dict[str, Any]) -> EnvView:
        return self._reader.view(env, state)

    def read_ending(self, env: Any, decisions: Sequence[Decision]) -> Ending:
        outcomes = {seat: self._reader.outcome(env, seat) for seat in (None, *range(self.seats))}
        return Ending({}, outcomes.__getitem__)

    def _from_env(self, name: str, default: Any) -> Any:
        """What the env gives under that name, as an attribute or by a method."""
        given = getattr(self._make(0), name, default)
        return given() if callable(given) else given
