"""Choose the hands that a page can replay, and pack them within its size."""

import heapq
import json
from dataclasses import asdict
from itertools import chain, zip_longest
from typing import Any

from agentpro.core.game import Game
from agentpro.core.records import Hand
from agentpro.core.text import clip
from agentpro.storage.store import Store

FIRST, WORST = 200, 50
_LONGEST_TEXT = 20_000


class Shortlist:
    """The first hands of a phase, and its worst by loss, by regret and by fallbacks."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._worst: list[list[tuple[float, str]]] = [[], [], []]

    def add(self, hand: Hand) -> None:
        if len(self._first) < FIRST:
            self._first.append(hand.id)
        fallbacks = sum(decision.fallback for decision in hand.decisions)
        for worst, badness in zip(self._worst, (-hand.payoff, hand.regret or 0, fallbacks), strict=True):
            if badness > 0:
                (heapq.heappush if len(worst) < WORST else heapq.heappushpop)(worst, (badness, hand.id))

    def ids(self) -> list[str]:
        worst = ([name for _, name in sorted(kind, reverse=True)] for kind in self._worst)
        return interleaved([self._first, *worst])


def interleaved(lists: list[list[str]]) -> list[str]:
    """Items from each list in turn, so that all are served alike when room runs out."""
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists)))))


class Replays:
    """Hands and model calls as the page reads them. A message that repeats is kept once, in `texts`."""

    def __init__(self, store: Store, game: Game, room: int) -> None:
        self.hands: list[dict[str, Any]] = []
        self.calls: dict[str, dict[str, Any]] = {}
        self.texts: dict[str, int] = {}
        self._store, self._game, self._room = store, game, room

    def add_hand(self, hand_id: str) -> None:
        if self._room <= 0 or not (hand := self._store.hand(hand_id)):
            return
        record = asdict(hand)
        record["decisions"] = [
            {name: value for name, value in decision.items() if value or name in ("seat", "cost")}
            for decision in record["decisions"]
        ]
        if frames := self._game.frames(hand):
            record["frames"] = frames
        if self._fits(record := clipped(record)):
            self.hands.append(record)

    def add_call(self, key: str) -> None:
        if self._room <= 0 or key in self.calls or not (call := self._store.calls.get(key)):
            return
        new = [said["content"] for said in call["messages"] if said["content"] not in self.texts]
        if self._fits([new, call["reply"], call["reasoning"], call["model"], "-" * 200]):
            messages = [
                (said["role"], self.texts.setdefault(said["content"], len(self.texts)))
                for said in call["messages"]
            ]
            self.calls[key] = {
                name: call[name] for name in ("model", "purpose", "reasoning", "reply", "problem")
            }
            self.calls[key]["messages"] = messages

    def allow(self, more: int) -> None:
        self._room += more

    def _fits(self, value: Any) -> bool:
        size = page_size(value)
        if fits := size <= self._room:
            self._room -= size
        return fits


def page_size(value: Any) -> int:
    """Bytes in the page, where each character that HTML could misread takes six."""
    text = json.dumps(value)
    return len(text) + 5 * sum(map(text.count, "<>&'"))


def clipped(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: clipped(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [clipped(part) for part in value]
    return clip(value, _LONGEST_TEXT) if isinstance(value, str) else value
