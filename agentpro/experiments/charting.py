"""Ask an agent about every place in a game's strategy chart."""

from itertools import starmap
from typing import Any

from agentpro.core.agent import decide
from agentpro.core.errors import InputError
from agentpro.core.files import write_json
from agentpro.core.records import Observation
from agentpro.core.seeds import derive
from agentpro.core.sync import together
from agentpro.experiments.job import Job, label
from agentpro.experiments.session import open_session
from agentpro.runtime.monitor import Monitor


def ask_chart(job: Job, monitor: Monitor) -> dict[str, Any]:
    """Write chart.json, and return what it holds. The calls are stored beside it, so a rerun is free."""
    chart = job.game.strategy_chart()
    if not chart:
        raise InputError("Only one-seat Blackjack has a chart.")
    questions = chart.questions()
    if job.has_human:
        raise InputError(f"A chart asks {len(questions)} questions at once, so it is not for a human.")

    async def ask(number: int, question: Observation) -> bool:
        """Fill in one place, and say whether the answer was a fallback."""
        decision = await decide(job.agent, question, [], derive(job.seed, "chart", number), describe=False)
        chart.answer(question, decision.action)
        monitor.advance()
        return decision.fallback

    async def ask_all() -> int:
        async with session.within_budget():
            return sum(await together(starmap(ask, enumerate(questions))))
        raise InputError(f"The chart is unfinished: {session.stopped}. Rerun with a larger budget to go on.")

    with open_session(job, monitor) as session, session.progress("chart", len(questions)):
        fallbacks = session.run(ask_all())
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
