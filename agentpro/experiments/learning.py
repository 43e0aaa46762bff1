"""Learn a policy, then test it on deals that learning never saw."""

from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence, Set
from contextlib import aclosing
from copy import deepcopy
from typing import NamedTuple, cast, get_args

from agentpro.agents.records import EXPLORED
from agentpro.core import results
from agentpro.core.agent import Bot
from agentpro.core.errors import InputError, PartError, explained
from agentpro.core.fingerprints import digest
from agentpro.core.policy import Guideline, Policy
from agentpro.core.records import Hand
from agentpro.core.results import CurvePoint, CurveUnit, Learning, Results, StepCounts, Summary
from agentpro.core.scorer import add_scores
from agentpro.core.seeds import derive
from agentpro.core.table import Table, known_strategies
from agentpro.evaluation.diagnosis import SLIGHT, Trial, add_verdicts, count_steps, graded_by_test
from agentpro.evaluation.questioning import Questioner, method_for
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import Totals
from agentpro.experiments.job import Job, LearningConfig, label
from agentpro.experiments.phases import TestRole, keep_role, play_phase, role_named, roles_of
from agentpro.experiments.session import Session
from agentpro.experiments.summaries import control_warnings, summarise_session
from agentpro.games.solving.regret import RegretScorer
from agentpro.games.solving.walk import game_tree
from agentpro.learners.lab import Lab, Terms
from agentpro.learners.learner import keeps_a_tally
from agentpro.playbooks.bot import PlaybookBot


class Checkpoint(NamedTuple):
    """A policy that a learner yielded, and the model calls and hands that it had used by then."""

    policy: Policy
    calls: int = 0
    hands: int = 0

    def spent(self, unit: CurveUnit) -> int:
        return self.hands if unit == "hands" else self.calls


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


async def learn_and_test(session: Session, config: LearningConfig) -> Summary:
    """Learn, and then play the test deals with the taught agent, the untaught one and each control."""
    earlier = session.store.get("summary")
    host = LabHost(session)
    lab = _open_lab(session, config, host)
    checkpoints, learning = await _learn(session, config, lab)
    policy = checkpoints[-1].policy
    session.store.forget("summary")  # From here on, a failure leaves an unfinished run.
    for name in "summary.json", "report.html":
        (session.job.folder / name).unlink(missing_ok=True)
    if policy != session.store.policy():  # The stored test hands are of some other policy.
        if earlier and not earlier["learning"]["stopped"] and not learning["stopped"]:
            session.keep_earlier_run()
        for phase, role in roles_of(session.store).items():
            if role in ("result", "control"):
                session.store.drop_phase(phase)
    session.keep_policy(policy)
    if config.options.curve:
        for point in checkpoints:
            name = f"after-{point.spent(config.curve_unit)}-{config.curve_unit}.json"
            point.policy.save(session.job.folder / "checkpoints" / name)

    tables = _test_tables(session.job, config, checkpoints, lab.controls)
    totals = {phase: await play_phase(session, table, phase) for phase, table in tables.items()}
    await _add_exact_regrets(session, tables, totals)
    summary = summarise_session(session, totals["after"], "after")
    summary["learning"] = learning
    _add_tests(learning, config, totals, lab.controls)
    if config.options.curve:
        learning["curve"] = [
            cast(CurvePoint, {config.curve_unit: budget, "phase": phase, "results": totals[phase].summary()})
            for budget, phase, _ in curve_policies(checkpoints, config)
        ]

    tests = {
        phase: Scores.of_phase(session.store, phase, one) for phase, one in results.tests_of(summary).items()
    }
    if "regret" in summary:
        learning["steps"] = host.grade(lab.reflector.hands_shown, [point.policy for point in checkpoints])
    add_verdicts(summary, tests)
    if "share_learned" in learning:
        learning["steps"] = graded_by_test(learning["steps"], tests["after"], tests["before"])
    for phase in "before", "playbook":
        if phase in learning and summary["model"]:
            summary["warnings"] += control_warnings(tests[phase].results, phase)
    if not summary["hands"]:
        summary["warnings"].append(
            "The policy is untested. To keep calls for the test, bound learning with --learn-calls."
        )
    return summary


def _test_tables(
    job: Job, config: LearningConfig, checkpoints: Sequence[Checkpoint], controls: Mapping[str, Policy]
) -> dict[str, Table]:
    """The table of each test by its phase, in the order of play. All meet the same deals."""
    policy, untaught = checkpoints[-1].policy, job.table
    taught = untaught.changed(agent=job.playing_by(policy))
    tables = {"before": untaught} if config.options.before else {}
    tables["after"] = taught
    if policy.lessons and not isinstance(taught.agent, PlaybookBot):
        tables["playbook"] = untaught.changed(agent=PlaybookBot(policy))
    for name, rules in controls.items():
        tables[_control_phase(name, rules)] = untaught.changed(agent=PlaybookBot(rules))
    if config.options.ceiling:
        advised = job.policy.changed(guideline=Guideline(strategy=job.game.sound_advice()))
        tables["ceiling"] = untaught.changed(agent=job.playing_by(advised))
    for number, opponents in enumerate(config.test_opponents, 1):
        tables[f"{results.transfer_prefix(number)}after"] = taught.changed(opponents=opponents)
        if config.options.before:
            tables[f"{results.transfer_prefix(number)}before"] = untaught.changed(opponents=opponents)
    for _, phase, ready in curve_policies(checkpoints, config):
        tables.setdefault(phase, untaught.changed(agent=job.playing_by(ready)))
    return tables


def _control_phase(name: str, rules: Policy) -> str:
    """Other rules get another phase, so that they are never given these hands."""
    return f"control-{name.replace('_', '-')}-{digest(rules.model_dump_json())[:6]}"


async def _add_exact_regrets(
    session: Session, tables: Mapping[str, Table], totals: Mapping[str, Totals]
) -> None:
    """This comes last, so that it takes no calls from a test. A spent budget leaves a regret sampled."""
    if session.stopped:
        return
    async with session.within_budget():
        for phase, table in tables.items():
            totals[phase].exact_regrets = [await exact_regret(session, table, totals[phase].summary())]
    session.stopped = None


def _add_tests(
    learning: Learning, config: LearningConfig, totals: Mapping[str, Totals], controls: Mapping[str, Policy]
) -> None:
    """Write the results of the tests other than the taught agent's own into the account of learning."""
    for usual in "before", "playbook", "ceiling":
        if usual in totals:
            learning[usual] = totals[usual].summary()
    for name, rules in controls.items():
        phase = _control_phase(name, rules)
        learning.setdefault("controls", {})[name] = results.Control(
            phase=phase, results=totals[phase].summary()
        )
    for number, opponents in enumerate(config.test_opponents, 1):
        prefix = results.transfer_prefix(number)
        transfer = results.Transfer(
            opponents=list(map(label, opponents)), after=totals[f"{prefix}after"].summary()
        )
        if f"{prefix}before" in totals:
            transfer["before"] = totals[f"{prefix}before"].summary()
        learning.setdefault("transfers", []).append(transfer)


async def _learn(session: Session, config: LearningConfig, lab: Lab) -> tuple[list[Checkpoint], Learning]:
    """The first policy and all that the learner yields, and the account of what it took."""
    journal, start = session.journal, session.job.policy
    policy = start
    checkpoints = [Checkpoint(start)]
    with session.progress("learning", None), journal.allowance.learning(config.options.learn_calls):
        async with session.within_budget(), aclosing(_policies(config, lab, start)) as policies:
            async for policy in policies:
                calls = journal.allowance.needed
                checkpoints.append(Checkpoint(policy, calls, lab.hands_played))
                lab.log("policy", calls=calls, policy=policy.model_dump(exclude_defaults=True))
    session.store.put("events", lab.events())
    learning = Learning(
        method=config.method,
        evidence=config.evidence,
        calls=journal.allowance.needed,
        hands=lab.hands_played,
        rollouts=lab.rollouts,
        stopped=session.stopped,
        reflections=lab.reflector.asked,
        unusable_reflections=lab.reflector.unusable,
        lessons_by_author=dict(Counter(lesson.author for lesson in policy.lessons)),
    )
    if (cost := journal.cost_of()) is not None:
        learning["cost"] = cost
    session.stopped = None  # The end of learning's budget is not the end of the test's.
    graded = "to show the reflector the true chances" if lab.reflector.annotate else ""
    if uses := "; ".join(filter(None, [lab.simulator_use if lab.rollouts else "", graded])):
        learning["simulator"] = uses
    if policy.changed(retrieval=None) == start.changed(retrieval=None) and not policy.heuristics:
        learning["unchanged"] = True
    return checkpoints, learning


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


def _open_lab(session: Session, config: LearningConfig, host: LabHost) -> Lab:
    job, policy = session.job, session.job.policy
    seed = config.seed
    if policy != Policy(game=policy.game):  # Going on from a policy takes new deals, not those it came from.
        seed = derive(seed, policy.model_dump_json(exclude_defaults=True))
    visible = tuple(scorer for scorer in job.table.scorers if not scorer.oracle)
    # The seats of a user's game may have different roles, and it learns each that it is tested in.
    in_turn = job.table.rotation != "none" and not job.game.vetted
    table = job.table.single_hands().changed(seed=seed, scorers=visible, seats_in_turn=in_turn)
    reflector = job.new_reflector(config.seed, reveal=config.options.reveal)
    terms = Terms(config.train_deals, config.evidence, config.options.learn_calls, config.options.learn_hands)
    return Lab(table, job.playing_by, reflector, terms, host)


def curve_policies(
    checkpoints: Sequence[Checkpoint], config: LearningConfig
) -> Iterator[tuple[int, str, Policy]]:
    """Each budget, the phase of its test, and the last policy that was ready within it.

    Equal policies share a phase, and so are tested once.
    """
    untaught, final, unit = checkpoints[0].policy, checkpoints[-1].policy, config.curve_unit
    for budget in sorted({0, *config.options.curve}) if config.options.curve else ():
        ready = [point.policy for point in checkpoints if point.spent(unit) <= budget]
        policy = ready[-1] if budget else untaught
        if policy == final:
            yield budget, "after", policy
        elif policy != untaught:
            yield budget, f"checkpoint-{digest(policy.model_dump_json())}", policy
        elif not config.is_later_seed:
            yield budget, "before", policy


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
