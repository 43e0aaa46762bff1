"""`AgentEnv`: a table of agents in the user's env, which stores their games and keeps what they learn."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rlcard.envs import Env

from agentpro.agent_env.agent import Embedded, HandInPlay, LimitTexasHoldemAgent, PolicyFile, calling_env
from agentpro.agent_env.paper import first_fitting, helper_specs, run_near, save_folder
from agentpro.agents.adapters import FromRLCard
from agentpro.api.resolve import Notify, make_job
from agentpro.api.run_folders import OWN_LOOP
from agentpro.core.agent import RLCardAgent
from agentpro.core.errors import InputError
from agentpro.core.game import Ending, checked_payoffs
from agentpro.core.policy import Policy, normalize_name
from agentpro.core.records import Hand
from agentpro.core.scorer import FittedScorer, Scorer, add_scores
from agentpro.core.seeds import derive
from agentpro.core.sync import wait
from agentpro.evaluation.summary import Totals
from agentpro.experiments.job import Job, label
from agentpro.experiments.session import Session
from agentpro.experiments.spec import RunSpec
from agentpro.experiments.summaries import record_summary, summarise
from agentpro.games import load_game
from agentpro.learners.online import learn_from_hand
from agentpro.runtime.budget import Budget
from agentpro.runtime.monitor import Monitor
from agentpro.storage.identity import RunIdentity
from agentpro.storage.runs import Run
from agentpro.storage.store import writing

_SET_BY_THE_TABLE = ("agent", "model", "policy", "opponents", "seats", "seeds")


class AgentEnv:
    """Sits in every seat of the user's own RLCard env, and passes each turn to the agent of that seat.

    Hands go into a run under save/`version`, scored for the last of our agents. Each agent's policy
    is kept beside it, in policy-N.json, and is played by from then on.
    """

    use_raw = False

    def __init__(self, version: str) -> None:
        self._home = self._folder = save_folder(version)
        self._agents: list[Any] = []
        self._files: dict[int, PolicyFile] = {}
        self._env: Any = None
        self._turns, self._totals = HandInPlay(0), Totals(stake=0)
        self._payoffs: tuple[float, ...] = ()
        self._ending: Ending | None = None
        self._scorers: Sequence[Scorer] = ()
        self._scored_table: tuple[str, int] | None = None
        self._saved: Hand | None = None
        self._jobs: dict[int, tuple[object, Job]] = {}
        self._guests: dict[int, tuple[Any, str]] = {}

    def init(self, agents: Sequence[Any]) -> None:
        """Seat the agents in order: ours, and any with RLCard's `eval_step`."""
        if strangers := [agent for agent in agents if not isinstance(agent, RLCardAgent)]:
            raise InputError(f"{strangers[0]!r} is not an agent: it has no eval_step.")
        ours = {seat: agent for seat, agent in enumerate(agents) if isinstance(agent, LimitTexasHoldemAgent)}
        numbers = {seat: seat if one.index_player is None else one.index_player for seat, one in ours.items()}
        self._files = {seat: PolicyFile(self._home / f"policy-{numbers[seat]}.json") for seat in ours}
        if len(set(self._files.values())) < len(ours):
            raise InputError("Two agents have the same index_player, so they would share a policy file.")
        for seat, file in self._files.items():
            if file.path.exists():
                ours[seat].policy = file.load(ours[seat]._given)
        self._agents, self._env = list(agents), None
        self._seat = max(ours, default=len(agents) - 1)

    def learn(self, env: Any, method: Any = None, *, seat: int | None = None, **options: Any) -> Run:
        """Run a learner at this table, test its policy on unseen deals, and print the result.

        The agent goes on from the policy that it has, and keeps the tested one, as does its file. If a
        budget ends the run before its test does, the agent is left as it was, and a rerun resumes.

        Args:
            env: The env. Hands are dealt by copies of it.
            method: Any method of `learn`. By default the agent's own, or else Agent-Pro.
            seat: The seat of the agent that learns. By default, the last of ours.
            options: Other options of `learn`, such as `learn_calls` and `hands`.
        """
        seat = self._seat if seat is None and self._files else seat
        if seat not in self._files:
            raise InputError("Call init with a LimitTexasHoldemAgent, and give `seat` only as its place.")
        if fixed := [name for name in _SET_BY_THE_TABLE if name in options]:
            raise InputError(f"AgentEnv.learn trains one agent as init seated it, so it takes no {fixed[0]}.")
        self._check_table(env)
        agent = self._agents[seat]
        others = self._files.keys() - {seat}
        ours = {other: self._make_job(other, env, self._agents[other].policy).agent for other in others}
        options = agent._spec_at(env, agent.policy).options | helper_specs(options)
        options |= {
            "agent": agent._spec.play.agent or "vanilla",  # It is tested as it will play.
            "opponents": [ours.get(other, self._agents[other]) for other in self._seats_after(seat)],
            "seat": seat,
            "summarize": False,
            "reflect": False,
        }
        if (method := method or agent._method) is not None:
            options["method"] = method
        home = Path(options.get("out") or self._home / "learning")
        run = run_near(home, RunSpec(env, options, learns=True), agent._key)
        if run.policy and not run.summary["stopped"]:
            self._keep(seat, run.policy)
        self.reset_game()
        self._env = None  # Its next hands are those of another policy, so they may need another run.
        return run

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
        number, ending = len(self._totals), self._ending
        hand = Hand(number, self._turns.deal, self._seat, self._payoffs, self._turns.decisions)
        hand.id, hand.cards = f"play/{number}", ending.cards
        hand.outcome, hand.revealed = ending.outcome(hand.seat), ending.outcome(None)
        add_scores(hand, self._scorers, [None] * self._game.seats)
        return hand

    def summarize(self, game_result: Hand) -> None:
        """Have each agent that learns as it plays learn from the hand, as its own seat saw it."""
        if not self._ending:
            raise InputError("Call summarize after generate_game_result and before reset_game.")
        for seat in self._files:
            agent, job = self._agents[seat], self._job(seat)
            if not agent._learns_as_it_plays:
                continue
            seen = replace(game_result, seat=seat, outcome=self._ending.outcome(seat))
            with self._session(job) as session:
                reflector = job.new_reflector(job.seed)
                policy = session.run(job.spec.agent.review.after(seen, job.policy, reflector))
                if agent._method is not None:
                    policy = session.run(learn_from_hand(agent._method, seen, policy, reflector))
            self._keep(seat, policy)

    def save_game_result(self, game_result: Hand) -> None:
        """Add the hand to the run, and bring summary.json up to date."""
        if game_result is self._saved:
            return
        with writing(self._folder, check=False) as store:
            if store.phases().get("play", 0) != len(self._totals):  # Someone else has added hands.
                self._totals = Totals(self._game.stake).extend(store.hands("play"))
            store.add_hand("play", len(self._totals), game_result)
            self._totals.add(game_result)
            budget = (self._job(self._seat).budget if self._files else Budget()).with_stored_prices(store)
            record_summary(store, summarise(store, self._totals, "play", self._game.unit, budget.prices))
        self._saved = game_result
        for scorer in self._scorers:
            if isinstance(scorer, FittedScorer):
                scorer.fit([(game_result, [None] * self._game.seats)])

    def reset_game(self) -> None:
        """Forget the finished hand. Beliefs end with it; policies stay."""
        self._payoffs, self._ending = (), None

    def _move(self, state: dict[str, Any], *, training: bool) -> int:
        if (env := calling_env()) is None:
            raise InputError("AgentEnv plays inside env.run. To step an env yourself, use rlcard_agent(env).")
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

    def _check_table(self, env: Any) -> None:
        """Refuse an env that these agents do not fill, or that is not the game of their saved policies."""
        if not isinstance(env, Env):
            raise InputError(f"An AgentEnv needs an RLCard env, such as rlcard.make gives, not {env!r}.")
        if len(self._agents) != env.num_players:
            raise InputError(f"The env has {env.num_players} seats. Call init with that many agents first.")
        game = load_game(env)
        for seat, file in self._files.items():
            agent = self._agents[seat]
            fits = not agent.policy or agent.policy.game in map(normalize_name, (game.family, game.name))
            if not fits and file.path.exists() and not agent._spec.agent.transfer:
                raise InputError(
                    f"{file.path} was learned at {agent.policy.game}, not {game.name}. "
                    "Give this AgentEnv another name."
                )

    def _seats_after(self, seat: int) -> list[int]:
        """The other seats, in the order of play."""
        return [*range(seat + 1, len(self._agents)), *range(seat)]

    def _keep(self, seat: int, policy: Policy) -> None:
        agent = self._agents[seat]
        self._files[seat].save(policy, agent._given)
        agent.policy = policy

    def _sit_at(self, env: Any) -> None:
        self._check_table(env)
        self._game = load_game(env)
        table = self._game.name, self._game.seats
        if table != self._scored_table:  # A scorer keeps what it has fitted, if a new env has the same game.
            self._scored_table, self._scorers = table, self._game.scorers()
        before = self._folder
        self._folder = first_fitting(self._home, partial(self._claim, env))
        if self._folder != before:
            Monitor().tell(f"The run in {before} has other settings, so these hands go in {self._folder}.")
        self._turns = HandInPlay(derive(self._folder.as_posix(), len(self._totals)))
        self._jobs = {}
        self._env = env

    def _claim(self, env: Any, folder: Path) -> Path:
        """Take the folder for the run of these agents, or raise if it holds another."""
        notices: list[str] = []
        ours = {seat: self._agents[seat] for seat in self._files}
        # A policy that stays fixed is part of what the run is, so a test never joins the training hands.
        policies = {seat: one._given if one._learns_as_it_plays else one.policy for seat, one in ours.items()}
        jobs = {seat: self._make_job(seat, env, policies[seat], notices.append) for seat in ours}
        known = {seat: dict(job.settings) for seat, job in jobs.items()}
        names = [
            f"{known[seat]['agent']}@{known[seat]['model']}" if seat in known else self._name(agent)
            for seat, agent in enumerate(self._agents)
        ]
        settings = known.get(self._seat, {"agent": names[self._seat]}) | {
            "source": OWN_LOOP,
            "game": self._game.name,
            "seats": env.num_players,
            "opponents": [names[seat] for seat in self._seats_after(self._seat)],
            "split": None,
            "rotation": "none",
            "players": [job.short_hash + ours[seat]._method_label for seat, job in jobs.items()],
            # The env deals, so no other run can be known to have met these cards.
            "seed": f"that of the env of {folder.as_posix()}",
        }
        fingerprints: dict[str, str | None] = {}
        for job in jobs.values():
            fingerprints |= job.identity.fingerprints
        with writing(folder) as store:
            store.claim(RunIdentity(settings, fingerprints))
            self._totals = Totals(self._game.stake).extend(store.hands("play"))
        Monitor().tell(*notices)
        return folder

    def _name(self, guest: Any) -> str:
        """As it was when first seated, so that a guest in training stays in one run."""
        if id(guest) not in self._guests:
            name = label(guest.job.agent if isinstance(guest, Embedded) else FromRLCard(guest))
            self._guests[id(guest)] = guest, name  # The guest is held, so that its id is never reused.
        return self._guests[id(guest)][1]

    def _make_job(self, seat: int, env: Any, policy: Policy | None, notify: Notify = lambda _: None) -> Job:
        agent = self._agents[seat]
        return make_job(agent._spec_at(env, policy), notify, key=agent._key, source=OWN_LOOP)

    def _job(self, seat: int) -> Job:
        """The seat's agent as it is now."""
        agent = self._agents[seat]
        as_it_is = agent._spec.options, agent.policy
        if seat not in self._jobs or self._jobs[seat][0] != as_it_is:
            self._jobs[seat] = as_it_is, self._make_job(seat, self._env, agent.policy)
        return self._jobs[seat][1]

    @contextmanager
    def _session(self, job: Job) -> Iterator[Session]:
        # Opened for each step, since nothing tells an AgentEnv when its user is done with it.
        with writing(self._folder, check=False) as store:
            yield Session(job, store, None, Monitor())
