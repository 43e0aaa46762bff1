"""`tournament`: an experiment whose rows are all the pairs of some entrants."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path
from typing import Any
from urllib.parse import quote

from agentpro.agents.prompts import WORDINGS
from agentpro.api.dry_run import plan
from agentpro.api.experiment import Experiment
from agentpro.api.grid import as_text, method_name
from agentpro.api.models import refuse_shared_flags
from agentpro.api.players import PlayerSpec
from agentpro.api.recipes import keep_recipe
from agentpro.api.resolve import Notify, resolve, wording_for
from agentpro.api.run_folders import slug
from agentpro.api.running import run_all
from agentpro.core.errors import InputError
from agentpro.core.files import SAVE
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name
from agentpro.evaluation.standings import cross_table, margins_between, rank
from agentpro.experiments.job import Job
from agentpro.experiments.spec import FOR_ONE_SIDE, PLAY_OPTIONS, RunSpec, refuse_unknown
from agentpro.games import load_game
from agentpro.models.providers import keys_optional
from agentpro.report.page import write_page
from agentpro.report.page.results import tournament_results
from agentpro.report.tables.runs import by_remark
from agentpro.report.tournament import Tournament, write_tournament_files
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run

Pair = tuple[str, str]

MOST_ENTRANTS = 45  # About a thousand pairs.

_NAMED = re.compile(r"(?s)([^=@:/\\+]+)=(.+)")
_BARE = re.compile(r"[\w -]+")


def read_entrants(agents: Any) -> dict[str, Any]:
    """Each entrant's spec or object, by name. `agents` is a dict, a list, or a text with commas.

    >>> read_entrants(" Always_Raise, taught = cot+policy.json")
    {'always-raise': 'always-raise', 'taught': 'cot+policy.json'}
    """
    given = list(agents.items() if isinstance(agents, Mapping) else map(_named, split_names(agents)))
    if not 2 <= len(given) <= MOST_ENTRANTS:
        raise InputError(f"Give --agents from 2 to {MOST_ENTRANTS} entrants, with commas between them.")
    names = [str(name).strip() for name, _ in given]
    if not all(names):
        raise InputError("An entrant's name is empty.")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"Two entrants are called {twice}. To tell them apart, write NAME=SPEC.")
    return {name: _cleaned(spec) for name, (_, spec) in zip(names, given, strict=True)}


def _named(given: Any) -> tuple[str, Any]:
    if not isinstance(given, str):
        return method_name(given), given
    named = _NAMED.fullmatch(given)
    return (named[1], named[2]) if named else (_cleaned(given), given)


def _cleaned(spec: Any) -> Any:
    if not isinstance(spec, str):
        return spec
    if not spec.strip():
        raise InputError("An entrant is empty. Name an agent, or leave it out.")
    return normalize_name(spec) if _BARE.fullmatch(spec) else spec.strip()


def tournament(
    game: Any, agents: Any, *, dry_run: bool = False, progress: bool = False, **options: Any
) -> Any:
    """Play every pair of entrants on the same deals, and rank them: `agentpro tournament`.

    Call again to resume. With more entrants, only the new pairs are played.

    Args:
        game: A game for two or more.
        agents: The entrants, each as `opponents` takes it: a list, a text with commas, or a dict by name.
        dry_run: Whether to return only a `Plan` of what the tournament would spend.
        progress: Whether to show progress lines.
        options: Those of `evaluate` that treat both sides alike. `hands` is for each pair.
    """
    rows = [{"name": name, "agent": spec} for name, spec in read_entrants(agents).items()]
    experiment, monitor = Experiment("tournament", game, options, rows), Monitor(progress)
    if dry_run:
        with keys_optional():
            _, pairs = _resolve_pairs(experiment, monitor)
        return plan({" vs ".join(pair): job for pair, job in pairs.items()})
    return hold_tournament(experiment, monitor)


def hold_tournament(experiment: Experiment, monitor: Monitor) -> Tournament:
    """Make or resume the run of each pair of the experiment's rows, and write the results."""
    folder, pairs = _resolve_pairs(experiment, monitor)
    keep_recipe("tournament", experiment, folder)
    made = run_all(list(pairs.values()), folder, monitor)
    runs = {pair: made[job.folder] for pair, job in pairs.items()}

    names = [row["name"] for row in experiment.rows]
    margins = {pair: margins_between(runs.get(pair), runs.get(pair[::-1])) for pair in combinations(names, 2)}
    stake = max(run.summary["stake"] for run in runs.values())
    standings = rank(names, margins, stake)
    pair_names = [f"{agent} (the agent) against {opponent}" for agent, opponent in runs]
    warnings = by_remark(pair_names, (run.summary["warnings"] for run in runs.values()), "Every pair")
    if not standings:
        warnings.append("There is no ranking until every pair has finished a deal.")
    pairings = [
        replace(one, run=(runs.get((one.first, one.second)) or runs[one.second, one.first]).name)
        for one in cross_table(margins, stake)
    ]
    result = Tournament(names, standings, pairings, list(made.values()), warnings)
    files = write_tournament_files(result, folder)
    page = write_page([], folder / "report.html", results=tournament_results(result, _own_page))
    return replace(result, files=[*files, page])


def _own_page(run: Run) -> str:
    """The address of a pair's page from the tournament's, if it has one."""
    return f"{quote(run.name)}/report.html" if (run.folder / "report.html").is_file() else ""


def _resolve_pairs(experiment: Experiment, monitor: Monitor) -> tuple[Path, dict[Pair, Job]]:
    """The tournament's folder, and each run by the names of its agent and opponent. Nothing is written."""
    shared = _shared_spec(experiment)
    game = load_game(experiment.game, shared.play.seats)
    if game.seats == 1:
        raise InputError(f"{game.name} has one seat, so there are no pairs. Rank agents with agentpro table.")
    folder = shared.output.out or SAVE / slug(f"tournament-{game.name}")

    specs = {row["name"]: row["agent"] for row in experiment.rows}
    entrants = sorted(specs, key=lambda name: (_sort_key(specs[name]), name))
    # With more than two seats, one among many is not the mirror of many against one, so both are played.
    meetings = combinations(entrants, 2) if game.seats == 2 else permutations(entrants, 2)
    notices: list[str] = []
    seated = shared.changed(seats=game.seats, out=folder)
    pairs = {
        (first, second): _resolve_pair(seated, specs[first], specs[second], notices.append)
        for first, second in meetings
    }
    refuse_shared_flags(model for job in pairs.values() for model in job.models)
    monitor.tell(*notices)
    return folder, pairs


def _sort_key(spec: Any) -> str:
    """Puts a pair in the same order wherever its files are kept, so that its run is found again."""
    return as_text("agent", spec) if isinstance(spec, str) else method_name(spec)


def _resolve_pair(shared: RunSpec, first: Any, second: Any, notify: Notify) -> Job:
    """The run of `first` at a table of `second`, in a folder that is named after those two alone."""
    agent, policy = first, None
    if isinstance(first, str) and (player := PlayerSpec.read(first)).policy:
        agent, policy = str(player._replace(policy="")), player.policy
    job = resolve(shared.changed(agent=agent, policy=policy, opponents=[second]), notify)
    names = (job.settings["agent"], job.settings["opponents"][0])
    pair = "-vs-".join(slug(name.partition("@")[0]) for name in names)
    return replace(job, folder=job.folder / f"{pair}-{job.short_hash}")


def _shared_spec(experiment: Experiment) -> RunSpec:
    """What every pair's run has in common. Any option that would favour one side is refused."""
    refuse_unknown(experiment.options, [name for name in PLAY_OPTIONS if name not in FOR_ONE_SIDE])
    spec = RunSpec(experiment.game, {"rotation": "seats", "control": False, **experiment.options})
    if spec.play.rotation == "none":
        raise InputError("A tournament plays each deal from every seat. Use --rotation seats or paper.")
    # The wording cannot follow the entrants' own models, or adding one would change the others.
    usual = wording_for(spec.models) if spec.models.model else "full"
    if (wording := normalize_name(spec.agent.prompts or usual)) not in WORDINGS:
        raise InputError("In a tournament, --prompts is full or brief. Others need an agent of your own.")
    return spec.changed(prompts=wording)
