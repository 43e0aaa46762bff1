"""Read a run that was interrupted before it could write its summary."""

from itertools import groupby
from pathlib import Path

from agentpro.core.errors import StoreError
from agentpro.core.files import saved_path
from agentpro.core.results import Learning, Summary
from agentpro.evaluation.summary import Totals
from agentpro.experiments.session import summarise
from agentpro.runtime.budget import Budget, PriceList
from agentpro.storage.runs import EARLIER, Run, open_run
from agentpro.storage.store import Store, reading

INTERRUPTED = "it was interrupted"

_NOT_HANDS = ("chart", "exploit")


def as_it_stands(source: str | Path | Run) -> Run:
    """The run, with a summary of the deals stored so far if it has none. Nothing is written."""
    run = open_run(source)
    if run.finished or not run.settings or run.settings.get("source") != "agentpro":
        return run
    with reading(run.folder) as store:
        run.summary = _summary_so_far(store, learns=bool(run.settings.get("method")))
    return run


def _summary_so_far(store: Store, *, learns: bool) -> Summary:
    phase = "after" if learns else "play"
    budget = Budget(prices=PriceList().or_stored(store))
    summary = summarise(store, _whole_deals(store, phase), phase, store.get("unit") or "points", budget)
    summary["stopped"] = INTERRUPTED
    summary["state"] = "partial" if summary["hands"] or summary["total_calls"] else "not started"
    summary["warnings"].append(
        f"Stopped early: {INTERRUPTED}. These are its hands so far; agentpro resume goes on."
    )
    if learns:
        summary["learning"] = Learning(
            method=store.get("settings")["method"],
            calls=store.get("policy_calls") or summary["total_calls"],
            stopped=None if store.get("policy") else INTERRUPTED,
            reflections=summary["usage"].get("reflect", {}).get("calls", 0),
            unusable_reflections=0,
            lessons_by_author={},
        )
        if before := _whole_deals(store, "before"):
            summary["learning"]["before"] = before.summary()
    return summary


def _whole_deals(store: Store, phase: str) -> Totals:
    """The stored hands, less a last deal that has fewer games than the first."""
    totals, games_per_deal = Totals(store.get("stake") or 0), 0
    for _, games in groupby(store.hands(phase), key=lambda hand: hand.sample):
        hands = list(games)
        games_per_deal = games_per_deal or len(hands)
        if len(hands) == games_per_deal:
            totals.extend(hands)
    return totals


def runs_at(source: Path) -> tuple[Path, list[Run]]:
    """The folder that a path or name means, and its run or, if it has none itself, the runs inside it."""
    folder = saved_path(source)
    if folder.is_dir() and not (folder / "run.db").exists():
        runs, _ = runs_under(folder)
        seeds = {seed.folder for run in runs for seed in run.repeats}
        if runs:
            return folder, sorted(
                (run for run in runs if run.folder not in seeds), key=lambda run: run.folder
            )
    run = as_it_stands(source)
    return run.folder, [run]


def runs_under(folder: Path) -> tuple[list[Run], list[str]]:
    """Every run of hands in the folder, oldest first, and the reason for each that cannot be read."""
    runs, problems = [], []
    for file in sorted(folder.rglob("run.db"), key=lambda file: file.stat().st_mtime_ns):
        if file.parent.name.startswith(EARLIER) and (file.parent.parent / "run.db").exists():
            continue
        try:
            run = as_it_stands(Run(file.parent))
            if run.settings and run.settings.get("source") not in _NOT_HANDS and run.summary:
                runs.append(run)
        except StoreError as problem:
            problems.append(str(problem))
    return runs, problems
