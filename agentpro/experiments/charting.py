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
from agentpro.games.blackjack import solver
from agentpro.games.blackjack.chart import Chart, optimal_chart, questions
from agentpro.games.blackjack.game import Blackjack, BlackjackView
from agentpro.runtime.monitor import Monitor
from agentpro.settings import PlayOptions


def ask_chart(spec: Any, monitor: Monitor, **options: Any) -> tuple[dict[str, Any], Path]:
    """What chart.json holds, and its folder. The calls are journaled there, so a rerun is free."""
    lineup = Lineup(spec, PlayOptions.of(**options), monitor.tell)
    if not (isinstance(game := lineup.game, Blackjack) and solver.covers(game)):
        raise InputError("Only one-seat Blackjack has a chart.")
    if isinstance(lineup.agent, Human):
        raise InputError("A chart asks 280 questions at once, so it is not for a human.")
    with open_session(lineup, lineup.identity() | {"source": "chart", "method": "chart"}, monitor) as session:
        chart, fallbacks = wait(_ask(session, game.dealer_stands))
        result = {
            "agent": label(lineup.agent),
            "cells": chart.rows(),
            "optimal": optimal_chart(game.dealer_stands).rows(),
            "fallbacks": fallbacks,
            "model_calls": session.journal.sent,
        }
    write_json(session.folder / "chart.json", result)
    return result, session.folder


async def _ask(session: Session, dealer_stands: int) -> tuple[Chart, int]:
    chart, views = Chart(), list(questions())

    async def ask(number: int, view: BlackjackView) -> bool:
        seed = derive(session.options.seed, "chart", number)
        decision = await decide(session.table.agent, view, [], seed, describe=False)
        chart.add(
            view, decision.action, solver.costs(view.hand, view.up_card, dealer_stands)[decision.action]
        )
        session.monitor.advance()
        return decision.fallback

    with session.progress("chart", len(views)):
        async with session.within_budget():
            return chart, sum(await together(ask(number, view) for number, view in enumerate(views)))
    raise InputError(f"The chart is unfinished: {session.stopped}. Rerun with a larger budget to go on.")
