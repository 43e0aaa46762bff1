"""A run's summary: written at its end, or made of the hands so far if it was interrupted."""

from collections import Counter
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from typing import cast

from agentpro import __version__
from agentpro.core.errors import StoreError
from agentpro.core.files import saved_path, write_json
from agentpro.core.results import Learning, Match, Results, Summary
from agentpro.core.text import counted
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import MANY_FALLBACKS, Totals, seat_results
from agentpro.experiments.session import Session
from agentpro.games.sampling import UNSEEDED, seed_fault
from agentpro.matches.table import MatchTable
from agentpro.runtime.budget import PriceList
from agentpro.runtime.services import dropped_settings, served_names, service_warnings
from agentpro.storage.runs import EARLIER, Run, open_run
from agentpro.storage.store import Store, reading

INTERRUPTED = "it was interrupted"

_VERSIONS = {"agentpro": __version__, "rlcard": version("rlcard"), "transformers": version("transformers")}
_TOKENS = {"prompt": "prompt_tokens", "completion": "completion_tokens", "uncounted_calls": "uncounted"}
_NOT_HANDS = ("chart", "exploit")


def summarise(store: Store, totals: Totals, phase: str, unit: str, prices: PriceList) -> Summary:
    """The summary of some hands, with what the store knows of the run and its model calls."""
    settings, usage = store.get("settings"), store.calls.usage()
    total = sum(map(Counter, usage.values()), Counter[str]())
    by_model = store.calls.by_model()
    results = totals.summary()
    results["warnings"] += service_warnings(by_model, prices)
    summary = {
        "game": settings["game"],
        "agent": settings["agent"],
        "model": settings.get("model"),
        "opponents": settings["opponents"],
        "seed": settings.get("seed"),
        "rotation": settings.get("rotation"),
        "phase": phase,
        "unit": unit,
        **results,
        "model_calls": 0,
        "total_calls": total["calls"],
        "tokens": {name: total[column] for name, column in _TOKENS.items()},
        "cost": prices.total_cost(by_model),
        "usage": usage,
        "served_models": served_names(by_model),
        "state": "finished",
        "stopped": None,
    }
    if dropped := dropped_settings(by_model):
        summary["dropped_settings"] = dropped
    return cast(Summary, summary)


def summarise_session(session: Session, totals: Totals, phase: str) -> Summary:
    """The summary of some hands, with what this invocation did and all that its reader must know."""
    job, game = session.job, session.job.game
    summary = summarise(session.store, totals, phase, game.unit, session.journal.spending.budget.prices)
    summary["model_calls"] = session.journal.sent
    summary["stopped"] = session.stopped
    if session.stopped:  # With no call, its only hands are those in which no model had a turn.
        summary["state"] = "partial" if summary["total_calls"] else "not started"
    scores = Scores.of_phase(session.store, phase, summary)
    if summary["cost"] is not None and summary["hands"]:
        hands = islice(session.store.hands(phase), summary["hands"])
        keys = {key for hand in hands for decision in hand.decisions for key in decision.calls}
        summary["cost_per_hand"] = (session.journal.cost_of(keys) or 0) / summary["hands"]
    if isinstance(job.table, MatchTable):
        summary["match"] = Match(length=job.table.rules.length, memory=job.table.rules.memory)
    if job.table.rotations > 1 and summary["hands"]:
        summary["seats"] = seat_results(scores, game.seats)
    warnings = summary["warnings"]
    if refused := session.journal.refusals.counts.total():
        warnings.append(f"The server refused {counted(refused, 'call')}. A rerun asks again.")
    if session.stopped:
        warnings.append(f"Stopped early: {session.stopped}. Rerun with a larger budget to go on.")
    elif not job.stopping.is_precise(summary):
        warnings.append(f"The interval is still wider than ±{job.stopping.precision:g}. Raise --hands.")
    if versus := job.stopping.against_rival(scores):
        summary["versus"] = versus
    if job.table.rotation == "paper" and game.seats > 1 and not game.rotates_cards:
        summary["rotation"] = "seats"
        warnings.append(
            f"The paper's rotation passes the cards round, which {game.name} cannot do. "
            "Only the seats were rotated."
        )
    warnings += game.caveats()
    if fault := None if game.vetted else seed_fault(game):
        warnings.append(fault.format(game=game.name))
        if fault == UNSEEDED:
            summary["unseeded"] = True
    return summary


def control_warnings(control: Results, name: str) -> list[str]:
    """A warning if the control that a result is set against was played by fallbacks too often."""
    share = control["fallbacks"] / max(1, sum(control["actions"].values()))
    if share <= MANY_FALLBACKS:
        return []
    return [f"FALLBACKS: {share:.0%} of the agent's moves were fallbacks, not choices. ({name})"]


def record_summary(store: Store, summary: Summary) -> None:
    """Store the summary, which marks the run as finished, and write summary.json."""
    store.put("versions", _VERSIONS)
    store.put("summary", summary)
    write_json(store.folder / "summary.json", summary)


def as_it_stands(source: str | Path | Run) -> Run:
    """The run, with a summary of the deals stored so far if it has none. Nothing is written."""
    run = open_run(source)
    if run.finished or not run.settings or run.settings.get("source") != "agentpro":
        return run
    method = run.settings.get("method")
    phase = "after" if method else "play"
    with reading(run.folder) as store:
        unit = store.get("unit") or "points"
        summary = summarise(store, _whole_deals(store, phase), phase, unit, PriceList.read(store))
        policy_calls, before = store.get("policy_calls"), _whole_deals(store, "before")
    summary["stopped"] = INTERRUPTED
    summary["state"] = "partial" if summary["hands"] or summary["total_calls"] else "not started"
    advice = "These are its hands so far; agentpro resume goes on."
    summary["warnings"].append(f"Stopped early: {INTERRUPTED}. {advice}")
    if method:
        summary["learning"] = Learning(
            method=method,
            calls=policy_calls or summary["total_calls"],
            stopped=None if run.policy else INTERRUPTED,
            reflections=summary["usage"].get("reflect", {}).get("calls", 0),
            unusable_reflections=0,
            lessons_by_author={},
        )
        if before:
            summary["learning"]["before"] = before.summary()
    run.summary = summary
    return run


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
            runs.sort(key=lambda run: run.folder)
            return folder, [run for run in runs if run.folder not in seeds]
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
