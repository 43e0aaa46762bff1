"""A dry run: what each row would spend, with no call made and nothing written."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentpro.api.identity import check_stored
from agentpro.core.errors import StoreError
from agentpro.core.model import USUAL_CONTEXT
from agentpro.experiments.dry_run import (
    TYPICAL_FIELD_TOKENS,
    TYPICAL_REFLECTION_TOKENS,
    Load,
    Range,
    dry_run,
    total,
)
from agentpro.experiments.job import Job
from agentpro.report.tables.model import Grid
from agentpro.report.tables.writers import as_markdown
from agentpro.storage.store import reading

_TITLES = {"calls": "Calls", "prompt_tokens": "Prompt tokens", "reply_tokens": "Reply tokens", "cost": "Cost"}


@dataclass(frozen=True)
class Plan:
    """The answer to a dry run, which prints as Markdown.

    Attributes:
        rows: For each run, its folder as `run`, and the `calls`, `prompt_tokens`, `reply_tokens` and `cost`
            that it is expected to take. Each is a dict of `likely`, `low` and `high`, or None if unknown.
        total: The same for all the runs together.
        stored_calls: How many of those calls are stored already, and will not be paid for again.
    """

    rows: list[dict[str, Any]]
    total: dict[str, Any]
    stored_calls: int

    def grid(self) -> Grid:
        shown = self.rows + [{"run": "Total", **self.total}] * (len(self.rows) > 1)
        rows = [[row["run"], *(_span(row[name], name) for name in _TITLES)] for row in shown]
        notes = [
            "A dry run: no call was made. Each figure is a likely one, and then a low and a high estimate. "
            f"Likely is for a model that never folds, {TYPICAL_FIELD_TOKENS} tokens for a thought, "
            f"{TYPICAL_REFLECTION_TOKENS} for a reflection, and half of a learner's longest search.",
            "The high estimate is no bound: hidden reasoning adds to it, and so does a context above "
            f"{USUAL_CONTEXT:,} tokens that only the server knows of. --max-calls and --max-cost are bounds.",
        ]
        if self.stored_calls:
            notes.append(f"{self.stored_calls:,} of these calls are stored already.")
        if self.total["calls"]["high"] is None:
            notes.append("A learner of your own has no high estimate until you give --learn-calls.")
        if self.total["cost"]["low"] is None:
            notes.append("For the cost, give --input-price and --output-price.")
        return Grid(["Run", *_TITLES.values()], rows, notes)

    def __str__(self) -> str:
        return as_markdown(self.grid())


def plan(jobs: Mapping[str, Job]) -> Plan:
    """The plan for jobs that share one budget, each under the name that it is shown by."""
    for job in jobs.values():
        check_stored(job)
    limit = next(iter(jobs.values())).budget.calls
    ranges = {name: total(map(dry_run, job.repeats())).within(limit) for name, job in jobs.items()}
    folders = (repeat.folder for job in jobs.values() for repeat in job.repeats())
    return Plan(
        rows=[{"run": name, **_ends(spending)} for name, spending in ranges.items()],
        total=_ends(total(ranges.values()).within(limit)),
        stored_calls=sum(map(_stored_calls, folders)),
    )


def _stored_calls(folder: Path) -> int:
    with suppress(StoreError), reading(folder) as store:
        return len(store.calls.keys())
    return 0


def _ends(spending: Range) -> dict[str, Any]:
    def end(load: Load, name: str, rounded: Callable[[float], int]) -> float | None:
        value = getattr(load, name)
        if math.isnan(value):
            return None
        return value if name == "cost" else rounded(round(value, 6))

    return {
        name: {
            "likely": end(spending.likely, name, round),
            "low": end(spending.low, name, math.floor),
            "high": None if spending.unbounded else end(spending.high, name, math.ceil),
        }
        for name in _TITLES
    }


def _span(ends: Mapping[str, float | None], name: str) -> str:
    likely, low, high = (
        None if end is None else format(end, ",.4f" if name == "cost" else ",") for end in ends.values()
    )
    if low is None:
        return "unknown"
    if high is None:
        return f"{low} or more"
    return low if low == high else f"{likely} ({low} to {high})"
