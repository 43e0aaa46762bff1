"""The phases of a run, such as its test: each one's role, and playing, storing and resuming its hands."""

import re
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from functools import partial
from itertools import count, islice
from typing import Literal

from agentpro.core.agent import Agent
from agentpro.core.fingerprints import declares_fingerprint, fingerprint
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.results import Summary
from agentpro.core.scorer import add_scores
from agentpro.core.table import FittedScoring, Table, known_strategies
from agentpro.evaluation.estimates import verdict
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import Totals
from agentpro.experiments.session import Session
from agentpro.experiments.summaries import control_warnings, summarise_session
from agentpro.matches.table import MatchTable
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


async def play_by_policy(session: Session) -> Summary:
    """Play the job's hands by a fixed policy, and any control: the same matches without memory."""
    policy, table = session.job.policy, session.job.table
    totals = await play_phase(session, table, "play")
    if policy != Policy(game=policy.game):
        session.store.put("policy", policy.model_dump())
    if not (isinstance(table, MatchTable) and table.rules.control):
        return summarise_session(session, totals, "play")
    control = (await play_phase(session, table.without_memory(), "no-memory")).summary()
    summary = summarise_session(session, totals, "play")
    summary["match"]["control"] = control
    summary["warnings"] += control_warnings(control, "no memory")
    if summary["hands"] and control["hands"]:
        scores = partial(Scores.of_phase, session.store)
        summary["match"]["comparison"] = verdict(scores("play", summary), scores("no-memory", control))
    return summary


async def play_and_review(session: Session) -> Summary:
    """Play one deal at a time, so that each sees the reviews of all before it and none of its own."""
    job, policy = session.job, session.job.policy
    phase, reflector = Phase(session, job.table, "play"), job.new_reflector(job.seed)
    numbers, size = job.table.games(job.hands), job.table.games_per_deal
    with session.progress("play", len(numbers)):
        async with session.within_budget():
            for first in numbers[::size]:
                for hand in await phase.play(job.playing_by(policy), range(first, first + size)):
                    policy = await job.spec.agent.review.after(hand, policy, reflector)
    if session.stopped:
        phase.drop_unchecked()
    session.keep_policy(policy)
    summary = summarise_session(session, phase.totals, "play")
    summary["warnings"].append("The agent changed between hands, so these figures average over its course.")
    summary["reflections"] = reflector.asked
    summary["unusable_reflections"] = reflector.unusable
    return summary


async def play_phase(session: Session, table: Table, name: str) -> Totals:
    """Play those of the job's hands that cannot be reused. Only an unbroken series of whole deals counts.

    Were hands counted as they finish, a spent budget would leave a sample of short ones.
    """
    numbers, stopping = table.games(session.job.hands), session.job.stopping
    phase = Phase(session, table, name)
    done, totals = phase.reusable(len(numbers)), phase.totals
    reused = _in_deals(islice(session.store.hands(name), done), table)
    with session.progress(name, len(numbers), done):
        async with session.within_budget():
            for deals in stopping.looks(len(numbers) // table.games_per_deal):
                for hands in islice(reused, deals - len(totals) // table.games_per_deal):
                    totals.extend(hands)
                    if done < len(numbers):
                        phase.scoring.fit(hands)
                await phase.play(table.agent, numbers[len(totals) : deals * table.games_per_deal])
                if stopping and stopping.is_reached(Scores.of_phase(session.store, name, totals.summary())):
                    break
            return totals
    phase.drop_unchecked()  # They needed no new call when they were stored, so they have changed.
    return totals


def _in_deals(hands: Iterator[Hand], table: Table) -> Iterator[list[Hand]]:
    while deal := list(islice(hands, table.games_per_deal)):
        yield deal


class Phase:
    """One series of a run's hands, which it plays, scores, stores and adds to its `totals`.

    Hands that are stored under the job's `hands_key` are reused. Any others are played again, and if one
    comes out differently, the run as it was is set aside.
    """

    def __init__(self, session: Session, table: Table, name: str) -> None:
        self._session, self._store, self._table, self._name = session, session.store, table, name
        lower_is_better = {score for scorer in session.job.table.scorers for score in scorer.lower_is_better}
        self.totals, self.scoring = Totals(table.game.stake, lower_is_better), FittedScoring(table)
        keep_role(self._store, name, role_named(name))
        self._count = self._store.phases().get(name, 0)
        self._unchecked = self._count > 0 and not session.may_reuse(name)
        if not self._unchecked:
            self._rescore()
        self._note_key()

    async def play(self, agent: Agent, numbers: Sequence[int]) -> list[Hand]:
        """Have the agent play the next games, and keep each deal once it is whole. Returns the last deal."""
        table, deal = self.scoring.table.changed(agent=agent), list[Hand]()
        async with aclosing(self._session.arena.hands(table, numbers)) as hands:
            async for hand in hands:
                if len(deal) == table.games_per_deal:
                    deal = []
                deal.append(hand)
                self._session.show(hand)
                if len(deal) == table.games_per_deal:
                    self._keep(deal)
        return deal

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

    def drop_unchecked(self) -> None:
        """Give up the stored hands that have not been played again and found the same."""
        if self._unchecked:
            self._session.keep_earlier_run()
            self._store.drop_phase(self._name, len(self.totals))
            self._unchecked = False
            self._note_key()

    def _keep(self, deal: Sequence[Hand]) -> None:
        if self._unchecked and any(map(self._differs, count(len(self.totals)), deal)):
            self.drop_unchecked()
        self.scoring.score(deal)
        for hand in deal:
            self._store.add_hand(self._name, len(self.totals), hand)
            self.totals.add(hand)
        if self._unchecked and len(self.totals) >= self._count:
            self._unchecked = False
            self._note_key()

    def _differs(self, number: int, hand: Hand) -> bool:
        """Whether a stored hand of that number has other cards, moves or calls."""
        stored = self._store.hand(f"{self._name}/{number}") or hand
        old, new = ([(made.seat, made.action, made.calls) for made in it.decisions] for it in (stored, hand))
        return (stored.seed, stored.payoffs, old) != (hand.seed, hand.payoffs, new)

    def _note_key(self) -> None:
        """While hands of two keys are mixed, the phase has none."""
        key = None if self._unchecked else self._session.job.hands_key
        self._store.put(f"key of {self._name}", key)
        self._store.put(f"scorers of {self._name}", self._scorers())

    def _scorers(self) -> list[str | None]:
        """The fingerprint of each of the user's scorers, or None for one that declares none."""
        own = [scorer for scorer in self._table.scorers if hasattr(scorer, "__wrapped__")]
        return [fingerprint(scorer) if declares_fingerprint(scorer) else None for scorer in own]

    def _rescore(self) -> None:
        """Score the hands again, unless the same scorers are known to have scored them. No call is made."""
        store, table, document = self._store, self._table, f"scorers of {self._name}"
        if all(self._scorers()) and self._scorers() == store.get(document):
            return
        store.forget(document)
        hands = filter(None, (store.hand(f"{self._name}/{number}") for number in range(self._count)))
        scoring = FittedScoring(table)
        for deal in _in_deals(hands, table):
            first = scoring.games
            for hand, players in table.seatings(deal, first):
                hand.scores = {}
                hand.regret = hand.adjusted_payoff = None
                add_scores(hand, scoring.table.scorers, known_strategies(players, hand.seat))
            scoring.score(deal)
            for number, hand in enumerate(deal, first):
                store.add_hand(self._name, number, hand)
