"""Exploitable poker bots, each with one leak, and an opponent-modelling bot that finds leaks by counting."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Self

from agentpro.core.agent import Bot
from agentpro.core.records import Observation
from agentpro.matches.table import MatchMemory

Strength = Callable[[Observation], float]
"""The share of all hands that the seat's own is ahead of, from 0 to 1."""

FOLDS, CALLS, BLUFFS = "folds-too-much", "calls-too-much", "bluffs-too-much"
LEAK = 0.8  # The share of its turns at which a leak shows.

_FEWEST_MOVES = 4


def match_bots(sound: Callable[[], Bot], strength: Strength) -> dict[str, Callable[[], Bot]]:
    """The makers of these bots, by name, for a game in which `sound` makes a bot with no plain leak."""
    return {
        **{leak: partial(LeakyBot, leak, sound) for leak in (FOLDS, CALLS, BLUFFS)},
        SwitchingBot.name: partial(SwitchingBot, sound),
        CountingBot.name: partial(CountingBot, sound, strength),
    }


class LeakyBot(Bot):
    """Plays soundly, except that it mostly folds to a bet, only calls, or raises, whatever it holds."""

    def __init__(self, leak: str, sound: Callable[[], Bot]) -> None:
        self.name = self._leak = leak
        self._sound = sound()

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        sound, habit = self._sound.strategy(observation), self._habit(observation.legal)
        if habit is None:
            return sound
        chances: dict[str, float] = defaultdict(float, {habit: LEAK})
        for action, chance in sound.items():
            chances[action] += (1 - LEAK) * chance
        return dict(chances)

    def _habit(self, legal: Sequence[str]) -> str | None:
        if self._leak == FOLDS:
            return None if "check" in legal else "fold"
        if self._leak == BLUFFS:
            return "raise" if "raise" in legal else None
        return _passive(legal)


class SwitchingBot(LeakyBot):
    """Folds too much in the first half of a match, and bluffs too much in the second."""

    name = "switches"
    needs_a_match = True

    def __init__(self, sound: Callable[[], Bot]) -> None:
        self._leak, self._sound = FOLDS, sound()

    def with_memory(self, memory: MatchMemory) -> Self:
        twin = copy(self)
        twin._leak = FOLDS if 2 * len(memory.hands) < memory.length else BLUFFS
        return twin


class CountingBot(Bot):
    """Plays soundly until the counts of its opponents' moves show a leak, and then plays against that."""

    name = "counter"

    def __init__(self, sound: Callable[[], Bot], strength: Strength) -> None:
        self._sound, self._strength = sound(), strength
        self._leak: str | None = None

    def with_memory(self, memory: MatchMemory) -> Self:
        twin = copy(self)
        twin._leak = _leak_shown_by(memory)
        return twin

    def strategy(self, observation: Observation) -> Mapping[str, float]:
        if self._leak is None:
            return self._sound.strategy(observation)
        legal, strength = observation.legal, self._strength(observation)
        # Against a folder it raises with anything. Against the others it raises only for value.
        if "raise" in legal and (self._leak == FOLDS or strength > 0.55):
            return {"raise": 1.0}
        # A bluffer's bets mean little, and the others' mean a lot.
        if "check" not in legal and strength < (0.15 if self._leak == BLUFFS else 0.3):
            return {"fold": 1.0}
        return {_passive(legal): 1.0}


def _leak_shown_by(memory: MatchMemory) -> str | None:
    moves = sum((counts.moves for counts in memory.opponents.values()), Counter[str]())
    after_a_bet = sum((counts.after_a_bet for counts in memory.opponents.values()), Counter[str]())
    if moves.total() < _FEWEST_MOVES:
        return None
    if moves["raise"] > 0.55 * moves.total():
        return BLUFFS
    if moves["fold"] > 0.45 * moves.total():
        return FOLDS
    if after_a_bet["call"] > 0.75 * after_a_bet.total() and moves["raise"] < 0.2 * moves.total():
        return CALLS
    return None


def _passive(legal: Sequence[str]) -> str:
    return "check" if "check" in legal else "call"
