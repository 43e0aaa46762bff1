"""One self-contained HTML page for one or several runs.

The modules here work out what the page says, as JSON. The scripts in `report/assets` draw it.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader

from agentpro.core import process
from agentpro.core.files import MEGABYTE, write_text
from agentpro.learners.events import as_json
from agentpro.report.page import replays
from agentpro.report.page.comparing import compare_all
from agentpro.report.page.naming import run_names
from agentpro.report.page.run_data import Listing, describe
from agentpro.report.page.untaught import untaught_run
from agentpro.storage.runs import Run

_ASSETS = Path(__file__).parent.parent / "assets"
_ROOM = 8 * MEGABYTE
_WHICH_HANDS = (
    f"Statistics cover every hand. Replays are kept for the first {replays.FIRST} hands of each test, its "
    f"{replays.WORST} worst by loss, by mistakes and by fallbacks, the first {replays.FIRST_OF_LEARNING} of "
    f"each stage of learning, and the hands that learning cites, as far as they fit in {_ROOM // MEGABYTE} "
    "MB. agentpro export gives them all."
)


@process.tuned()
def write_page(runs: Sequence[Run], path: Path, names: Sequence[str] = ()) -> None:
    """Write the page. A pooled run is one row of its tables, and is followed by each of its seeds.

    A run that has no name in `names` is named by its method, its model, and what sets it apart.
    """
    names = run_names(runs, names)
    room = _ROOM // sum(len(run.repeats) or 1 for run in runs)
    data = {
        "runs": [
            one
            for run, name in zip(runs, names, strict=True)
            for one in _with_seeds(run, name, untaught_run(run, runs), path, room)
        ],
        "comparison": as_json(compare_all(runs, names)) if len(runs) > 1 else None,
        "which_hands": _WHICH_HANDS,
    }
    title = names[0] if len(runs) == 1 else f"{len(runs)} runs"
    write_text(path, render("page.html", title=title, data=data))


def render(template: str, **values: Any) -> str:
    """One of the templates in `report/assets`, filled in. Every value is escaped."""
    templates = Environment(loader=FileSystemLoader(_ASSETS), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"sort_keys": False}
    return templates.get_template(template).render(**values)


def _with_seeds(run: Run, name: str, untaught: Run | None, page: Path, room: int) -> Iterator[dict[str, Any]]:
    """The run, and then each of its seeds."""
    own_page = _address(run.folder / "report.html", page)
    yield describe(run, Listing(name, _folder(run, page), own_page and f"{own_page}#"), untaught, room)
    for number, seed in enumerate(run.repeats, 1):
        listing = Listing(
            name=f"{name}, {seed.name.replace('-', ' ')}",
            folder=_folder(seed, page),
            own_page=own_page and f"{own_page}#run={number}&",
            pooled_in=name,
        )
        yield describe(seed, listing, untaught, room)


def _folder(run: Run, page: Path) -> str:
    """The run's folder, as seen from beside the page's, so that no more of the user's disk is named."""
    path = Path(os.path.relpath(run.folder.resolve(), page.resolve().parent.parent))
    return "/".join(part for part in path.parts if part != "..") or run.name


def _address(other: Path, page: Path) -> str | None:
    """A link from the page to another that exists."""
    if not other.is_file() or other.resolve() == page.resolve():
        return None
    return quote(Path(os.path.relpath(other.resolve(), page.resolve().parent)).as_posix())
