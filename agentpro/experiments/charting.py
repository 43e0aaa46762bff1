"""Ask an agent about every place in a game's strategy chart."""

from typing import Any

from agentpro.core.agent import decide
from agentpro.core.errors import InputError
from agentpro.core.files import write_json
from agentpro.core.observation import Observation
from agentpro.core.seeds import derive
from agentpro.core.sync import together
from agentpro.experiments.job import Job, label
from agentpro.experiments.session import Session, open_session
from agentpro.runtime.monitor import Monitor


def ask_chart(job: Job, monitor: Monitor) -> dict[str, Any]:
    """Write chart.json, and return what it holds. The calls are stored beside it, so a rerun is free."""
    chart = job.game.strategy_chart()
    if not chart:
        raise InputError("Only one-seat Blackjack has a chart.")
    if job.has_human:
        raise InputError(
            f"A chart asks {len(chart.questions())} questions at once, so it is not for a human."
        )
    with open_session(job, monitor) as session:
        fallbacks = session.run(_ask(session, chart))
    drawn = chart.describe()
    result = {
        "agent": label(job.agent),
        "cells": drawn["chart"],
        "optimal": drawn["optimal"],
        "fallbacks": fallbacks,
        "model_calls": session.journal.sent,
    }
    write_json(job.folder / "chart.json", result)
    return result


async def _ask(session: Session, chart: Any) -> int:
    """Fill in the chart, and return how many of the answers were fallbacks."""
    job, questions = session.job, chart.questions()

    async def ask(number: int, question: Observation) -> bool:
        seed = derive(job.seed, "chart", number)
        decision = await decide(job.agent, question, [], seed, describe=False)
        chart.answer(question, decision.action)
        session.monitor.advance()
        return decision.fallback

    with session.progress("chart", len(questions)):
        async with session.within_budget():
            return sum(await together(ask(*numbered) for numbered in enumerate(questions)))
    raise InputError(f"The chart is unfinished: {session.stopped}. Rerun with a larger budget to go on.")
