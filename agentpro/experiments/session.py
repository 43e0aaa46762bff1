"""An open run, with its store, journal and arena, and what it writes at its end: its summary and policy."""

from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

from agentpro import __version__
from agentpro.agents.adapters import Human
from agentpro.core.errors import BudgetSpent, InputError
from agentpro.core.files import write_json
from agentpro.core.fingerprints import keeping_fingerprint
from agentpro.core.metering import metering
from agentpro.core.model import Model, Reply, Request
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.results import Match, Results, Summary
from agentpro.core.sync import Workers, tuned, wait
from agentpro.core.text import counted
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import MANY_FALLBACKS, Totals, seat_results
from agentpro.experiments.job import Job
from agentpro.games.sampling import UNSEEDED, seed_fault
from agentpro.models.local.model import LocalModel
from agentpro.runtime.arena import Arena
from agentpro.runtime.budget import Budget
from agentpro.runtime.cluster import ClusterModel, connect
from agentpro.runtime.journal import Journal
from agentpro.runtime.monitor import Monitor, Recap
from agentpro.runtime.services import dropped_settings, served_names, service_warnings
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
        self._shows_hands = job.watch or job.has_human
        self.arena = Arena(self.width, workers, one_by_one=job.has_human and bool(job.match))
        self._cluster_models: dict[str, Model] = {}
        self._models_met = {model.name: model for model in job.models}
        self._playing = ExitStack()
        people = [seat for seat, one in enumerate([*job.opponents, job.agent]) if isinstance(one, Human)]
        self._recap = Recap(job.game, dict.fromkeys(people, 0.0))
        for hand in store.hands("play") if people else ():  # Their score goes on from the stored hands.
            self._recap.count(hand)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work, with every model call that it makes passing through the journal."""

        async def through_the_journal() -> T:
            if self.job.finds_contexts:
                await self.journal.find_contexts(self.job.models)
            with metering(self._call):
                return await work

        job = self.job
        learning = [job.learning.learner, *job.learning.test_opponents] if job.learning else []
        models = [model for model in self._models_met.values() if not isinstance(model, LocalModel)]
        with self._playing:
            for part in job.agent, *job.opponents, *learning, *models:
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
            self.monitor.tell(f"\n{self._recap.describe(hand, whole=self.job.watch)}")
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
            self.monitor.tell(
                f"The stored hands are not those that these parts play. They are now in {folder}."
            )

    def claim(self) -> None:
        """Record what the run is, with the fingerprint of every model that it has called."""
        identity, models = self.job.identity, model_fingerprints(self._models_met.values())
        self.store.claim(replace(identity, fingerprints={**identity.fingerprints, **models}))

    def width(self) -> int:
        """How many hands to have in play. A human plays one at a time."""
        return 1 if self.job.has_human else self.journal.spending.width(self.job.concurrency)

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
    with tuned(), connect(job.workers, job.scheduler) as workers, writing(job.folder) as store:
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


def summarise(store: Store, totals: Totals, phase: str, unit: str, budget: Budget) -> Summary:
    """The summary of some hands, with what the store knows of the run and its model calls."""
    settings, usage = store.get("settings"), store.calls.usage()
    calls, prompt, completion, uncounted = (
        sum(part[name] for part in usage.values())
        for name in ("calls", "prompt_tokens", "completion_tokens", "uncounted")
    )
    by_model = store.calls.by_model()
    cost = budget.prices.total_cost(by_model)
    results = totals.summary()
    results["warnings"] += service_warnings(by_model, budget.prices)
    summary = {
        "game": settings["game"],
        "agent": settings["agent"],
        "model": settings.get("model"),
        "opponents": settings["opponents"],
        "seed": settings.get("seed"),
        "rotation": settings.get("rotation"),
        "phase": phase,
        "unit": unit,
        **results,
        "model_calls": 0,
        "total_calls": calls,
        "tokens": {"prompt": prompt, "completion": completion, "uncounted_calls": uncounted},
        "cost": cost,
        "usage": usage,
        "served_models": served_names(by_model),
        "state": "finished",
        "stopped": None,
    }
    if dropped := dropped_settings(by_model):
        summary["dropped_settings"] = dropped
    return cast(Summary, summary)


def summarise_session(session: Session, totals: Totals, phase: str) -> Summary:
    """The summary of some hands, with what this invocation did and all that its reader must know."""
    job, game = session.job, session.job.game
    summary = summarise(session.store, totals, phase, game.unit, session.journal.spending.budget)
    summary["model_calls"] = session.journal.sent
    summary["stopped"] = session.stopped
    if session.stopped:  # With no call, its only hands are those in which no model had a turn.
        summary["state"] = "partial" if summary["total_calls"] else "not started"
    scores = Scores.of_phase(session.store, phase, summary)
    if summary["cost"] is not None and summary["hands"]:
        hands = islice(session.store.hands(phase), summary["hands"])
        keys = {key for hand in hands for decision in hand.decisions for key in decision.calls}
        summary["cost_per_hand"] = (session.journal.cost_of(keys) or 0) / summary["hands"]
    if match := job.match:
        summary["match"] = Match(length=match.length, memory=match.memory)
    if job.table.rotations > 1 and summary["hands"]:
        summary["seats"] = seat_results(scores, game.seats)
    warnings = summary["warnings"]
    if refused := session.journal.refusals.counts.total():
        warnings.append(f"The server refused {counted(refused, 'call')}. A rerun asks again.")
    if session.stopped:
        warnings.append(f"Stopped early: {session.stopped}. Rerun with a larger budget to go on.")
    elif not job.stopping.is_precise(summary):
        warnings.append(
            f"The interval is still wider than ±{job.stopping.precision:g}. Raise --hands to go on."
        )
    if versus := job.stopping.against_rival(scores):
        summary["versus"] = versus
    rival = job.stopping.rival
    session.store.put("rival", rival and rival.folder and str(rival.folder))  # For the pool of seeds.
    if job.rotation == "paper" and game.seats > 1 and not game.rotates_cards:
        summary["rotation"] = "seats"
        warnings.append(
            f"The paper's rotation passes the cards round, which {game.name} cannot do. "
            "Only the seats were rotated."
        )
    warnings += game.caveats()
    if fault := None if game.vetted else seed_fault(game):
        warnings.append(fault.format(game=game.name))
        if fault == UNSEEDED:
            summary["unseeded"] = True
    return summary


def control_warnings(control: Results, name: str) -> list[str]:
    """A warning if the control that a result is set against was played by fallbacks too often."""
    share = control["fallbacks"] / max(1, sum(control["actions"].values()))
    if share <= MANY_FALLBACKS:
        return []
    return [f"FALLBACKS: {share:.0%} of the agent's moves were fallbacks, not choices. ({name})"]


def record_summary(store: Store, folder: Path, summary: Summary) -> None:
    """Store the summary, which marks the run as finished, and write summary.json."""
    store.put("versions", _versions())
    store.put("summary", summary)
    write_json(folder / "summary.json", summary)


@cache
def _versions() -> dict[str, str]:
    return {"agentpro": __version__, **{name: version(name) for name in ("rlcard", "transformers")}}


def withdraw_summary(session: Session) -> None:
    """Call before changing what the summary describes, so that a failure leaves an unfinished run."""
    session.store.forget("summary")
    for name in "summary.json", "report.html":
        (session.job.folder / name).unlink(missing_ok=True)


def stored_policy(store: Store) -> Policy | None:
    stored = store.get("policy")
    return stored and Policy.model_validate(stored)


def keep_policy(session: Session, policy: Policy) -> None:
    file = session.job.folder / "policy.json"
    if file.exists():
        _set_aside(session, file, policy)
    session.store.put("policy", policy.model_dump())
    session.store.put("policy_calls", session.journal.allowance.needed)
    policy.save(file)


def _set_aside(session: Session, file: Path, policy: Policy) -> None:
    """Rename a policy.json that someone has edited, or that took more learning than its successor."""
    try:
        written = Policy.load(file)
    except InputError:
        written = None
    if written == policy:
        return
    if written is None or written != stored_policy(session.store):
        aside = file.with_name(f"policy.edited-{sha256(file.read_bytes()).hexdigest()[:6]}.json")
        session.monitor.tell(f"Your edited policy is now {file.replace(aside)}.")
    elif (calls := session.store.get("policy_calls") or 0) > session.journal.allowance.needed:
        aside = file.replace(file.with_name(f"policy.after-{calls}-calls.json"))
        session.monitor.tell(f"This time learning was shorter. The earlier policy is now {aside}.")
