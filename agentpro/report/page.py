"""One self-contained HTML page for one or several runs."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from agentpro.core.errors import InputError
from agentpro.core.files import MEGABYTE, write_text
from agentpro.evaluation.comparison import compare, distinct_names
from agentpro.report import grids, replays
from agentpro.report.page_data import describe
from agentpro.storage.runs import Run

_ASSETS = Path(__file__).parent / "assets"
_ROOM = 8 * MEGABYTE


def write_page(runs: Sequence[Run], path: Path) -> None:
    """Write the page. A pooled run is a row of its tables, and each of its repeats is shown in full."""
    shown = [repeat for run in runs for repeat in run.repeats or [run]]
    names = distinct_names(shown)
    data: dict[str, Any] = {
        "runs": [describe(run, name, _ROOM // len(shown)) for run, name in zip(shown, names, strict=True)],
        "rule": (
            f"Statistics cover every hand. Replays are kept for the first {replays.FIRST} hands of each "
            f"test, its {replays.WORST} worst by loss, by mistakes and by fallbacks, and the hands that "
            f"learning cites, as far as they fit in {_ROOM // MEGABYTE} MB. agentpro export gives them all."
        ),
    }
    if len(shown) > 1:
        data["results"] = asdict(grids.results(runs))
        try:
            data["comparisons"] = asdict(
                grids.comparisons(compare(*(runs if len(runs) > 1 else shown)), runs)
            )
        except InputError as reason:
            data["comparisons"] = asdict(grids.Grid([], [], [str(reason)]))
    templates = Environment(loader=FileSystemLoader(_ASSETS), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"sort_keys": False}
    write_text(path, templates.get_template("page.html").render(title=", ".join(names), data=data))
