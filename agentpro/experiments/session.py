"""An open run, with its store, its journal of model calls and its arena."""

from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from agentpro.agents.adapters import Human
from agentpro.core.errors import BudgetSpent, InputError
from agentpro.core.fingerprints import keeping_fingerprint
from agentpro.core.metering import metering
from agentpro.core.model import Model, Reply, Request
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.sync import Workers, tuned, wait
from agentpro.experiments.job import Job
from agentpro.models.local.model import LocalModel
from agentpro.runtime.arena import Arena
from agentpro.runtime.cluster import ClusterModel, connect
from agentpro.runtime.journal import Journal
from agentpro.runtime.monitor import Monitor, Recap
from agentpro.storage.identity import RunIdentity, model_fingerprints
from agentpro.storage.runs import next_earlier_folder
from agentpro.storage.store import Store, writing

T = TypeVar("T")
_COPY = "run.db-earlier"


class Session:
    """A job that is being run. `stopped` says why its budget ended it early, if it did."""

    def __init__(self, job: Job, store: Store, workers: Workers | None, monitor: Monitor) -> None:
        self.job = job
        self.store = store
        self.monitor = monitor
        self.stopped: str | None = None
        self.journal = Journal(store, job.budget.with_stored_prices(store))
        self._shows_hands = job.spec.output.watch or job.has_human
        self.arena = Arena(self.width, workers, one_by_one=job.has_human and bool(job.spec.play.match))
        self._cluster_models: dict[str, Model] = {}
        self._models_met = {model.name: model for model in job.models}
        self._playing = ExitStack()
        self._concurrency = job.spec.models.concurrency_for(job.models)
        players = [*job.table.opponents, job.agent]
        people = [seat for seat, one in enumerate(players) if isinstance(one, Human)]
        self._recap = Recap(job.game, dict.fromkeys(people, 0.0))
        for hand in store.hands("play") if people else ():  # Their score goes on from the stored hands.
            self._recap.count(hand)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work, with every model call that it makes passing through the journal."""

        async def through_the_journal() -> T:
            if self.job.spec.models.finds_contexts:
                await self.journal.find_contexts(self.job.models)
            with metering(self._call):
                return await work

        job = self.job
        learning = [job.learning.learner, *chain(*job.learning.test_opponents)] if job.learning else []
        models = [model for model in self._models_met.values() if not isinstance(model, LocalModel)]
        with self._playing:
            for part in job.agent, *job.table.opponents, *learning, *models:
                self._playing.enter_context(keeping_fingerprint(part))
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
        self.monitor.advance()
        if self.job.has_human:
            self._recap.count(hand)
            self.monitor.tell(f"\n{self._recap.describe(hand, whole=self.job.spec.output.watch)}")
        elif self._shows_hands:
            self.monitor.show_hand(hand, self.job.game.unit)

    def may_reuse(self, phase: str) -> bool:
        """Whether a phase's stored hands are known to be those that the job would play."""
        key = self.job.hands_key
        if self.journal.holds_refusals:  # Those calls are asked again, and may now be answered.
            return False
        return key is not None and self.store.get(f"key of {phase}") == key

    def keep_earlier_run(self) -> None:
        """Set aside the run as it was when this session opened, since its hands are being replaced."""
        copy = self.job.folder / _COPY
        if copy.exists():
            folder = next_earlier_folder(self.job.folder)
            folder.mkdir()
            copy.replace(folder / "run.db")
            self.monitor.tell(f"These parts play other hands. The stored ones are now in {folder}.")

    def keep_policy(self, policy: Policy) -> None:
        file = self.job.folder / "policy.json"
        if file.exists():
            self._set_aside(file, policy)
        self.store.put("policy", policy.model_dump())
        self.store.put("policy_calls", self.journal.allowance.needed)
        policy.save(file)

    def claim(self) -> None:
        """Record what the run is, with the fingerprint of every model that it has called."""
        identity, models = self.job.identity, model_fingerprints(self._models_met.values())
        self.store.claim(replace(identity, fingerprints={**identity.fingerprints, **models}))

    def width(self) -> int:
        """How many hands to have in play. A human plays one at a time."""
        return 1 if self.job.has_human else self.journal.spending.width(self._concurrency)

    def _set_aside(self, file: Path, policy: Policy) -> None:
        """Rename a policy.json that someone has edited, or that took more learning than its successor."""
        written = None
        with suppress(InputError):
            written = Policy.load(file)
        if written == policy:
            return
        if written is None or written != self.store.policy():
            aside = file.with_name(f"policy.edited-{sha256(file.read_bytes()).hexdigest()[:6]}.json")
            self.monitor.tell(f"Your edited policy is now {file.replace(aside)}.")
        elif (calls := self.store.get("policy_calls") or 0) > self.journal.allowance.needed:
            aside = file.replace(file.with_name(f"policy.after-{calls}-calls.json"))
            self.monitor.tell(f"This time learning was shorter. The earlier policy is now {aside}.")

    async def _call(self, model: Model, request: Request) -> Reply:
        if model.name not in self._models_met:  # A user's part may call one that the job does not know of.
            self.store.claim(RunIdentity(self.store.settings(), model_fingerprints([model])))
            self._playing.enter_context(keeping_fingerprint(model))
            self._models_met[model.name] = model
        if self.arena.workers and isinstance(model, LocalModel):
            model = self._cluster_models.setdefault(model.name, ClusterModel(model, self.arena.workers))
        return await self.journal.call(model, request)


@contextmanager
def open_session(job: Job, monitor: Monitor) -> Iterator[Session]:
    """Claim the job's folder, and start its workers."""
    limits = job.spec.limits
    with tuned(), connect(limits.workers, limits.scheduler) as workers, writing(job.folder) as store:
        store.check(job.identity)
        session, phases = Session(job, store, workers, monitor), store.phases()
        try:
            if phases and (job.learning or not all(map(session.may_reuse, phases))):
                store.copy_to(job.folder / _COPY)
            session.claim()
            store.put("unit", job.game.unit)
            store.put("stake", job.game.stake)
            yield session
            session.claim()  # A model that has just been downloaded now has a fingerprint.
        finally:
            (job.folder / _COPY).unlink(missing_ok=True)
