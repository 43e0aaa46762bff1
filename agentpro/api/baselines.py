"""The baseline row of a poker table: the trivial bot that does best there."""

from collections.abc import Mapping, Sequence
from typing import Any

from agentpro.api.options import AgentOptions
from agentpro.experiments.lineup import Lineup
from agentpro.games.bots import trivial_bots_of
from agentpro.storage.runs import Run


def baseline_candidates(lineup: Lineup) -> list[str]:
    """The trivial bots of a game in which a player can fold. A human is not made to play them."""
    names = [bot.name for bot in trivial_bots_of(lineup.game)]
    return names if "always-fold" in names and not lineup.has_human else []


def bot_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """A table's options, less what its agents are told. The wording stays, since opponents use it."""
    for_agents = AgentOptions.model_fields.keys() - {"prompts"}
    return {name: value for name, value in options.items() if name not in for_agents}


def best_baseline(candidates: Sequence[Run], rows: Sequence[Run]) -> list[Run]:
    """The candidate that won most, unless it is one of the rows already or a budget cut some short.

    It is picked on the table's own deals, which can only flatter the baseline.
    """
    if not candidates or any(run.summary["stopped"] for run in candidates):
        return []
    best = max(candidates, key=_mean_payoff)
    return [] if any(row.folder == best.folder for row in rows) else [best]


def _mean_payoff(run: Run) -> float:
    payoff = run.summary.get("adjusted_payoff") or run.summary["payoff"]
    assert payoff, "A run that was not stopped has hands."
    return payoff["mean"]
