"""An open run: its store, its journal of model calls, and its arena."""

from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from agentpro.agents.human import Human
from agentpro.core import process
from agentpro.core.errors import BudgetSpent
from agentpro.core.metering import made_metered, metering
from agentpro.core.model import Model, Reply, Request
from agentpro.core.records import Hand
from agentpro.core.sync import Workers, wait
from agentpro.experiments.job import Job
from agentpro.experiments.lineup import Lineup
from agentpro.models.local import LocalModel
from agentpro.runtime.arena import Arena
from agentpro.runtime.budget import Budget
from agentpro.runtime.cluster import ClusterModel, connect
from agentpro.runtime.journal import Journal
from agentpro.runtime.monitor import Monitor
from agentpro.runtime.recap import Recap
from agentpro.storage.store import Store, writing

T = TypeVar("T")


class Session:
    """A job at work. `stopped` says why its budget ended it early, if it did."""

    def __init__(self, job: Job, store: Store, workers: Workers | None, monitor: Monitor) -> None:
        self.job = job
        self.store = store
        self.monitor = monitor
        self.stopped: str | None = None
        self.journal = Journal(store, with_stored_prices(job.budget, store))
        self._shows_hands = job.watch or job.lineup.has_human
        self.arena = Arena(self._width, workers, one_by_one=job.lineup.has_human and bool(job.lineup.match))
        self._cluster_models: dict[str, Model] = {}
        self._recap = _recap(job.lineup, store) if job.lineup.has_human else None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work, with every model call that it makes passing through the journal."""

        async def through_the_journal() -> T:
            with made_metered(self.job.models), metering(self._call):
                return await work

        return wait(through_the_journal())

    @asynccontextmanager
    async def within_budget(self) -> AsyncIterator[None]:
        """Leave the block quietly when the budget is spent, with the reason in `stopped`."""
        try:
            yield
        except BudgetSpent as reason:
            self.stopped = str(reason)
            await self.journal.settle()

    def progress(self, phase: str, total: int | None, done: int = 0) -> AbstractContextManager[None]:
        """Show a progress line while the block runs, unless the hands themselves are shown."""
        return self.monitor.progress(phase, total, done, self.journal.status, hidden=self._shows_hands)

    def show(self, hand: Hand) -> None:
        """Tell the user that a hand has finished."""
        self.monitor.advance()
        if self._recap:
            self._recap.count(hand)
            self.monitor.tell(f"\n{self._recap.describe(hand, whole=self.job.watch)}")
        elif self._shows_hands:
            self.monitor.show_hand(hand, self.job.lineup.game.unit)

    def _width(self) -> int:
        """How many hands to have in play. A human plays one at a time."""
        if self._shows_hands and self.job.lineup.has_human:
            return 1
        return self.journal.width(self.job.concurrency)

    async def _call(self, model: Model, request: Request) -> Reply:
        if self.arena.workers and isinstance(model, LocalModel):
            model = self._cluster_models.setdefault(model.name, ClusterModel(model, self.arena.workers))
        return await self.journal.call(model, request)


def _recap(lineup: Lineup, store: Store) -> Recap:
    """The score of the people at the table, which goes on from the hands that are stored."""
    seated = [*lineup.opponents, lineup.agent]
    people = [seat for seat, player in enumerate(seated) if isinstance(player, Human)]
    recap = Recap(lineup.game, dict.fromkeys(people, 0.0))
    for hand in store.hands("play"):
        recap.count(hand)
    return recap


def with_stored_prices(budget: Budget, store: Store) -> Budget:
    """The budget, with the run's earlier prices where it has none. The result is remembered."""
    prices = budget.prices.or_stored(store)
    prices.save(store)
    return replace(budget, prices=prices)


@contextmanager
def open_session(job: Job, monitor: Monitor) -> Iterator[Session]:
    """Claim the job's folder, and start its workers."""
    with process.tuned(), connect(job.workers, job.scheduler) as workers, writing(job.folder) as store:
        store.claim(job.identify())
        job.keep_recipe()
        store.put("unit", job.lineup.game.unit)
        yield Session(job, store, workers, monitor)
        store.claim(job.identify())  # A model that has just been downloaded now has a fingerprint.
