"""Learn a policy, then test it on deals that learning never saw."""

from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from agentpro.core.errors import AgentProError, PartError, describe_exception
from agentpro.core.policy import Guideline, Policy
from agentpro.core.results import Comparison, Learning, Results, Summary, Transfer
from agentpro.core.seeds import derive
from agentpro.evaluation.comparison import difference
from agentpro.evaluation.diagnosis import graded_by_test, share_learned
from agentpro.evaluation.scores import Scores
from agentpro.experiments.curve import Checkpoint, measure_curve, save_checkpoints
from agentpro.experiments.job import LearningConfig, label
from agentpro.experiments.lab_host import TAUGHT_PHASES, LabHost
from agentpro.experiments.phases import play_phase
from agentpro.experiments.results import (
    control_warnings,
    keep_policy,
    stored_policy,
    summarise_session,
    withdraw_summary,
)
from agentpro.experiments.session import Session
from agentpro.games.bots import PlaybookBot
from agentpro.learners.lab import Lab


async def learn_and_test(session: Session, config: LearningConfig) -> Summary:
    """Learn, and then play the test deals with the agent as it was before and as it is after."""
    earlier = session.store.get("summary")
    host = LabHost(session)
    lab = _open_lab(session, config, host)
    checkpoints, learning = await _learn(session, config, lab)
    policy = checkpoints[-1].policy
    withdraw_summary(session)
    if policy != stored_policy(session.store):  # The stored test hands are of some other policy.
        if earlier and not earlier["learning"]["stopped"] and not learning["stopped"]:
            session.keep_earlier_run()
        for phase in TAUGHT_PHASES:
            session.store.drop_phase(phase)
    keep_policy(session, policy)

    job, table = session.job, session.job.table
    if config.test_before:
        learning["before"] = (await play_phase(session, table, "before")).summary()
    after = await play_phase(session, table.changed(agent=job.playing_by(policy)), "after")
    if policy.lessons:
        playbook = await play_phase(session, table.changed(agent=PlaybookBot(policy)), "playbook")
        learning["playbook"] = playbook.summary()
    if config.sound_advice:
        advised = job.playing_by(job.policy.changed(guideline=Guideline(strategy=config.sound_advice)))
        learning["ceiling"] = (await play_phase(session, table.changed(agent=advised), "ceiling")).summary()
    if config.test_opponents:
        learning["transfer"] = await _test_transfer(session, config, policy)
    if config.curve:
        save_checkpoints(session, checkpoints)
        learning["curve"] = await measure_curve(session, checkpoints, config)

    summary = summarise_session(session, after, "after")
    summary["learning"] = learning
    if comparison := _compare(session, "", summary, learning.get("before")):
        learning["comparison"] = comparison
        for seat in summary.get("seats", ()):
            sides = ("after", summary), ("before", learning["before"])
            seat["comparison"] = difference(
                *(Scores.of_phase(session.store, phase, results, seat["seat"]) for phase, results in sides)
            )
    if "regret" in summary:
        learning["steps"] = host.grade(lab.reflector.hands_shown, [point.policy for point in checkpoints])
    if "steps" in learning and "comparison" in learning:
        taught = Scores.of_phase(session.store, "after", summary)
        untaught = Scores.of_phase(session.store, "before", learning["before"])
        learning["share_learned"] = share_learned(taught, untaught)
        learning["steps"] = graded_by_test(learning["steps"], taught, untaught)
    for phase, control in ("before", learning.get("before")), ("playbook", learning.get("playbook")):
        if control:
            summary["warnings"] += control_warnings(control, phase)
    if not summary["hands"]:
        summary["warnings"].append(
            "The policy is untested. To keep calls for the test, bound learning with --learn-calls."
        )
    return summary


async def _learn(session: Session, config: LearningConfig, lab: Lab) -> tuple[list[Checkpoint], Learning]:
    """The first policy and all that the learner yields, and the account of what it took."""
    journal, start = session.journal, session.job.policy
    policy = start
    checkpoints = [Checkpoint(0, start)]
    with session.progress("learning", None), journal.learning(config.max_calls):
        async with session.within_budget(), aclosing(_policies(config, lab, start)) as policies:
            async for policy in policies:
                checkpoints.append(Checkpoint(journal.needed, policy))
                lab.log("policy", calls=journal.needed, policy=policy.model_dump(exclude_defaults=True))
    session.store.put("events", lab.events())
    learning = Learning(
        method=config.method,
        calls=journal.needed,
        stopped=session.stopped,
        reflections=lab.reflector.asked,
        unusable_reflections=lab.reflector.unusable,
        lessons_by_author=dict(Counter(lesson.author for lesson in policy.lessons)),
    )
    if (cost := journal.cost_of()) is not None:
        learning["cost"] = cost
    session.stopped = None  # The end of learning's budget is not the end of the test's.
    graded = "to show the reflector the true chances" if lab.reflector.sees_forecast_errors else ""
    if uses := "; ".join(filter(None, [lab.simulator_use, graded])):
        learning["simulator"] = uses
    if policy.changed(retrieval=None) == start.changed(retrieval=None) and not policy.heuristics:
        learning["unchanged"] = True
    return checkpoints, learning


async def _policies(config: LearningConfig, lab: Lab, start: Policy) -> AsyncGenerator[Policy, None]:
    """What the learner yields, with its failures put in words."""
    try:
        policies: AsyncIterator[Policy] = config.learner.learn(lab, start)
        if not isinstance(policies, AsyncIterator):
            getattr(policies, "close", lambda: None)()
            raise PartError(f"The learner {config.method} must be an async function that yields policies.")
        async for policy in policies:
            if not isinstance(policy, Policy):
                raise PartError(f"The learner {config.method} must yield an agentpro.Policy, not {policy!r}.")
            yield policy
    except AgentProError:
        raise
    except Exception as error:
        raise PartError(f"The learner {config.method} failed: {describe_exception(error)}") from error


def _open_lab(session: Session, config: LearningConfig, host: LabHost) -> Lab:
    job, policy = session.job, session.job.policy
    seed = config.seed
    if policy != Policy(game=policy.game):  # Going on from a policy takes new deals, not those it came from.
        seed = derive(seed, policy.model_dump_json(exclude_defaults=True))
    visible = tuple(scorer for scorer in job.scorers if not scorer.oracle)
    # The seats of a user's game may have different roles, and it learns each that it is tested in.
    in_turn = job.rotation != "none" and not job.game.vetted
    table = job.table.single_hands().changed(seed=seed, scorers=visible, seats_in_turn=in_turn)
    reflector = job.new_reflector(config.seed, reveal=config.reveal)
    return Lab(table, job.playing_by, reflector, config.train_deals, host)


async def _test_transfer(session: Session, config: LearningConfig, policy: Policy) -> Transfer:
    """Test against the opponents that learning never met."""
    table = session.job.table.changed(opponents=config.test_opponents)
    taught = table.changed(agent=session.job.playing_by(policy))
    after = await play_phase(session, taught, "transfer-after")
    transfer = Transfer(opponents=list(map(label, config.test_opponents)), after=after.summary())
    if config.test_before:
        transfer["before"] = (await play_phase(session, table, "transfer-before")).summary()
    if comparison := _compare(session, "transfer-", transfer["after"], transfer.get("before")):
        transfer["comparison"] = comparison
    return transfer


def _compare(session: Session, prefix: str, after: Results, before: Results | None) -> Comparison | None:
    if not (before and before["hands"] and after["hands"]):
        return None
    return difference(
        Scores.of_phase(session.store, f"{prefix}after", after),
        Scores.of_phase(session.store, f"{prefix}before", before),
    )
