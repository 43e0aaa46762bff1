"""Learn a policy, then test it on deals that learning never saw."""

from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence, Set
from contextlib import aclosing
from copy import deepcopy
from typing import Any, NamedTuple, get_args

from agentpro.agents.records import EXPLORED
from agentpro.core.agent import Bot
from agentpro.core.errors import InputError, PartError, explained
from agentpro.core.fingerprints import digest
from agentpro.core.policy import Guideline, Policy
from agentpro.core.records import Hand
from agentpro.core.results import Learning, Results, StepCounts, Summary, tests_of, transfer_prefix
from agentpro.core.scorer import add_scores
from agentpro.core.seeds import derive
from agentpro.core.table import Table, known_strategies
from agentpro.evaluation.diagnosis import SLIGHT, Trial, add_verdicts, count_steps
from agentpro.evaluation.questioning import Questioner, method_for
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import Totals
from agentpro.experiments.job import LearningConfig, label
from agentpro.experiments.phases import TestRole, keep_role, play_phase, role_named, roles_of
from agentpro.experiments.session import Session
from agentpro.experiments.summaries import control_warnings, summarise_session
from agentpro.games.solving.regret import RegretScorer
from agentpro.games.solving.walk import game_tree
from agentpro.learners.lab import Lab, Terms
from agentpro.learners.learner import keeps_a_tally
from agentpro.playbooks.bot import PlaybookBot


class Checkpoint(NamedTuple):
    """A policy that a learner yielded, and the calls or hands that it had spent by then."""

    policy: Policy
    spent: int = 0


class LabHost:
    """Gives a lab the run's arena and store. It grades the hands of learning where no learner can see."""

    def __init__(self, session: Session) -> None:
        self.workers = session.arena.workers
        self.hands = session.arena.hands
        self.report_progress = session.monitor.describe
        self._session = session
        self._oracles = [scorer for scorer in session.job.table.scorers if scorer.oracle]
        self._trials = {session.job.policy: Trial(session.job.policy)}
        self._mistaken: dict[str, bool] = {}
        self._phases: set[str] = set()

    @property
    def calls(self) -> int:
        return self._session.journal.allowance.needed

    def keep(self, table: Table, phase: str, number: int, hand: Hand, policy: Policy | None) -> None:
        if phase not in self._phases:
            self._open_phase(phase, table)
        if self._oracles:  # On a copy, so that the learner never sees what a solver says.
            hand = deepcopy(hand)
            players = table.changed(opponents=self._session.job.table.opponents).players(number)
            add_scores(hand, self._oracles, known_strategies(players, hand.seat))
        self._session.store.add_hand(phase, number, hand)
        if hand.regret is not None:
            chosen = (decision for decision in hand.own_decisions if EXPLORED not in decision.notes)
            self._mistaken[hand.id] = any((decision.cost or 0) > SLIGHT for decision in chosen)
            if policy:
                trial = self._trials.setdefault(policy, Trial(policy))
                trial.regrets[hand.seed, hand.rotation] = hand.regret

    def _open_phase(self, phase: str, table: Table) -> None:
        role = role_named(phase)
        if role in get_args(TestRole):
            raise InputError(f"The phase {phase!r} is kept for the test. Give these hands another name.")
        if role in ("training", "dev"):
            role = "dev" if table.split == "dev" else "training"
        keep_role(self._session.store, phase, role)
        self._phases.add(phase)

    def grade(self, hands_shown: Set[str], yielded: Sequence[Policy]) -> StepCounts:
        """The learner's steps, by the hands that its reflector was shown and the policies that it played."""
        mistaken = {name: verdict for name, verdict in self._mistaken.items() if name in hands_shown}
        return count_steps(mistaken, list(self._trials.values()), yielded)


class LearningRun:
    """A run that learns a policy and then tests it."""

    def __init__(self, session: Session, config: LearningConfig) -> None:
        self._session, self._config = session, config
        self._job, self._options = session.job, config.options
        self._host = LabHost(session)
        self._unit = "hands" if config.options.learn_hands else "calls"  # What a curve runs over.
        self._checkpoints = [Checkpoint(self._job.policy)]

    async def learn_and_test(self) -> Summary:
        """Learn, and then play the test deals with the taught agent, the untaught one and each control."""
        session, lab = self._session, self._open_lab()
        learning = await self._learn(lab)
        self._keep_policies(learning)
        tables = self._test_tables(lab.controls)
        totals = {phase: await play_phase(session, table, phase) for phase, table in tables.items()}
        if not session.stopped:  # This comes last, so that it takes no calls from a test.
            async with session.within_budget():
                for phase, test in totals.items():
                    test.exact_regrets = [await exact_regret(session, tables[phase], test.summary())]
            session.stopped = None  # A spent budget only leaves a regret sampled.

        summary = summarise_session(session, totals["after"], "after")
        summary["learning"] = learning
        self._add_tests(learning, totals, lab.controls)
        tests = {name: Scores.of_phase(session.store, name, one) for name, one in tests_of(summary).items()}
        if "regret" in summary:
            yielded = [point.policy for point in self._checkpoints]
            learning["steps"] = self._host.grade(lab.reflector.hands_shown, yielded)
        add_verdicts(summary, tests)
        for phase in "before", "playbook":
            if phase in learning and summary["model"]:
                summary["warnings"] += control_warnings(tests[phase].results, phase)
        if not summary["hands"]:
            summary["warnings"].append(
                "The policy is untested. To keep calls for the test, bound learning with --learn-calls."
            )
        return summary

    def _open_lab(self) -> Lab:
        job, config, options = self._job, self._config, self._options
        seed = config.seed
        if job.policy != Policy(game=job.policy.game):  # Going on from a policy takes new deals.
            seed = derive(seed, job.policy.model_dump_json(exclude_defaults=True))
        visible = tuple(scorer for scorer in job.table.scorers if not scorer.oracle)
        # The seats of a user's game may have different roles, and it learns each that it is tested in.
        in_turn = job.table.rotation != "none" and not job.game.vetted
        table = job.table.single_hands().changed(seed=seed, scorers=visible, seats_in_turn=in_turn)
        reflector = job.new_reflector(config.seed, reveal=options.reveal)
        terms = Terms(config.train_deals, config.evidence, options.learn_calls, options.learn_hands)
        return Lab(table, job.playing_by, reflector, terms, self._host)

    async def _learn(self, lab: Lab) -> Learning:
        """Note each policy that the learner yields, and give the account of what that took."""
        session, allowance = self._session, self._session.journal.allowance
        policy = start = self._job.policy
        with session.progress("learning", None), allowance.learning(self._options.learn_calls):
            async with session.within_budget(), aclosing(_policies(self._config, lab, start)) as policies:
                async for policy in policies:
                    spent = lab.hands_played if self._unit == "hands" else allowance.needed
                    self._checkpoints.append(Checkpoint(policy, spent))
                    lab.log("policy", calls=allowance.needed, policy=policy.model_dump(exclude_defaults=True))
        session.store.put("events", lab.events())
        learning = Learning(
            method=self._config.method,
            evidence=self._config.evidence,
            calls=allowance.needed,
            hands=lab.hands_played,
            rollouts=lab.rollouts,
            stopped=session.stopped,
            reflections=lab.reflector.asked,
            unusable_reflections=lab.reflector.unusable,
            lessons_by_author=dict(Counter(lesson.author for lesson in policy.lessons)),
        )
        if (cost := session.journal.cost_of()) is not None:
            learning["cost"] = cost
        session.stopped = None  # The end of learning's budget is not the end of the test's.
        graded = "to show the reflector the true chances" if lab.reflector.annotate else ""
        if uses := "; ".join(filter(None, [lab.simulator_use if lab.rollouts else "", graded])):
            learning["simulator"] = uses
        if policy.changed(retrieval=None) == start.changed(retrieval=None) and not policy.heuristics:
            learning["unchanged"] = True
        return learning

    def _keep_policies(self, learning: Learning) -> None:
        """Store what was learned. The old summary goes first, so that a failure leaves an unfinished run."""
        store, policy = self._session.store, self._checkpoints[-1].policy
        earlier = store.get("summary")
        store.forget("summary")
        for name in "summary.json", "report.html":
            (store.folder / name).unlink(missing_ok=True)
        if policy != store.policy():  # The stored test hands are of some other policy.
            if earlier and not earlier["learning"]["stopped"] and not learning["stopped"]:
                self._session.keep_earlier_run()
            for phase, role in roles_of(store).items():
                if role in ("result", "control"):
                    store.drop_phase(phase)
        self._session.keep_policy(policy)
        for point in self._checkpoints if self._options.curve else ():
            point.policy.save(store.folder / "checkpoints" / f"after-{point.spent}-{self._unit}.json")

    def _test_tables(self, controls: Mapping[str, Policy]) -> dict[str, Table]:
        """The table of each test by its phase, in the order of play. All meet the same deals."""
        job, policy = self._job, self._checkpoints[-1].policy
        agents = {"before": job.agent} if self._options.before else {}
        agents["after"] = job.playing_by(policy)
        if policy.lessons and not isinstance(agents["after"], PlaybookBot):
            agents["playbook"] = PlaybookBot(policy)
        agents |= {_control_phase(name, rules): PlaybookBot(rules) for name, rules in controls.items()}
        if self._options.ceiling:
            advice = Guideline(strategy=job.game.sound_advice())
            agents["ceiling"] = job.playing_by(job.policy.changed(guideline=advice))
        tables = {phase: job.table.changed(agent=agent) for phase, agent in agents.items()}
        for number, opponents in enumerate(self._config.test_opponents, 1):
            for phase in ("after", "before") if self._options.before else ("after",):
                tables[transfer_prefix(number) + phase] = tables[phase].changed(opponents=opponents)
        for _, phase, ready in self._curve():
            tables.setdefault(phase, job.table.changed(agent=job.playing_by(ready)))
        return tables

    def _add_tests(self, learning: Learning, totals: dict[str, Totals], controls: dict[str, Policy]) -> None:
        """Write the results of the tests other than the taught agent's own into the account of learning."""
        tests = {phase: test.summary() for phase, test in totals.items() if phase != "after"}
        for usual in "before", "playbook", "ceiling":
            if usual in tests:
                learning[usual] = tests[usual]
        for name, rules in controls.items():
            phase = _control_phase(name, rules)
            learning.setdefault("controls", {})[name] = {"phase": phase, "results": tests[phase]}
        for number, opponents in enumerate(self._config.test_opponents, 1):
            prefix, transfers = transfer_prefix(number), learning.setdefault("transfers", [])
            transfers.append({"opponents": list(map(label, opponents)), "after": tests[f"{prefix}after"]})
            if self._options.before:
                transfers[-1]["before"] = tests[f"{prefix}before"]
        if self._options.curve:  # A later seed may have no point of its own.
            learning["curve"] = []
        for budget, phase, _ in self._curve():
            point: Any = {self._unit: budget, "phase": phase, "results": totals[phase].summary()}
            learning["curve"].append(point)

    def _curve(self) -> Iterator[tuple[int, str, Policy]]:
        """Each budget of the curve, the phase of its test, and the last policy that was ready within it.

        Equal policies share a phase, and so are tested once.
        """
        untaught, final = self._job.policy, self._checkpoints[-1].policy
        for budget in sorted({0, *self._options.curve}) if self._options.curve else ():
            ready = [point.policy for point in self._checkpoints if point.spent <= budget]
            policy = ready[-1] if budget else untaught
            if policy == final:
                yield budget, "after", policy
            elif policy != untaught:
                yield budget, f"checkpoint-{digest(policy.model_dump_json())}", policy
            elif not self._config.is_later_seed:
                yield budget, "before", policy


async def _policies(config: LearningConfig, lab: Lab, start: Policy) -> AsyncGenerator[Policy, None]:
    """What the learner yields, with its failures put in words."""
    if lab.evidence in ("tally", "redeals") and not keeps_a_tally(config.learner):
        await lab.gather_tally()
    with explained(f"The learner {config.method} failed"):
        policies: AsyncIterator[Policy] = config.learner.learn(lab, start)
        if not isinstance(policies, AsyncIterator):
            getattr(policies, "close", lambda: None)()
            raise PartError(f"The learner {config.method} must be an async function that yields policies.")
        async for policy in policies:
            if not isinstance(policy, Policy):
                raise PartError(f"The learner {config.method} must yield an agentpro.Policy, not {policy!r}.")
            yield policy


def _control_phase(name: str, rules: Policy) -> str:
    """Other rules get another phase, so that they are never given these hands."""
    return f"control-{name.replace('_', '-')}-{digest(rules.model_dump_json())[:6]}"


async def exact_regret(session: Session, table: Table, test: Results) -> float | None:
    """The regret of the table's agent, found by asking it in each information set that it can reach.

    None if the game is not solved, if the agent is not deterministic, or if it might have to be asked
    more often than it was in its `test`.
    """
    method, job = method_for(table.agent), session.job
    is_solved = any(isinstance(scorer, RegretScorer) for scorer in table.scorers) and "regret" in test
    if not is_solved or job.spec.play.match or method not in ("strategy", "deterministic"):
        return None
    tree, [opponent] = game_tree(table.game), table.opponents
    assert isinstance(opponent, Bot), "Only a hand against a bot has a regret."
    seats = Counter(table.agents_seat(number) for number in range(table.rotations))
    faced = {seat: tree.seats[1 - seat].behaviour(opponent.strategy) for seat in seats}
    reachable = {seat: tree.reachable(seat, faced[seat]) for seat in seats}
    questions = sum(tree.seats[seat].most_choices(reachable[seat]) for seat in seats)
    if method == "deterministic" and questions > sum(test["actions"].values()):
        return None

    regret = 0.0
    for seat, games in seats.items():
        questioner = Questioner(
            table.agent, tree.seats[seat], seed=job.seed, width=session.width, reachable=reachable[seat]
        )
        behaviour = (await questioner.answers()).behaviour
        _, best = tree.best_response(seat, faced[seat])
        regret += (best - tree.payoff(seat, behaviour, faced[seat])) * games / table.rotations
    return max(0.0, regret)
