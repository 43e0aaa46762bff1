"""The Agent-Pro authors' GPT-4 Blackjack games, to set a user's table against.

These are recounts, by `agentpro import`, of the finished games in the logs at github.com/zwq2018/Agent-Pro.
"""

from collections.abc import Sequence

from agentpro.core.results import Interval
from agentpro.report.tables.model import Cell, Grid, Row
from agentpro.storage.runs import Run

_SCORES = ("payoff", "win_rate", "regret")
# By row: the hands, and then the mean, low end and high end of each score.
_ROWS = {
    "Vanilla": (899, (-0.234, -0.294, -0.173), (0.340, 0.310, 0.372), (0.189, 0.166, 0.217)),
    "Radical": (899, (-0.608, -0.659, -0.558), (0.174, 0.150, 0.200), (0.573, 0.526, 0.623)),
    "ReAct": (900, (-0.086, -0.148, -0.024), (0.410, 0.378, 0.442), (0.032, 0.024, 0.045)),
    "Reflexion": (899, (-0.072, -0.135, -0.010), (0.418, 0.386, 0.451), (0.027, 0.021, 0.038)),
    "No learning": (899, (-0.086, -0.147, -0.024), (0.406, 0.374, 0.438), (0.042, 0.036, 0.050)),
    "Agent-Pro": (740, (-0.103, -0.171, -0.034), (0.401, 0.367, 0.437), (0.034, 0.028, 0.042)),
}
_CAPTION = (
    "GPT-4 at Blackjack, recounted from the logs that the Agent-Pro authors published, and not taken from "
    "the paper's text. Their deals and prompts are not ours; their Reflexion is our self-check, and no "
    "learning is belief."
)


def authors_results(runs: Sequence[Run]) -> Grid | None:
    """The authors' figures, if a model of the user's has played their game: standard Blackjack, alone."""
    played = (run.summary for run in runs if run.settings.get("source") == "agentpro")
    if not any(one["game"] == "blackjack" and one["model"] and not one["opponents"] for one in played):
        return None
    rows: list[Row] = []
    for name, (hands, *figures) in _ROWS.items():
        estimates = (Interval(mean=mean, low=low, high=high) for mean, low, high in figures)
        rows.append([name, str(hands), *map(Cell, estimates, _SCORES)])
    return Grid(["Method", "Hands", "Payoff", "Win rate", "Regret"], rows, caption=_CAPTION)
