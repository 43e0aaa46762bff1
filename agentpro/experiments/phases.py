"""The phases of a run, such as its test: each one's role, and playing, storing and resuming its hands."""

import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from itertools import islice
from typing import Literal

from agentpro.core.fingerprints import declares_fingerprint, fingerprint
from agentpro.core.records import Hand
from agentpro.core.scorer import add_scores
from agentpro.core.table import FittedScoring, Table, known_strategies
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import Totals
from agentpro.experiments.session import Session
from agentpro.storage.store import Store

TestRole = Literal["result", "untaught", "control", "ceiling", "checkpoint"]
LearningRole = Literal["training", "dev", "verify", "simulated"]
Role = TestRole | LearningRole

_BY_NAME: dict[str, Role] = {
    r"play|(transfer-(\d+-)?)?after": "result",
    r"(transfer-(\d+-)?)?before": "untaught",
    r"playbook|no-memory|control-.*": "control",
    r"ceiling": "ceiling",
    r"checkpoint-.*": "checkpoint",
    r"dev(-.*)?": "dev",
    r"verify(-.*)?": "verify",
    r"simulated(-.*)?": "simulated",
}


def role_named(phase: str) -> Role:
    """The role for which a phase's name is kept. Any other name is one of training."""
    return next((role for pattern, role in _BY_NAME.items() if re.fullmatch(pattern, phase)), "training")


def keep_role(store: Store, phase: str, role: Role) -> None:
    store.put(f"role of {phase}", role)


def roles_of(store: Store) -> dict[str, Role]:
    """The role of each phase that holds hands. Early releases stored none, and their names give it."""
    return {phase: store.get(f"role of {phase}") or role_named(phase) for phase in store.phases()}


async def play_phase(session: Session, table: Table, phase: str) -> Totals:
    """Play those of the job's hands that cannot be reused. Only an unbroken series of whole deals counts.

    Were hands counted as they finish, a spent budget would leave a sample of short ones.
    """
    numbers, stopping = table.games(session.job.hands), session.job.stopping
    keep_role(session.store, phase, role_named(phase))
    stored = StoredHands(session, table, phase)
    done = stored.reusable(len(numbers))
    reused = _in_deals(islice(session.store.hands(phase), done), table)
    totals, scoring = Totals(table.game.stake, session.job.lower_is_better), FittedScoring(table)
    with session.progress(phase, len(numbers), done):
        async with session.within_budget():
            for deals in stopping.looks(len(numbers) // table.games_per_deal):
                end = deals * table.games_per_deal
                for hands in islice(reused, deals - len(totals) // table.games_per_deal):
                    totals.extend(hands)
                    if done < len(numbers):
                        scoring.fit(hands)
                async with aclosing(_deals(session, scoring.table, numbers[len(totals) : end])) as played:
                    async for hands in played:
                        stored.check(len(totals), hands)
                        scoring.score(hands)
                        keep_deal(session, hands, phase, totals)
                if stopping and stopping.is_reached(Scores.of_phase(session.store, phase, totals.summary())):
                    return totals
            return totals
    stored.drop_unchecked(len(totals))  # They needed no new call when they were stored, so they have changed.
    return totals


def _in_deals(hands: Iterator[Hand], table: Table) -> Iterator[list[Hand]]:
    while deal := list(islice(hands, table.games_per_deal)):
        yield deal


async def _deals(session: Session, table: Table, numbers: Sequence[int]) -> AsyncGenerator[list[Hand], None]:
    """Play those games, and yield them a whole deal at a time."""
    deal: list[Hand] = []
    async with aclosing(session.arena.hands(table, numbers)) as hands:
        async for hand in hands:
            deal.append(hand)
            session.show(hand)
            if len(deal) == table.games_per_deal:
                yield deal
                deal = []


def keep_deal(session: Session, hands: Sequence[Hand], phase: str, totals: Totals) -> None:
    for hand in hands:
        session.store.add_hand(phase, len(totals), hand)
        totals.add(hand)


class StoredHands:
    """The hands that a phase holds already.

    Those stored under the job's `hands_key` are reused. Any others are played again, and if one comes out
    differently, the run as it was is set aside.
    """

    def __init__(self, session: Session, table: Table, phase: str) -> None:
        self._session, self._store, self._table, self._phase = session, session.store, table, phase
        self._count = self._store.phases().get(phase, 0)
        self._unchecked = self._count > 0 and not session.may_reuse(phase)
        if not self._unchecked:
            self._rescore()
        self._note_key()

    def reusable(self, wanted: int) -> int:
        """How many of the hands that are wanted need not be played, in whole deals."""
        monitor, games_per_deal = self._session.monitor, self._table.games_per_deal
        if self._count > wanted:
            monitor.tell(
                f"{self._count:,} hands are stored, and the result is now of the first {wanted:,}. "
                f"For all of them, rerun with --hands {self._count}."
            )
        if self._unchecked:
            return 0
        if self._count == wanted and not self._session.job.learning:
            monitor.remark("These hands are already stored. For new ones, raise --hands or change --seed.")
        return min(self._count, wanted) // games_per_deal * games_per_deal

    def check(self, first: int, hands: Sequence[Hand]) -> None:
        """Compare hands that have just been played, from number `first` on, with those stored."""
        if not self._unchecked:
            return
        stored = (self._store.hand(f"{self._phase}/{first + place}") for place in range(len(hands)))
        if any(old and _play_of(old) != _play_of(new) for old, new in zip(stored, hands, strict=True)):
            self.drop_unchecked(first)
        elif first + len(hands) >= self._count:
            self._unchecked = False
            self._note_key()

    def drop_unchecked(self, first: int) -> None:
        """Give up the hands from number `first` on, if they have not been checked."""
        if self._unchecked:
            self._session.keep_earlier_run()
            self._store.drop_phase(self._phase, first)
            self._unchecked = False
            self._note_key()

    def _note_key(self) -> None:
        """While hands of two keys are mixed, the phase has none."""
        key = None if self._unchecked else self._session.job.hands_key
        self._store.put(f"key of {self._phase}", key)
        self._store.put(f"scorers of {self._phase}", self._scorers())

    def _scorers(self) -> list[str | None]:
        """The fingerprint of each of the user's scorers, or None for one that declares none."""
        own = [scorer for scorer in self._table.scorers if hasattr(scorer, "__wrapped__")]
        return [fingerprint(scorer) if declares_fingerprint(scorer) else None for scorer in own]

    def _rescore(self) -> None:
        """Score the hands again, unless the same scorers are known to have scored them. No call is made."""
        store, table, document = self._store, self._table, f"scorers of {self._phase}"
        if all(self._scorers()) and self._scorers() == store.get(document):
            return
        store.forget(document)
        hands = filter(None, (store.hand(f"{self._phase}/{number}") for number in range(self._count)))
        scoring = FittedScoring(table)
        for deal in _in_deals(hands, table):
            first = scoring.games
            for hand, players in table.seatings(deal, first):
                hand.scores = {}
                hand.regret = hand.adjusted_payoff = None
                add_scores(hand, scoring.table.scorers, known_strategies(players, hand.seat))
            scoring.score(deal)
            for number, hand in enumerate(deal, first):
                store.add_hand(self._phase, number, hand)


def _play_of(hand: Hand) -> object:
    return hand.seed, hand.payoffs, [(made.seat, made.action, made.calls) for made in hand.decisions]
