"""The Agent-Pro authors' GPT-4 Blackjack games, to set a user's table against.

These are recounts, by `agentpro import`, of the finished games in the logs at github.com/zwq2018/Agent-Pro.
"""

from collections.abc import Sequence

from agentpro.report.grids import Grid
from agentpro.storage.runs import Run

_HEADER = ["GPT-4, from the authors' logs", "Hands", "Payoff", "Win rate", "Regret"]
_ROWS = [
    ["Vanilla", "899", "-0.234 (-0.294 to -0.173)", "34.0% (31.0% to 37.2%)", "0.189 (0.166 to 0.217)"],
    ["Radical", "899", "-0.608 (-0.659 to -0.558)", "17.4% (15.0% to 20.0%)", "0.573 (0.526 to 0.623)"],
    ["ReAct", "900", "-0.086 (-0.148 to -0.024)", "41.0% (37.8% to 44.2%)", "0.032 (0.024 to 0.045)"],
    ["Reflexion", "899", "-0.072 (-0.135 to -0.010)", "41.8% (38.6% to 45.1%)", "0.027 (0.021 to 0.038)"],
    ["No learning", "899", "-0.086 (-0.147 to -0.024)", "40.6% (37.4% to 43.8%)", "0.042 (0.036 to 0.050)"],
    ["Agent-Pro", "740", "-0.103 (-0.171 to -0.034)", "40.1% (36.7% to 43.7%)", "0.034 (0.028 to 0.042)"],
]
_NOTE = (
    "Recounted from the logs that the Agent-Pro authors published, not taken from the paper's text. "
    "Their deals and prompts are not ours. Their Reflexion is our self-check, and no learning is belief."
)


def authors_results(runs: Sequence[Run]) -> Grid | None:
    """The authors' figures, if a model of the user's has played their game: standard Blackjack, alone."""
    played = (run.summary for run in runs if run.settings.get("source") == "agentpro")
    if any(one["game"] == "blackjack" and one["model"] and not one["opponents"] for one in played):
        return Grid(_HEADER, _ROWS, [_NOTE])
    return None
