"""One line for each stored run."""

from collections.abc import Sequence
from typing import Any

from agentpro.core.results import all_scores, state_of
from agentpro.report import words
from agentpro.report.tables.model import Grid
from agentpro.storage.runs import Run


def entry(run: Run) -> dict[str, Any]:
    """What `agentpro list --json` says of a run. One that its budget stopped has not finished."""
    summary = run.summary
    metric = words.best_metric(summary)
    return {
        "run": str(run.folder),
        "game": summary["game"],
        "agent": summary["agent"],
        "method": run.settings.get("method"),
        "model": summary["model"],
        "hands": summary["hands"],
        "metric": metric,
        "score": None if state_of(summary) == "not started" else all_scores(summary)[metric],
        "cost": summary["cost"],
        "finished": state_of(summary) == "finished",
    }


def grid(runs: Sequence[Run], problems: Sequence[str]) -> Grid:
    """The same as rows of text. `problems` are the runs that could not be read."""
    header = ["Run", "Game", "Agent", "Model", "Hands", "Score", "Cost", "Finished"]
    return Grid(header, [_row(entry(run)) for run in runs], [f"(!) {problem}" for problem in problems])


def _row(facts: dict[str, Any]) -> list[str]:
    score = f"{words.score_title(facts['metric']).lower()} {words.figure(facts['score'], facts['metric'])}"
    return [
        facts["run"],
        facts["game"],
        f"{facts['agent']}, taught by {facts['method']}" if facts["method"] else facts["agent"],
        facts["model"] or "",
        f"{facts['hands']:,}",
        score if facts["score"] else "",
        "" if facts["cost"] is None else f"{facts['cost']:.4f}",
        "yes" if facts["finished"] else "no",
    ]
