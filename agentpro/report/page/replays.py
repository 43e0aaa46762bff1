"""Choose the hands that a page can replay, and pack them and their model calls within its size."""

import heapq
from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from agentpro.core.game import Scene
from agentpro.core.records import MARGIN, Decision, Hand
from agentpro.core.text import clip
from agentpro.forecasts.view import beliefs_of
from agentpro.games.scenes import scenes_of
from agentpro.report import words
from agentpro.report.page.packing import LONGEST_TEXT, Json, Pool, interleaved, packed, page_size
from agentpro.report.page.records import Records

FIRST, WORST, FIRST_OF_LEARNING = 200, 50, 30

_MOST_MISFITS = 20
_OF_A_HAND = ("id", "seat", "payoffs", "result", "regret", "outcome", "revealed")
_OF_A_MOVE = ("action", "notes", "advised", "calls", "fallback", "forced")
_OF_A_CALL = ("model", "purpose", "reasoning", "reply", "problem")


def _winners(hand: Hand) -> list[int]:
    if "winners" in hand.cards:
        return list(hand.cards["winners"])
    par = fmean(hand.payoffs) if MARGIN in hand.scores else 0
    return [seat for seat, payoff in enumerate(hand.payoffs) if payoff > par]


def _filled(parts: Json) -> Json:
    return {name: part for name, part in parts.items() if part}


class Shortlist:
    """The first hands of a test, and its worst by loss, by regret, and by either side's fallbacks."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._worst: list[list[tuple[float, str]]] = [[], [], [], []]

    def add_hand(self, hand: Hand) -> None:
        if len(self._first) < FIRST:
            self._first.append(hand.id)
        fallbacks = [decision.seat for decision in hand.decisions if decision.fallback]
        own = fallbacks.count(hand.seat)
        faults = -hand.winning_score, hand.regret or 0, own, len(fallbacks) - own
        for worst, fault in zip(self._worst, faults, strict=True):
            if fault > 0:
                push = heapq.heappush if len(worst) < WORST else heapq.heappushpop
                push(worst, (fault, hand.id))

    def ids(self) -> list[str]:
        """The hands, with those that are most wanted first."""
        worst = ([name for _, name in sorted(kind, reverse=True)] for kind in self._worst)
        return interleaved([self._first, *worst])


class Replays:
    """A run's hands and model calls as JSON, in the order of their ids, as far as they are given room."""

    def __init__(self, records: Records, hands: Iterable[str], calls: Iterable[str]) -> None:
        settings, self._records = records.run.settings, records
        self._draw = partial(scenes_of, name=settings["game"], own_code=bool(settings.get("game_code")))
        self._pool = Pool()
        self.waiting = {"hands": deque(hands), "calls": deque(calls)}
        self._kept: dict[str, Json] = {"hands": {}, "calls": {}}
        self._sizes = {"hands": 0, "calls": 0}

    def as_data(self) -> Json:
        """What has been kept, as the page reads it."""
        hands = list(self._kept["hands"].values())
        return {"hands": hands, "calls": self._kept["calls"], "pool": self._pool.values}

    def fill(self, room: int) -> int:
        """Add hands and calls, with about as many bytes for each kind. Returns the room that is left."""
        misfits: dict[str, list[str]] = {"hands": [], "calls": []}
        with self._records.opened():
            while kinds := [of for of in misfits if self.waiting[of] and len(misfits[of]) < _MOST_MISFITS]:
                kind = min(kinds, key=self._sizes.__getitem__)
                key = self.waiting[kind].popleft()
                if (size := self._add(kind, key, room)) > room:
                    misfits[kind].append(key)
                else:
                    room -= size
        for kind, keys in misfits.items():
            self.waiting[kind].extendleft(reversed(keys))
        return room

    def _add(self, kind: str, key: str, room: int) -> int:
        """Keep a hand or a call if it fits. Returns its size, with all that it adds to the pool."""
        pooled = len(self._pool.values)
        read = self._replay if kind == "hands" else self._call
        if key in self._kept[kind] or not (record := read(key)):
            return 0
        if (size := page_size([key, record, self._pool.values[pooled:]])) > room:
            self._pool.keep_first(pooled)
            return size
        self._kept[kind][key] = record
        self._sizes[kind] += size
        self.waiting["calls"] += [call for move in record.get("moves", ()) for call in move.get("calls", ())]
        return size

    def _replay(self, hand_id: str) -> Any:
        """A `Hand` in the page. `scores` has those beside the payoff, by their titles."""
        if not (hand := self._records.hand(hand_id)):
            return None
        told, scores = dict(hand.cards.get("hidden_moves", ())), hand.all_scores.items()
        replay = {name: getattr(hand, name) for name in _OF_A_HAND} | {
            "loss": -hand.winning_score,
            "winners": _winners(hand),
            "scores": {words.score_title(name): score for name, score in scores if name != "payoff"},
            "moves": [self._move(decision, told.get(turn)) for turn, decision in enumerate(hand.decisions)],
            "scenes": list(map(self._scene, self._draw(hand) or ())) or None,
            "match_notes": hand.match_notes or None,
        }
        return packed(replay)

    def _move(self, decision: Decision, told_as: str | None) -> Json:
        """A `Decision` in the page, less what is empty. `told_as` is what the others were told instead."""
        parts = {name: getattr(decision, name) for name in _OF_A_MOVE} | {"told_as": told_as}
        lessons = [self._pool.number(clip(lesson, LONGEST_TEXT)) for lesson in decision.lessons]
        parts |= {"lessons": lessons, "beliefs": beliefs_of(decision)}
        situation = self._pool.number(clip(decision.situation, LONGEST_TEXT)) if decision.situation else None
        numbers = {"seat": decision.seat, "situation": situation, "cost": decision.cost}
        return _filled(parts) | {name: number for name, number in numbers.items() if number is not None}

    def _scene(self, scene: Scene) -> Json:
        """A `Scene` in the page. Its spots are numbers in the pool."""
        seats, middle = (
            [self._pool.number(spot, _filled(spot._asdict())) for spot in row]
            for row in (scene.seats, scene.middle)
        )
        return _filled(scene._asdict()) | {"seats": seats, "middle": middle}

    def _call(self, key: str) -> Json | None:
        """A call is shown exactly, however long it is. Each message is a role and a number in the pool."""
        if not (call := self._records.call(key)):
            return None
        messages = [(said["role"], self._pool.number(said["content"])) for said in call["messages"]]
        return {"messages": messages} | {name: call[name] for name in _OF_A_CALL}


def share_room(runs: Sequence[Replays], room: int) -> None:
    """Give each run an equal share of so many bytes, and then what is left to those that want more."""
    for _ in range(2):
        wanting = [run for run in runs if any(run.waiting.values())]
        for place, run in enumerate(wanting):
            share = room // (len(wanting) - place)
            room -= share - run.fill(share)
