"""Learn a policy, then test it on deals that learning never saw."""

from collections import Counter
from contextlib import aclosing
from copy import deepcopy
from typing import Any

from agentpro.agents.llm import LLMAgent
from agentpro.core.errors import InputError, unknown
from agentpro.core.policy import Policy, tidy
from agentpro.core.records import Hand
from agentpro.core.scorer import add_scores
from agentpro.core.seeds import derive
from agentpro.core.sync import wait
from agentpro.evaluation.comparison import Scores, difference
from agentpro.experiments.lineup import Lineup
from agentpro.experiments.session import Session, finish, open_session, record_summary
from agentpro.games.bots import PlaybookBot
from agentpro.learners import METHODS, Learner
from agentpro.learners.lab import Lab
from agentpro.runtime.monitor import Monitor
from agentpro.settings import LearnOptions
from agentpro.storage.runs import Run


def learn(game: Any, *, progress: bool = False, **options: Any) -> Run:
    """Learn at `game` and test the result: `agentpro learn`, with its options as keywords."""
    monitor = Monitor(progress)
    return learn_lineup(learning_lineup(game, LearnOptions.of(**options), monitor), monitor)


def learning_lineup(game: Any, settings: LearnOptions, monitor: Monitor) -> Lineup:
    if (method := tidy(settings.method)) not in METHODS:
        raise unknown("method", str(method), METHODS)
    if settings.summarize or settings.reflect:
        raise InputError("--summarize and --reflect are for play: they would go on learning during the test.")
    style = METHODS[method][1]
    settings = settings.model_copy(update={"method": method, "agent": settings.agent or style})
    lineup = Lineup(game, settings, monitor.tell)
    if not isinstance(lineup.agent, LLMAgent):
        raise InputError(f"{lineup.agent.name} cannot learn in words. Give --agent a language-model style.")
    return lineup


def learn_lineup(lineup: Lineup, monitor: Monitor) -> Run:
    settings = lineup.options
    assert isinstance(settings, LearnOptions)
    learner = METHODS[settings.method][0]
    with open_session(lineup, lineup.identity(), monitor) as session:
        record_summary(session.store, session.folder, wait(_learn_and_test(session, settings, learner)))
    return finish(session.folder, report=settings.report)


async def _learn_and_test(session: Session, options: LearnOptions, learner: Learner) -> dict[str, Any]:
    start = session.lineup.policy
    policy, learning = await _learn(session, options, learner)
    session.withdraw_summary()
    session.keep_policy(policy)

    agents: dict[str, Any] = {"before": session.speaker(start)} if options.before else {}
    agents["after"] = session.speaker(policy)
    if policy.lessons:
        agents["playbook"] = PlaybookBot(policy)
    tallies = {
        phase: await session.play(session.table.changed(agent=agent), phase)
        for phase, agent in agents.items()
    }

    summary = session.summary(tallies.pop("after"), "after")
    for phase, tally in tallies.items():
        learning[phase] = tally.summary()
        summary["warnings"] += [
            f"{w} ({phase})" for w in learning[phase]["warnings"] if w.startswith("FALLBACKS")
        ]
    if summary["hands"] and options.before and learning["before"]["hands"]:
        learning["comparison"] = difference(
            *(Scores.of(phase, session.store.scores(phase)) for phase in ("after", "before"))
        )
    if not summary["hands"]:
        summary["warnings"].append(
            "The policy is untested. To keep calls for the test, bound learning with --learn-calls."
        )
    return summary | {"learning": learning}


async def _learn(session: Session, options: LearnOptions, learner: Learner) -> tuple[Policy, dict[str, Any]]:
    journal, policy, grade = (
        session.journal,
        session.lineup.policy,
        [one for one in session.table.scorers if one.oracle],
    )

    def keep(phase: str, number: int, hand: Hand) -> None:
        if grade:  # On a copy, so that the learner never sees what the solver says.
            add_scores(hand := deepcopy(hand), grade, ())
        session.store.add_hand(phase, number, hand)

    # Learning that goes on from a policy gets new deals, not those that the policy came from.
    blank = policy == Policy(game=policy.game)
    seed = options.seed if blank else derive(options.seed, policy.model_dump_json(exclude_defaults=True))
    lab = Lab(
        options,
        session.table.changed(
            seed=seed,
            split="train",
            rotation="none",
            scorers=tuple(one for one in session.table.scorers if not one.oracle),
        ),
        session.speaker(policy),
        session.arena,
        session.reflector(reveal=options.reveal),
        keep,
        lambda: journal.needed,
        session.monitor.describe,
    )
    with session.progress("learning", None), journal.learning(options.learn_calls):
        async with session.within_budget(), aclosing(learner(lab, policy)) as policies:
            async for policy in policies:
                lab.log("policy", calls=journal.needed, policy=policy.model_dump(exclude_defaults=True))
    stopped, session.stopped = session.stopped, None
    session.store.put("events", lab.events)
    return policy, {
        "method": options.method,
        "calls": journal.needed,
        "stopped": stopped,
        "reflections": lab.reflector.asked,
        "unusable_reflections": lab.reflector.unusable,
        "lessons_by_author": dict(Counter(lesson.author for lesson in policy.lessons)),
    }
