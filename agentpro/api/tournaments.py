"""`tournament`: an experiment whose rows are all the pairs of some entrants."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

from agentpro.agents.prompts import WORDINGS
from agentpro.api.entrants import Entrant, pair_row, read_entrants
from agentpro.api.experiment import Experiment
from agentpro.api.jobs import slug
from agentpro.api.models import refuse_shared_flags
from agentpro.api.options import PLAY_GROUPS, Options, option_names
from agentpro.api.parts import usual_wording
from agentpro.api.planning import plan_rows
from agentpro.api.recipes import keep_recipe
from agentpro.api.rows import Row, run_rows
from agentpro.api.tool_options import NOT_FOR_TOURNAMENTS
from agentpro.core.errors import InputError, unknown
from agentpro.core.files import SAVE
from agentpro.core.policy import normalize_name
from agentpro.evaluation.standings import Margins, both_ways, cross_table, margins_of, rank
from agentpro.games import load_game
from agentpro.report.tournament import Tournament, write_tournament_files
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run

Pair = tuple[str, str]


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
    rows = [{"name": entrant.name, "agent": entrant.spec} for entrant in read_entrants(agents)]
    experiment, monitor = Experiment("tournament", game, options, rows), Monitor(progress)
    if dry_run:
        _, pairs = _pair_rows(experiment, monitor)
        return plan_rows({" vs ".join(pair): row for pair, row in pairs.items()})
    return hold_tournament(experiment, monitor)


def hold_tournament(experiment: Experiment, monitor: Monitor) -> Tournament:
    """Make or resume the run of each pair of the experiment's rows, and write the results."""
    folder, pairs = _pair_rows(experiment, monitor)
    keep_recipe("tournament", experiment, folder)
    rows = {row.folder: row for row in pairs.values()}
    made = dict(zip(rows, run_rows(list(rows.values()), monitor), strict=True))
    runs = {pair: made[row.folder] for pair, row in pairs.items()}

    names = [row["name"] for row in experiment.rows]
    margins = {pair: _margins(runs, *pair) for pair in combinations(names, 2)}
    standings = rank(names, margins)
    warnings = list(_warnings(runs))
    if not standings:
        warnings.append("There is no ranking until every pair has finished a deal.")
    result = Tournament(names, standings, cross_table(margins), list(made.values()), warnings)
    return replace(result, files=write_tournament_files(result, folder))


def _pair_rows(experiment: Experiment, monitor: Monitor) -> tuple[Path, dict[Pair, Row]]:
    """The tournament's folder, and each run by the names of its agent and opponent. Nothing is written."""
    options = _shared_options(experiment.options)
    checked = Options.of(options)
    game = load_game(experiment.game, checked.table.seats)
    if game.seats == 1:
        raise InputError(f"{game.name} has one seat, so there are no pairs. Rank agents with agentpro table.")
    folder = checked.output.out or SAVE / slug(f"tournament-{game.name}")

    entrants = [Entrant(row["name"], row["agent"]) for row in experiment.rows]
    entrants.sort(key=lambda entrant: entrant.sort_key)
    # With more than two seats, one among many is not the mirror of many against one, so both are played.
    meetings = combinations(entrants, 2) if game.seats == 2 else permutations(entrants, 2)
    notices: list[str] = []
    seated = options | {"seats": game.seats}
    rows = {
        (first.name, second.name): pair_row(experiment.game, first, second, seated, folder, notices.append)
        for first, second in meetings
    }
    refuse_shared_flags(model for row in rows.values() for model in row.jobs[0].models)
    for notice in dict.fromkeys(notices):
        monitor.tell(notice)
    return folder, rows


def _shared_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of every pair's run. Any that would favour one side is refused."""
    known = [name for name in option_names(PLAY_GROUPS) if name not in NOT_FOR_TOURNAMENTS]
    if stranger := next((name for name in given if name not in known), None):
        raise unknown("option", stranger, known)
    options = {"rotation": "seats", "control": False, **given}
    checked = Options.of(options)
    if checked.table.rotation == "none":
        raise InputError("A tournament plays each deal from every seat. Use --rotation seats or paper.")
    # The wording cannot follow the entrants' own models, or adding one would change the others.
    wording = normalize_name(
        checked.agent.prompts or (usual_wording(checked) if checked.models.model else "full")
    )
    if wording not in WORDINGS:
        raise InputError(
            "In a tournament, --prompts is full or brief. Other prompts need an agent of your own."
        )
    return options | {"prompts": wording}


def _margins(runs: Mapping[Pair, Run], first: str, second: str) -> Margins:
    """What `first` won from `second`, by whichever of the two runs were played."""
    forward, backward = runs.get((first, second)), runs.get((second, first))
    if forward and backward:
        return both_ways(margins_of(forward.hands()), margins_of(backward.hands()))
    if backward:
        return {deal: -margin for deal, margin in margins_of(backward.hands()).items()}
    return margins_of(runs[first, second].hands())


def _warnings(runs: Mapping[Pair, Run]) -> Iterator[str]:
    warned: dict[str, list[str]] = {}
    for (agent, opponent), run in runs.items():
        for warning in run.summary["warnings"]:
            warned.setdefault(warning, []).append(f"{agent} (the agent) against {opponent}")
    for warning, pairs in warned.items():
        yield f"{'Every pair' if len(pairs) == len(runs) > 1 else '; '.join(pairs)}: {warning}"
