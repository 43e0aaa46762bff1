"""Play, store and resume the hands of one phase of a run, such as its test."""

from collections.abc import Sequence
from contextlib import aclosing
from itertools import islice

from agentpro.core.identity import fingerprint
from agentpro.core.records import Hand
from agentpro.core.scorer import add_scores
from agentpro.core.table import Table, known_strategies
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import Tally
from agentpro.experiments.session import Session


async def play_phase(session: Session, table: Table, phase: str) -> Tally:
    """Play those of the job's hands that are not stored yet. Only an unbroken series of whole deals counts.

    Were hands counted as they finish, a spent budget would leave a sample of short ones.
    """
    numbers, stopping = table.games(session.job.hands), session.job.stopping
    done = _resume(session, table, phase, len(numbers))
    stored = islice(session.store.hands(phase), done)
    tally = Tally(session.job.lineup.lower_is_better)
    with session.progress(phase, len(numbers), done):
        async with session.within_budget():
            for deals in stopping.looks(len(numbers) // table.games_per_deal):
                end = deals * table.games_per_deal
                tally.extend(islice(stored, end - len(tally)))
                await _play(session, table, numbers[len(tally) : end], phase, tally)
                if stopping and stopping.is_reached(Scores.of_phase(session.store, phase, tally.summary())):
                    break
    return tally


async def _play(session: Session, table: Table, numbers: Sequence[int], phase: str, tally: Tally) -> None:
    deal: list[Hand] = []
    async with aclosing(session.arena.hands(table, numbers)) as hands:
        async for hand in hands:
            deal.append(hand)
            session.show(hand)
            if len(deal) == table.games_per_deal:
                keep_deal(session, deal, phase, tally)
                deal = []


def keep_deal(session: Session, hands: Sequence[Hand], phase: str, tally: Tally) -> None:
    """Store and count the games of one deal."""
    for hand in hands:
        session.store.add_hand(phase, len(tally), hand)
        tally.add(hand)


def _resume(session: Session, table: Table, phase: str, wanted: int) -> int:
    """How many of the hands that are wanted are stored, in whole deals."""
    stored = session.store.phases().get(phase, 0)
    done = min(stored, wanted) // table.games_per_deal * table.games_per_deal
    _rescore(session, table, phase, stored)
    if stored > wanted:
        session.monitor.tell(
            f"{stored:,} hands are stored, and the result is now of the first {done:,}. "
            f"For all of them, rerun with --hands {stored}."
        )
    elif done == wanted and not session.job.course:
        session.monitor.remark(
            "These hands are already stored. For new ones, raise --hands or change --seed."
        )
    return done


def _rescore(session: Session, table: Table, phase: str, stored: int) -> None:
    """Score the stored hands again if the user's scorers are not those that scored them. No call is made."""
    store, document = session.store, f"scorers of {phase}"
    scorers = [fingerprint(scorer) for scorer in table.scorers if hasattr(scorer, "__wrapped__")]
    if scorers == (store.get(document) or []):
        return
    store.put(document, ["unfinished"])
    hands = filter(None, (store.hand(f"{phase}/{number}") for number in range(stored)))
    for number, (hand, players) in enumerate(table.seatings(hands)):
        hand.scores = {}
        hand.regret = hand.adjusted_payoff = None
        add_scores(hand, table.scorers, known_strategies(players, hand.seat))
        store.add_hand(phase, number, hand)
    store.put(document, scorers)
