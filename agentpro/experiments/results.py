"""Write what a run came to: its summary and its policy."""

from functools import cache
from hashlib import sha256
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import cast

from agentpro import __version__
from agentpro.core.errors import InputError
from agentpro.core.files import write_json
from agentpro.core.policy import Policy
from agentpro.core.results import Match, Results, Summary
from agentpro.core.text import counted
from agentpro.evaluation.learning import seat_results
from agentpro.evaluation.scores import Scores
from agentpro.evaluation.summary import MANY_FALLBACKS, Totals
from agentpro.experiments.session import Session
from agentpro.games.sampling import UNSEEDED, seed_fault
from agentpro.runtime.budget import Budget
from agentpro.runtime.service_report import dropped_settings, served_names, service_warnings
from agentpro.storage.store import Store


def summarise(store: Store, totals: Totals, phase: str, unit: str, budget: Budget) -> Summary:
    """The summary of some hands, with what the store knows of the run and its model calls."""
    settings, usage = store.get("settings"), store.calls.usage()
    calls, prompt, completion, uncounted = (
        sum(part[name] for part in usage.values())
        for name in ("calls", "prompt_tokens", "completion_tokens", "uncounted")
    )
    by_model = store.calls.by_model()
    cost = budget.prices.total_cost(by_model)
    results = totals.summary()
    results["warnings"] += service_warnings(by_model, budget.prices)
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
        "total_calls": calls,
        "tokens": {"prompt": prompt, "completion": completion, "uncounted_calls": uncounted},
        "cost": cost,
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
    summary = summarise(session.store, totals, phase, game.unit, session.journal.budget)
    summary["model_calls"] = session.journal.sent
    summary["stopped"] = session.stopped
    if session.stopped:  # With no call, its only hands are those in which no model had a turn.
        summary["state"] = "partial" if summary["total_calls"] else "not started"
    scores = Scores.of_phase(session.store, phase, summary)
    if summary["cost"] is not None and summary["hands"]:
        hands = islice(session.store.hands(phase), summary["hands"])
        keys = {key for hand in hands for decision in hand.decisions for key in decision.calls}
        summary["cost_per_hand"] = (session.journal.cost_of(keys) or 0) / summary["hands"]
    if match := job.match:
        summary["match"] = Match(length=match.length, memory=match.memory)
    if job.table.rotations > 1 and summary["hands"]:
        summary["seats"] = seat_results(scores, game.seats)
    warnings = summary["warnings"]
    if refused := session.journal.refused:
        warnings.append(f"The server refused {counted(refused, 'call')}. A rerun asks again.")
    if session.stopped:
        warnings.append(f"Stopped early: {session.stopped}. Rerun with a larger budget to go on.")
    elif not job.stopping.is_precise(summary):
        warnings.append(
            f"The interval is still wider than ±{job.stopping.precision:g}. Raise --hands to go on."
        )
    if versus := job.stopping.against_rival(scores):
        summary["versus"] = versus
    rival = job.stopping.rival
    session.store.put("rival", rival and rival.folder and str(rival.folder))  # For the pool of seeds.
    if job.rotation == "paper" and game.seats > 1 and not game.rotates_cards:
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


def record_summary(store: Store, folder: Path, summary: Summary) -> None:
    """Store the summary, which marks the run as finished, and write summary.json."""
    store.put("versions", _versions())
    store.put("summary", summary)
    write_json(folder / "summary.json", summary)


@cache
def _versions() -> dict[str, str]:
    return {"agentpro": __version__, **{name: version(name) for name in ("rlcard", "transformers")}}


def withdraw_summary(session: Session) -> None:
    """Call before changing what the summary describes, so that a failure leaves an unfinished run."""
    session.store.forget("summary")
    for name in "summary.json", "report.html":
        (session.job.folder / name).unlink(missing_ok=True)


def stored_policy(store: Store) -> Policy | None:
    """The policy that the run last ended with."""
    stored = store.get("policy")
    return stored and Policy.model_validate(stored)


def keep_policy(session: Session, policy: Policy) -> None:
    """Store the policy, and write policy.json."""
    file = session.job.folder / "policy.json"
    if file.exists():
        _set_aside(session, file, policy)
    session.store.put("policy", policy.model_dump())
    session.store.put("policy_calls", session.journal.needed)
    policy.save(file)


def _set_aside(session: Session, file: Path, policy: Policy) -> None:
    """Rename a policy.json that someone has edited, or that took more learning than its successor."""
    try:
        written = Policy.load(file)
    except InputError:
        written = None
    if written == policy:
        return
    if written is None or written != stored_policy(session.store):
        aside = file.with_name(f"policy.edited-{sha256(file.read_bytes()).hexdigest()[:6]}.json")
        session.monitor.tell(f"Your edited policy is now {file.replace(aside)}.")
    elif (calls := session.store.get("policy_calls") or 0) > session.journal.needed:
        aside = file.replace(file.with_name(f"policy.after-{calls}-calls.json"))
        session.monitor.tell(f"This time learning was shorter. The earlier policy is now {aside}.")
