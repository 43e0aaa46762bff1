"""`evaluate` and `learn`, and the loading of a model by itself."""

from typing import Any

from agentpro.api.models import ModelOptions, Models
from agentpro.api.options import Options
from agentpro.api.rows import make_row, run_rows
from agentpro.core.errors import unknown
from agentpro.core.model import Model
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run


def evaluate(game: Any, *, progress: bool = False, **options: Any) -> Run:
    """Play `game` and store the run: `agentpro play`, with its options as keywords. Call again to resume."""
    return run_options(game, Options.of(options), Monitor(progress))


def learn(game: Any, *, progress: bool = False, **options: Any) -> Run:
    """Learn at `game` and test the result: `agentpro learn`, with its options as keywords."""
    return run_options(game, Options.of(options, learns=True), Monitor(progress))


def run_options(game: Any, options: Options, monitor: Monitor, key: str = "") -> Run:
    """Make or resume the run that the options describe."""
    [run] = run_rows([make_row(game, options, monitor.tell, key)], monitor)
    return run


def load_model(spec: str, **options: Any) -> Model:
    """The model that a spec such as "hf:NAME" names, with model options such as `temperature`."""
    if stranger := next((name for name in options if name not in ModelOptions.model_fields), None):
        raise unknown("option", stranger, ModelOptions.model_fields)
    return Models(ModelOptions.pick(options), Monitor().tell).get(spec)
