"""`table`: the paper's tables, and their like at any game, as an experiment built from flags."""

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

_METHODS = ("vanilla", "belief", "agent-pro")
_BLACKJACK_METHODS = ("vanilla", "radical", "react", "self-check", "belief", "agent-pro")
# The paper's tables by name: the game, and the options that hold unless the user sets them.
_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "blackjack": ("blackjack", {"hands": 900}),
    "holdem": ("limit-holdem", {"hands": 480, "opponents": "dqn,dmc,vanilla"}),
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
    name, game, defaults = _find_preset(game)
    protocol = checked_protocol(protocol)
    models = [*split_names(models), *split_names(options.pop("model", None))]
    methods = [*split_names(methods)]
    for adds_a_row in "agent", "method":
        methods += split_names(options.pop(adds_a_row, None))
    stored = _open_stored(runs, load_game(game).name)
    if not methods and (models or not stored):
        methods = _BLACKJACK_METHODS if defaults and name == "blackjack" else _METHODS
    if defaults and name == "holdem" and "seat" not in options:
        defaults = defaults | {"rotation": "paper" if protocol == "paper" else "seats"}
    experiment = Experiment(
        name=f"table-{name}",
        game=game,
        options={**defaults, "protocol": protocol, **options},
        rows=[{"method": method} for method in methods],
        grid={"model": models} if models else {},
        baseline=baseline,
        score=score,
    )
    monitor = Monitor(progress)
    return plan_experiment(experiment, monitor) if dry_run else run_cells(experiment, monitor, stored)


def _find_preset(game: Any) -> tuple[str, Any, dict[str, Any]]:
    """The table's name, its game, and its default options. Only the paper's tables have any."""
    name = normalize_name(game).replace("'", "").removeprefix("limit-") if isinstance(game, str) else ""
    if name in _PRESETS:
        return name, *_PRESETS[name]
    try:
        return load_game(game).name, game, {}
    except InputError:
        if name and not names_a_file(game):
            raise unknown("table", game, _PRESETS, ", or any game") from None
        raise


def _open_stored(runs: Any, game: str) -> list[Run]:
    opened = [as_it_stands(run) for run in split_names(runs)]
    for run in opened:
        if not run.summary["game"].startswith(game):
            raise InputError(f"{run.folder} is a run of {run.summary['game']}, not {game}.")
    return opened
