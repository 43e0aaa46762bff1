"""`evaluate` and `learn`, and the loading of a model by itself."""

from typing import Any, Literal, overload

from agentpro.api.models import ModelOptions, Models
from agentpro.api.options import Options
from agentpro.api.planning import Plan, plan_rows
from agentpro.api.rows import make_row, run_rows
from agentpro.core.errors import unknown
from agentpro.core.model import Model
from agentpro.models.served.endpoint import keys_optional
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run


@overload
def evaluate(
    game: Any, *, dry_run: Literal[False] = False, progress: bool = False, **options: Any
) -> Run: ...
@overload
def evaluate(game: Any, *, dry_run: Literal[True], progress: bool = False, **options: Any) -> Plan: ...
def evaluate(game: Any, *, dry_run: bool = False, progress: bool = False, **options: Any) -> Run | Plan:
    """Play `game` and store the run: `agentpro play`, with its options as keywords. Call again to resume.

    With `dry_run`, return only a `Plan` of what that would spend.
    """
    return (plan_options if dry_run else run_options)(game, Options.of(options), Monitor(progress))


@overload
def learn(game: Any, *, dry_run: Literal[False] = False, progress: bool = False, **options: Any) -> Run: ...
@overload
def learn(game: Any, *, dry_run: Literal[True], progress: bool = False, **options: Any) -> Plan: ...
def learn(game: Any, *, dry_run: bool = False, progress: bool = False, **options: Any) -> Run | Plan:
    """Learn at `game` and test the result: `agentpro learn`, with its options as keywords."""
    return (plan_options if dry_run else run_options)(
        game, Options.of(options, learns=True), Monitor(progress)
    )


def plan_options(game: Any, options: Options, monitor: Monitor) -> Plan:
    """What the run that the options describe would spend."""
    with keys_optional():
        row = make_row(game, options, monitor.tell)
    return plan_rows({row.folder.name: row})


def run_options(game: Any, options: Options, monitor: Monitor, key: str = "") -> Run:
    """Make or resume the run that the options describe."""
    [run] = run_rows([make_row(game, options, monitor.tell, key)], monitor)
    return run


def load_model(spec: str, **options: Any) -> Model:
    """The model that a spec such as "hf:NAME" names, with model options such as `temperature`."""
    if stranger := next((name for name in options if name not in ModelOptions.model_fields), None):
        raise unknown("option", stranger, ModelOptions.model_fields)
    return Models(ModelOptions.pick(options), Monitor().tell).get(spec)
