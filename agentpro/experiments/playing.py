"""Play hands and sum them up."""

from contextlib import aclosing
from typing import Any

from agentpro.core.sync import wait
from agentpro.evaluation.summary import Tally
from agentpro.experiments.lineup import Lineup
from agentpro.experiments.session import Session, finish, open_session, record_summary
from agentpro.learners.online import review
from agentpro.runtime.monitor import Monitor
from agentpro.settings import PlayOptions
from agentpro.storage.runs import Run


def evaluate(game: Any, *, progress: bool = False, **options: Any) -> Run:
    """Play `game` and store the run: `agentpro play`, with its options as keywords. Call again to resume."""
    monitor = Monitor(progress)
    return play_lineup(Lineup(game, PlayOptions.of(**options), monitor.tell), monitor)


def play_lineup(lineup: Lineup, monitor: Monitor) -> Run:
    options = lineup.options
    with open_session(lineup, lineup.identity(), monitor) as session:
        if options.summarize or options.reflect:
            summary = wait(_play_and_review(session))
        else:
            summary = session.summary(wait(session.play(session.table, "play", resume=True)), "play")
            if options.policy:
                session.store.put("policy", lineup.policy.model_dump())
        record_summary(session.store, session.folder, summary)
    return finish(session.folder, report=options.report)


async def _play_and_review(session: Session) -> dict[str, Any]:
    """One deal at a time, so that each sees the reviews of all before it and none of its own."""
    options, table, policy = session.options, session.table, session.lineup.policy
    numbers, tally, reflector = table.games(options.hands), Tally(), session.reflector()
    with session.progress("play", len(numbers)):
        async with session.within_budget():
            for first in numbers[:: table.games_per_deal]:
                table = table.changed(agent=session.speaker(policy))
                async with aclosing(
                    session.arena.hands(table, range(first, first + table.games_per_deal))
                ) as playing:
                    hands = [hand async for hand in playing]
                session.count(hands, "play", tally)
                for hand in hands:
                    session.show(hand)
                    policy = await review(
                        reflector, policy, hand, summarize=options.summarize, reflect=options.reflect
                    )
    session.keep_policy(policy)
    summary = session.summary(tally, "play")
    summary["warnings"].append(
        "The agent changed between hands, so these figures average over its whole course."
    )
    return summary | {"reflections": reflector.asked, "unusable_reflections": reflector.unusable}
