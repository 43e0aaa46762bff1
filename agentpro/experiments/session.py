"""An open run: its store, journal and arena, and the steps that every job shares."""

import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from agentpro import __version__
from agentpro.agents import prompts
from agentpro.agents.human import Human
from agentpro.agents.llm import LLMAgent
from agentpro.core import process
from agentpro.core.agent import Agent
from agentpro.core.errors import BudgetSpent, InputError
from agentpro.core.files import SAVE, typed_path, write_json
from agentpro.core.model import Model
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.table import Table
from agentpro.evaluation.summary import Tally
from agentpro.experiments.lineup import Lineup
from agentpro.learners.reflector import Reflector
from agentpro.models.local import LocalModel
from agentpro.report.page import write_page
from agentpro.runtime.arena import Arena, Workers
from agentpro.runtime.budget import Budget
from agentpro.runtime.cluster import ClusterModel, connect
from agentpro.runtime.journal import Journal
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run
from agentpro.storage.store import Store, writing


def slug(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text).strip("-.")[:60] or "run"


def default_folder(settings: dict[str, Any]) -> Path:
    """Named after the settings, so that the same command resumes and another does not collide.

    Unset options do not count, so a version that adds one still finds the folder.
    """
    given = {name: value for name, value in settings.items() if value is not None and value is not False}
    digest = sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:6]
    return SAVE / slug(
        f"{settings['game']}-{settings.get('method') or settings['agent'].partition('@')[0]}-{digest}"
    )


class Session:
    def __init__(
        self, lineup: Lineup, folder: Path, store: Store, workers: Workers | None, monitor: Monitor
    ) -> None:
        self.lineup, self.folder, self.store, self.monitor = lineup, folder, store, monitor
        self.options = options = lineup.options
        self.game = game = lineup.game
        self.stopped: str | None = None
        self._workers = workers
        self._models: dict[str, Model] = {}
        self._budget = lineup.budget
        self.journal = Journal(store, self._budget)
        scorers = tuple(one for one in game.scorers() if options.adjust or not one.removes_luck)
        self.table = Table(
            game,
            self._journaled(lineup.agent),
            tuple(map(self._journaled, lineup.opponents)),
            options.seed,
            store.get("settings")["split"],
            options.rotation,
            scorers,
        )
        self._person = any(isinstance(player, Human) for player in (lineup.agent, *lineup.opponents))
        self.arena = Arena(lambda: 1 if self._person else self.journal.width(options.concurrency), workers)

    def _journaled(self, agent: Agent) -> Agent:
        if not isinstance(agent, LLMAgent):
            return agent
        return replace(
            agent, model=self._reach(agent.model), ranker=agent.ranker and self._reach(agent.ranker)
        )

    def _reach(self, model: Model) -> Model:
        if self._workers and isinstance(model, LocalModel):
            model = self._models.setdefault(model.name, ClusterModel(model, self._workers))
        return self.journal.wrap(model)

    def speaker(self, policy: Policy) -> LLMAgent:
        """The agent, playing by `policy`."""
        assert isinstance(self.table.agent, LLMAgent)
        return replace(self.table.agent, policy=policy)

    def reflector(self, *, reveal: bool = False) -> Reflector:
        assert self.lineup.reflector
        room = prompts.room(self.options.context_tokens)
        return Reflector(self._reach(self.lineup.reflector), self.game, room, self.options.seed, reveal)

    @asynccontextmanager
    async def within_budget(self) -> AsyncIterator[None]:
        """Leave the block quietly when the budget is spent, with the reason in `stopped`."""
        try:
            yield
        except BudgetSpent as reason:
            self.stopped = str(reason)
            await self.journal.settle()

    async def play(self, table: Table, phase: str, *, resume: bool = False) -> Tally:
        """Play and store the run's hands. Only an unbroken series of whole deals counts.

        Were hands counted as they finish, a spent budget would leave a sample of short ones.
        """
        numbers, tally = table.games(self.options.hands), Tally()
        if resume:
            stored = self.store.phases().get(phase, 0)
            done = min(stored, len(numbers)) // table.games_per_deal * table.games_per_deal
            tally.extend(islice(self.store.hands(phase), done))
            if stored > len(numbers):
                self.monitor.tell(
                    f"{stored:,} hands are stored, and the result is now of the first {done:,}. "
                    f"For all of them, rerun with --hands {stored}."
                )
            elif done == len(numbers):
                self.monitor.remark(
                    "These hands are already stored. For new ones, raise --hands or change --seed."
                )
        else:
            self.store.drop_phase(phase)
        deal: list[Hand] = []
        with self.progress(phase, len(numbers), len(tally.seeds)):
            async with (
                self.within_budget(),
                aclosing(self.arena.hands(table, numbers[len(tally.seeds) :])) as hands,
            ):
                async for hand in hands:
                    deal.append(hand)
                    self.show(hand)
                    if len(deal) == table.games_per_deal:
                        self.count(deal, phase, tally)
                        deal = []
        return tally

    def progress(self, phase: str, total: int | None, done: int = 0) -> Any:
        quiet = self._person or self.options.watch
        return self.monitor.progress(phase, total, done, lambda: f"{self.journal.sent} calls", hidden=quiet)

    def show(self, hand: Hand) -> None:
        self.monitor.advance()
        if self._person or self.options.watch:
            self.monitor.show_hand(hand, self.game.unit)

    def count(self, hands: list[Hand], phase: str, tally: Tally) -> None:
        for hand in hands:
            self.store.add_hand(phase, len(tally.seeds), hand)
            tally.add(hand)

    def summary(self, tally: Tally, phase: str) -> dict[str, Any]:
        summary = summarise(self.store, tally, phase, self.game.unit, self._budget)
        summary |= {"model_calls": self.journal.sent, "stopped": self.stopped}
        if self.stopped:
            summary["warnings"].append(f"Stopped early: {self.stopped}. Rerun with a larger budget to go on.")
        summary["warnings"] += self.game.caveats()
        return summary

    def withdraw_summary(self) -> None:
        """Call before changing what the summary describes, so that a failure leaves an unfinished run."""
        self.store.forget("summary")
        for name in "summary.json", "report.html":
            (self.folder / name).unlink(missing_ok=True)

    def keep_policy(self, policy: Policy) -> None:
        """Write policy.json. One that someone has edited, or that took more learning, is set aside first."""
        file, used = self.folder / "policy.json", self.journal.needed
        if file.exists():
            known = self.store.get("policy")
            try:
                ours = Policy.load(file) in (policy, known and Policy.model_validate(known))
            except InputError:
                ours = False
            if ours and Policy.load(file) != policy and (calls := self.store.get("policy_calls") or 0) > used:
                aside = file.replace(file.with_name(f"policy.after-{calls}-calls.json"))
                self.monitor.tell(f"This time learning was shorter. The earlier policy is now {aside}.")
            elif not ours:
                aside = file.with_name(f"policy.edited-{sha256(file.read_bytes()).hexdigest()[:6]}.json")
                self.monitor.tell(f"Your edited policy is now {file.replace(aside)}.")
        self.store.put("policy", policy.model_dump())
        self.store.put("policy_calls", used)
        policy.save(file)


def summarise(store: Store, tally: Tally, phase: str, unit: str, budget: Budget) -> dict[str, Any]:
    settings, usage = store.get("settings"), store.calls.usage()
    calls, prompt, completion, uncounted = (
        sum(part[name] for part in usage.values())
        for name in ("calls", "prompt_tokens", "completion_tokens", "uncounted")
    )
    return {
        **{name: settings.get(name) for name in ("game", "agent", "model", "opponents", "seed", "rotation")},
        "phase": phase,
        "unit": unit,
        **tally.summary(),
        "model_calls": 0,
        "total_calls": calls,
        "tokens": {"prompt": prompt, "completion": completion, "uncounted_calls": uncounted},
        "cost": None if uncounted else budget.price(prompt, completion),
        "usage": usage,
        "stopped": None,
    }


def record_summary(store: Store, folder: Path, summary: dict[str, Any]) -> None:
    store.put(
        "versions",
        {"agentpro": __version__, **{name: version(name) for name in ("rlcard", "transformers", "openai")}},
    )
    store.put("summary", summary)
    write_json(folder / "summary.json", summary)


def finish(folder: Path, *, report: bool) -> Run:
    run = Run(folder)
    if report:
        write_page([run], folder / "report.html")
    else:  # An earlier page would no longer agree with the summary.
        (folder / "report.html").unlink(missing_ok=True)
    return run


@contextmanager
def open_session(lineup: Lineup, settings: dict[str, Any], monitor: Monitor) -> Iterator[Session]:
    options = lineup.options
    folder = typed_path(options.out) if options.out else default_folder(settings)
    with process.tuned(), connect(options.workers, options.scheduler) as workers, writing(folder) as store:
        store.claim(settings)
        yield Session(lineup, folder, store, workers, monitor)
