"""Ask an agent about every place in the Blackjack chart."""

from pathlib import Path
from typing import Any

from agentpro.agents.human import Human
from agentpro.core.agent import decide
from agentpro.core.errors import InputError
from agentpro.core.files import write_json
from agentpro.core.seeds import derive
from agentpro.core.sync import together, wait
from agentpro.experiments.lineup import Lineup, label
from agentpro.experiments.session import Session, open_session
from agentpro.runtime.monitor import Monitor
from agentpro.settings import PlayOptions


def ask_chart(spec: Any, monitor: Monitor, **options: Any) -> tuple[dict[str, Any], Path]:
    """What chart.json holds, and its folder. The calls are journaled there, so a rerun is free."""
    lineup = Lineup(spec, PlayOptions.of(**options), monitor.tell)
    if not (chart := lineup.game.strategy_chart()):
        raise InputError("Only one-seat Blackjack has a chart.")
    if isinstance(lineup.agent, Human):
        raise InputError("A chart asks 280 questions at once, so it is not for a human.")
    with open_session(lineup, lineup.identity() | {"source": "chart", "method": "chart"}, monitor) as session:
        fallbacks = wait(_ask(session, chart))
        result = {
            "agent": label(lineup.agent),
            "cells": chart.describe()["chart"],
            "optimal": chart.describe()["optimal"],
            "fallbacks": fallbacks,
            "model_calls": session.journal.sent,
        }
    write_json(session.folder / "chart.json", result)
    return result, session.folder


async def _ask(session: Session, chart: Any) -> int:
    views = chart.questions()

    async def ask(number: int, view: Any) -> bool:
        seed = derive(session.options.seed, "chart", number)
        decision = await decide(session.table.agent, view, [], seed, describe=False)
        chart.answer(view, decision.action)
        session.monitor.advance()
        return decision.fallback

    with session.progress("chart", len(views)):
        async with session.within_budget():
            return sum(await together(ask(number, view) for number, view in enumerate(views)))
    raise InputError(f"The chart is unfinished: {session.stopped}. Rerun with a larger budget to go on.")
