"""`table`: the paper's tables, and their like at any game, as an experiment built from flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agentpro.api.experiment import Experiment, checked_protocol
from agentpro.api.experimenting import plan_experiment, run_cells
from agentpro.core.errors import InputError, unknown
from agentpro.core.loading import names_a_file
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name
from agentpro.experiments.unfinished import as_it_stands
from agentpro.games import load_game
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run


@dataclass(frozen=True)
class Preset:
    """A table's game, its usual rows, and the options that it sets unless the user does."""

    name: str
    game: Any
    methods: tuple[str, ...] = ("vanilla", "belief", "agent-pro")
    options: Mapping[str, Any] = field(default_factory=dict)


PRESETS = {
    "blackjack": Preset(
        "blackjack",
        "blackjack",
        ("vanilla", "radical", "react", "self-check", "belief", "agent-pro"),
        {"hands": 900},
    ),
    "holdem": Preset("holdem", "limit-holdem", options={"hands": 480, "opponents": "dqn,dmc,vanilla"}),
}


def table(
    game: Any,
    *,
    models: Any = None,
    methods: Any = None,
    runs: Any = None,
    protocol: str = "default",
    baseline: bool = True,
    score: str | None = None,
    dry_run: bool = False,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Play a table of methods by models on the same deals: `agentpro table`. Call again to resume.

    Args:
        game: "blackjack" or "holdem" for the paper's tables, or any other game.
        models: The models, as specs or objects.
        methods: The rows for each model: styles, bots, learners, and your own agents and learners.
        runs: Stored runs to add as rows. With no models and no methods, nothing else is played.
        protocol: "paper" sets the paper's sampling, rotation, revealed cards and rule of acceptance.
        baseline: In poker, whether to play the trivial bots too, and add the best of them as a row.
        score: The score in the table and the figure; by default, the most precise measure of payoff.
        dry_run: Whether to return only a `Plan` of what the table would spend.
        progress: Whether to show progress lines.
        options: Those of `learn`, for every row. `agent` and `method` each add a row.
    """
    preset = _find_preset(game)
    models = [*split_names(models), *split_names(options.pop("model", None))]
    methods = [
        *split_names(methods),
        *split_names(options.pop("agent", None)),
        *split_names(options.pop("method", None)),
    ]
    stored = _open_stored(runs, preset)
    if not methods and (models or not stored):
        methods = preset.methods
    defaults = dict(preset.options)
    if preset is PRESETS["holdem"] and "seat" not in options:
        defaults["rotation"] = "paper" if checked_protocol(protocol) == "paper" else "seats"
    experiment = Experiment(
        name=f"table-{preset.name}",
        game=preset.game,
        options={**defaults, "protocol": checked_protocol(protocol), **options},
        rows=[{"method": method} for method in methods],
        grid={"model": models} if models else {},
        baseline=baseline,
        score=score,
    )
    monitor = Monitor(progress)
    return plan_experiment(experiment, monitor) if dry_run else run_cells(experiment, monitor, stored)


def _find_preset(game: Any) -> Preset:
    name = normalize_name(game).replace("'", "").removeprefix("limit-") if isinstance(game, str) else ""
    if name in PRESETS:
        return PRESETS[name]
    try:
        return Preset(load_game(game).name, game)
    except InputError:
        if name and not names_a_file(game):
            raise unknown("table", game, PRESETS, ", or any game") from None
        raise


def _open_stored(runs: Any, preset: Preset) -> list[Run]:
    opened = [as_it_stands(run) for run in split_names(runs)]
    name = load_game(preset.game).name
    for run in opened:
        if not run.summary["game"].startswith(name):
            raise InputError(f"{run.folder} is a run of {run.summary['game']}, not {name}.")
    return opened
