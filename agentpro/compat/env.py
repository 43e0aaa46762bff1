"""`AgentEnv`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentpro.agents.adapters import FromRLCard, Turns, calling_env
from agentpro.api.embedding import Embedded
from agentpro.api.identity import OWN_LOOP
from agentpro.api.policies import fit_policy
from agentpro.api.resolve import Notify, make_job
from agentpro.compat.agent import LimitTexasHoldemAgent
from agentpro.compat.names import first_fitting, save_folder
from agentpro.core.errors import InputError
from agentpro.core.game import Ending, checked_payoffs
from agentpro.core.policy import Policy
from agentpro.core.records import Hand
from agentpro.core.scorer import FittedScorer, Scorer, add_scores
from agentpro.core.seeds import derive
from agentpro.core.sync import wait
from agentpro.evaluation.summary import Totals
from agentpro.experiments.job import Job, label
from agentpro.experiments.results import record_summary, summarise
from agentpro.experiments.session import Session, with_stored_prices
from agentpro.games import load_game
from agentpro.runtime.budget import Budget
from agentpro.runtime.monitor import Monitor
from agentpro.storage.identity import RunIdentity
from agentpro.storage.store import writing


class AgentEnv:
    """Sits in every seat of the user's own RLCard env, and passes each turn to the agent of that seat.

    Hands go into a run under save/`version`, scored for the last of our agents. Each agent's summaries
    are kept beside it, in policy-N.json.
    """

    use_raw = False

    def __init__(self, version: str) -> None:
        self._home = self._folder = save_folder(version)
        self._agents: list[Any] = []
        self._files: dict[int, Path] = {}
        self._env: Any = None
        self._turns, self._totals = Turns(0), Totals(stake=0)
        self._payoffs: tuple[float, ...] = ()
        self._ending: Ending | None = None
        self._scorers: Sequence[Scorer] = ()
        self._scored_table: tuple[str, int] | None = None
        self._saved: Hand | None = None
        self._jobs: dict[int, tuple[object, Job]] = {}
        self._guests: list[tuple[Any, str]] = []

    def init(self, agents: Sequence[Any]) -> None:
        """Seat the agents in order: ours, and any with RLCard's `eval_step`."""
        if strangers := [agent for agent in agents if not hasattr(agent, "eval_step")]:
            raise InputError(f"{strangers[0]!r} is not an agent: it has no eval_step.")
        ours = {seat: agent for seat, agent in enumerate(agents) if isinstance(agent, LimitTexasHoldemAgent)}
        self._files = {
            seat: self._home / f"policy-{seat if agent.index_player is None else agent.index_player}.json"
            for seat, agent in ours.items()
        }
        if len(set(self._files.values())) < len(ours):
            raise InputError("Two agents have the same index_player, so they would share their summaries.")
        self._agents, self._env = list(agents), None
        self._seat = max(ours, default=len(agents) - 1)

    def eval_step(self, state: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        return self._move(state, training=False), {}

    def step(self, state: dict[str, Any]) -> int:
        return self._move(state, training=True)

    def reorder_tp(self, trajectories: Any, payoffs: Any) -> tuple[Any, Any]:
        """Trajectories and payoffs in the order of `agents`. That is the order of the seats, so they stay."""
        return trajectories, payoffs

    def save_result(self, payoffs: Any) -> None:
        """Note the hand's payoffs."""
        if len(payoffs) != len(self._agents):
            raise InputError(f"There are {len(self._agents)} agents but {len(payoffs)} payoffs.")
        self._payoffs = checked_payoffs(payoffs, len(self._agents))

    def update_card(self, trajectories: Any, payoffs: Any) -> None:
        """Note the cards that the hand ended with."""
        if self._env is None or not self._env.is_over() or not self._turns.decisions:
            raise InputError("No hand has finished. Call env.run first.")
        self._ending = self._game.read_ending(self._env, self._turns.decisions)

    def generate_game_result(self, trajectories: Any, payoffs: Any) -> Hand:
        """The record of the finished hand."""
        self.update_card(trajectories, payoffs)
        self.save_result(payoffs)
        assert self._ending
        (cards, outcome), number = self._ending, len(self._totals)
        hand = Hand(number, self._turns.deal, self._seat, self._payoffs, self._turns.decisions)
        hand.id, hand.cards, hand.outcome, hand.revealed = (
            f"play/{number}",
            cards,
            outcome(hand.seat),
            outcome(None),
        )
        add_scores(hand, self._scorers, [None] * self._game.seats)
        return hand

    def summarize(self, game_result: Hand) -> None:
        """Have each agent that summarizes or reflects review the hand, as its own seat saw it."""
        if not self._ending:
            raise InputError("Call summarize after generate_game_result and before reset_game.")
        for seat, file in self._files.items():
            job = self._job(seat)
            if not job.review:
                continue
            seen = replace(game_result, seat=seat, outcome=self._ending.outcome(seat))
            with self._session(job) as session:
                review = job.review.after(seen, job.policy, job.new_reflector(job.seed))
                session.run(review).save(file)
            del self._jobs[seat]

    def save_game_result(self, game_result: Hand) -> None:
        """Add the hand to the run, and bring summary.json up to date."""
        if game_result is self._saved:
            return
        with writing(self._folder, check=False) as store:
            if store.phases().get("play", 0) != len(self._totals):  # Someone else has added hands.
                self._totals = Totals(self._game.stake).extend(store.hands("play"))
            store.add_hand("play", len(self._totals), game_result)
            self._totals.add(game_result)
            prices = with_stored_prices(self._job(self._seat).budget if self._files else Budget(), store)
            record_summary(
                store, self._folder, summarise(store, self._totals, "play", self._game.unit, prices)
            )
        self._saved = game_result
        for scorer in self._scorers:
            if isinstance(scorer, FittedScorer):
                scorer.fit([(game_result, [None] * self._game.seats)])

    def reset_game(self) -> None:
        """Forget the finished hand. Beliefs end with it; summaries stay."""
        self._payoffs, self._ending = (), None

    def _move(self, state: dict[str, Any], *, training: bool) -> int:
        if (env := calling_env()) is None:
            raise InputError("AgentEnv plays inside env.run. To step an env yourself, use rlcard_agent(env).")
        if len(self._agents) != env.num_players:
            raise InputError(f"The env has {env.num_players} seats. Call init with that many agents first.")
        if env is not self._env:
            self._sit_at(env)
        self._turns.follow(env)
        view: Any = self._game.observe_env(env, state)
        player = self._agents[view.seat]
        if view.seat in self._files or isinstance(player, Embedded):
            job = self._job(view.seat) if view.seat in self._files else player.job
            with self._session(job) as session:
                decision = session.run(self._turns.take(job.agent, view))
        else:
            guest = FromRLCard(player, state=state, training=training)
            decision = wait(self._turns.take(guest, view))
        return view.action_ids[decision.action]

    def _sit_at(self, env: Any) -> None:
        self._game = load_game(env)
        table = self._game.name, self._game.seats
        if table != self._scored_table:  # A scorer keeps what it has fitted, if a new env has the same game.
            self._scored_table, self._scorers = table, self._game.scorers()
        before, self._folder = (
            self._folder,
            first_fitting(self._home, lambda folder: self._claim(env, folder)),
        )
        if self._folder != before:
            Monitor().tell(f"The run in {before} has other settings, so these hands go in {self._folder}.")
        self._turns = Turns(derive(self._folder.as_posix(), len(self._totals)))
        self._jobs = {}
        self._env = env

    def _claim(self, env: Any, folder: Path) -> Path:
        """Take the folder for the run of these agents, or raise if it holds another."""
        notices: list[str] = []
        jobs = {seat: self._make_job(seat, env, notices.append) for seat in self._files}
        known = {seat: dict(job.settings) for seat, job in jobs.items()}
        names = [
            f"{known[seat]['agent']}@{known[seat]['model']}" if seat in known else self._name(agent)
            for seat, agent in enumerate(self._agents)
        ]
        settings = known.get(self._seat, {"agent": names[self._seat]}) | {
            "source": OWN_LOOP,
            "game": self._game.name,
            "seats": env.num_players,
            "opponents": names[self._seat + 1 :] + names[: self._seat],
            "split": None,
            "rotation": "none",
            "players": [job.short_hash for job in jobs.values()],
            # The env deals, so no other run can be known to have met these cards.
            "seed": f"that of the env of {folder.as_posix()}",
        }
        fingerprints: dict[str, str | None] = {}
        for job in jobs.values():
            fingerprints |= job.identity.fingerprints
        with writing(folder) as store:
            store.claim(RunIdentity(settings, fingerprints))
            self._totals = Totals(self._game.stake).extend(store.hands("play"))
        for notice in dict.fromkeys(notices):
            Monitor().tell(notice)
        return folder

    def _name(self, guest: Any) -> str:
        """As it was when first seated, so that a guest in training stays in one run."""
        for known, name in self._guests:
            if known is guest:
                return name
        self._guests.append(
            (guest, label(guest.job.agent if isinstance(guest, Embedded) else FromRLCard(guest)))
        )
        return self._guests[-1][1]

    def _make_job(self, seat: int, env: Any, notify: Notify, **changes: Any) -> Job:
        agent = self._agents[seat]
        spec = replace(agent._spec.changed(**changes), game=env)
        return make_job(spec, notify, key=agent._key, source=OWN_LOOP)

    def _job(self, seat: int) -> Job:
        """The seat's agent as it is now, with its stored policy."""
        spec = self._agents[seat]._spec
        if seat not in self._jobs or self._jobs[seat][0] is not spec:
            policy = self._stored_policy(seat) or spec.agent.policy
            self._jobs[seat] = spec, self._make_job(seat, self._env, lambda _: None, policy=policy)
        return self._jobs[seat][1]

    def _stored_policy(self, seat: int) -> Policy | None:
        """What the agent has written for itself so far, added to any policy that it was given."""
        options, file = self._agents[seat]._spec.agent, self._files[seat]
        if not (options.summarize or options.reflect) or not file.exists():
            return None
        stored = Policy.load(file)
        if not options.policy:
            return stored
        written = {"summaries": options.summarize, "guideline": options.reflect}
        parts = {part: getattr(stored, part) for part, wanted in written.items() if wanted}
        return fit_policy(options.policy, self._game, Monitor().tell).changed(**parts)

    @contextmanager
    def _session(self, job: Job) -> Iterator[Session]:
        # Opened for each step, since nothing tells an AgentEnv when its user is done with it.
        with writing(self._folder, check=False) as store:
            yield Session(job, store, None, Monitor())
