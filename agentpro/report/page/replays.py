"""Choose the hands that a page can replay, and pack them and their model calls within its size."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from agentpro.core.records import MARGIN, Decision, Hand
from agentpro.core.scene import Scene, Spot
from agentpro.core.text import clip
from agentpro.games.scenes import SceneMaker
from agentpro.learners.events import as_json
from agentpro.report import words
from agentpro.report.page.forecasts import Belief, beliefs_of
from agentpro.report.page.packing import LONGEST_TEXT, Pool, interleaved, packed, page_size
from agentpro.storage.store import Store

FIRST, WORST, FIRST_OF_LEARNING = 200, 50, 30

_MOST_MISFITS = 20


def _winners(hand: Hand) -> list[int]:
    if "winners" in hand.cards:
        return list(hand.cards["winners"])
    par = fmean(hand.payoffs) if MARGIN in hand.scores else 0
    return [seat for seat, payoff in enumerate(hand.payoffs) if payoff > par]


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
        worst = ([name for _, name in sorted(kind, reverse=True)] for kind in self._worst)
        return interleaved([self._first, *worst])


@dataclass
class Move:
    """A `Decision` in the page. `situation` and `lessons` are numbers in the pool.

    `told_as` is what the other seats were told of a move that they did not see.
    """

    seat: int
    action: str
    situation: int | None
    notes: dict[str, str] | None
    lessons: list[int] | None
    advised: str | None
    calls: tuple[str, ...] | None
    fallback: bool | None
    forced: bool | None
    cost: float | None
    beliefs: list[Belief] | None
    told_as: str | None


@dataclass
class Picture:
    """A `Scene` in the page. Its spots are numbers in the pool."""

    seats: list[int]
    middle: list[int]
    stage: str | None
    last_move: str | None


@dataclass
class Replay:
    """A `Hand` in the page. `scores` has those beside the payoff, by their titles."""

    id: str
    seat: int
    payoffs: tuple[float, ...]
    result: str
    loss: float
    winners: list[int]
    regret: float | None
    scores: dict[str, float]
    outcome: str
    revealed: str
    moves: list[Move]
    scenes: list[Picture] | None
    match_notes: str | None


@dataclass
class Call:
    """A model call in the page. Each message is its role and its text's number in the pool."""

    model: str
    purpose: str
    messages: list[tuple[str, int]]
    reasoning: str
    reply: str
    problem: str


class Replays:
    """A run's hands and model calls, as JSON, for as long as there is `room` for them in bytes."""

    def __init__(self, store: Store, draw: SceneMaker, room: int) -> None:
        self.room = room
        self.hands: list[dict[str, Any]] = []
        self.calls: dict[str, dict[str, Any]] = {}
        self.pool = Pool()
        self._store = store
        self._draw = draw
        self._paid_for = 0

    def add_hands(self, ids: Iterable[str]) -> None:
        misfits = 0
        for hand in filter(None, map(self._store.hand, ids)):
            if self._fits(replay := packed(self._replay(hand))):
                self.hands.append(replay)
            elif (misfits := misfits + 1) > _MOST_MISFITS:
                return

    def add_calls(self, keys: Iterable[str]) -> None:
        for key in dict.fromkeys(keys):
            if (stored := self._store.calls.get(key)) and self._fits([key, call := self._call(stored)]):
                self.calls[key] = call

    def calls_of_hands(self) -> list[str]:
        return [key for hand in self.hands for move in hand["moves"] for key in move.get("calls", ())]

    def _fits(self, record: Any) -> bool:
        """Take the room for a record and for what it added to the pool, or else take those out again."""
        size = page_size([record, self.pool.values[self._paid_for :]])
        if size > self.room:
            self.pool.keep_first(self._paid_for)
            return False
        self.room -= size
        self._paid_for = len(self.pool.values)
        return True

    def _replay(self, hand: Hand) -> Replay:
        scores = {
            words.score_title(name): score for name, score in hand.all_scores.items() if name != "payoff"
        }
        told = dict(hand.cards.get("hidden_moves", ()))
        moves = [self._move(decision, told.get(turn)) for turn, decision in enumerate(hand.decisions)]
        scenes = self._draw(hand)
        pictures = list(map(self._picture, scenes)) if scenes else None
        return Replay(
            hand.id,
            hand.seat,
            hand.payoffs,
            hand.result,
            -hand.winning_score,
            _winners(hand),
            hand.regret,
            scores,
            hand.outcome,
            hand.revealed,
            moves,
            pictures,
            hand.match_notes or None,
        )

    def _move(self, decision: Decision, told_as: str | None) -> Move:
        """What is empty becomes None, and so takes no room."""
        return Move(
            seat=decision.seat,
            action=decision.action,
            situation=self._text(decision.situation) if decision.situation else None,
            notes=decision.notes or None,
            lessons=list(map(self._text, decision.lessons)) or None,
            advised=decision.advised or None,
            calls=decision.calls or None,
            fallback=decision.fallback or None,
            forced=decision.forced or None,
            cost=decision.cost,
            beliefs=beliefs_of(decision),
            told_as=told_as,
        )

    def _picture(self, scene: Scene) -> Picture:
        seats, middle = list(map(self._spot, scene.seats)), list(map(self._spot, scene.middle))
        return Picture(seats, middle, scene.stage or None, scene.last_move or None)

    def _call(self, stored: dict[str, Any]) -> dict[str, Any]:
        """A call is shown exactly, however long it is."""
        messages = [(said["role"], self.pool.number(said["content"])) for said in stored["messages"]]
        texts = {name: stored[name] for name in ("model", "purpose", "reasoning", "reply", "problem")}
        return as_json(Call(messages=messages, **texts))

    def _text(self, text: str) -> int:
        return self.pool.number(clip(text, LONGEST_TEXT))

    def _spot(self, spot: Spot) -> int:
        return self.pool.number(spot, stored_as={name: part for name, part in spot._asdict().items() if part})
