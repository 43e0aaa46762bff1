"""One self-contained HTML page for one or several runs.

The modules here work out what the page says, as JSON. The scripts in `report/assets` draw it.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader

from agentpro.core.files import MEGABYTE, write_text
from agentpro.core.sync import tuned
from agentpro.evaluation.pooling import seeds_of
from agentpro.report.page import replays
from agentpro.report.page.naming import run_id, run_names
from agentpro.report.page.packing import Json, packed, page_size
from agentpro.report.page.records import Records, untaught_run
from agentpro.report.page.results import results_of
from agentpro.report.page.run_data import describe
from agentpro.storage.runs import Run

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent.parent / "assets"), autoescape=True)
_TEMPLATES.policies["json.dumps_kwargs"] = {"sort_keys": False}
_ROOM = 8 * MEGABYTE
_WHICH_HANDS = (
    f"Statistics cover every hand. Replays are kept for the first {replays.FIRST} hands of each test, its "
    f"{replays.WORST} worst by loss, by mistakes and by fallbacks, {replays.FIRST_OF_LEARNING} from "
    f"each stage of learning, and the hands that learning cites, as far as they fit in {_ROOM // MEGABYTE} "
    "MB. agentpro export gives them all."
)


@tuned()
def write_page(
    runs: Sequence[Run], path: Path, names: Sequence[str] = (), results: Json | None = None
) -> Path:
    """Write the page. A pooled run is followed by each of its seeds.

    Args:
        runs: The runs that it can replay. There may be none, if `results` links to their own pages.
        path: The file.
        names: Their names. One that has none is named by its method, its model, and what sets it apart.
        results: The view that it opens on. By default, several runs are compared.
    """
    names = run_names(runs, names)
    results = results or results_of(runs, names, path)
    listed = [one for run, name in zip(runs, names, strict=True) for one in _listed(run, name, runs, path)]
    described = [describe(records, listing, _ROOM // len(listed)) for records, listing in listed]
    room = _ROOM - page_size([about for about, _ in described])
    replays.share_room([kept for _, kept in described], room)
    data = {
        "runs": [about | kept.as_data() for about, kept in described],
        "results": packed(results),
        "which_hands": _WHICH_HANDS,
    }
    title = results["title"] if results else names[0]
    write_text(path, _TEMPLATES.get_template("page.html").render(title=title, data=data))
    return path


def _listed(run: Run, name: str, runs: Sequence[Run], page: Path) -> Iterator[tuple[Records, Json]]:
    """The run and each of its seeds, with its id for links, and the address of its own, roomier page."""
    untaught, own_page = untaught_run(run, runs), _address(run.folder / "report.html", page)
    listing = {"id": run_id(run), "name": name, "folder": _folder(run, page), "own_page": own_page}
    yield Records(run, untaught), listing
    for seed in seeds_of(run):
        own = {"id": f"{run_id(run)}-{seed.name}", "name": f"{name}, {seed.name.replace('-', ' ')}"}
        own |= {"folder": _folder(seed, page), "pooled_in": run_id(run)}
        yield Records(seed, untaught), listing | own


def _folder(run: Run, page: Path) -> str:
    """The run's folder, as seen from beside the page's, so that no more of the user's disk is named."""
    path = Path(os.path.relpath(run.folder.resolve(), page.resolve().parent.parent))
    return "/".join(part for part in path.parts if part != "..") or run.name


def _address(other: Path, page: Path) -> str | None:
    """A link from the page to another that exists."""
    if not other.is_file() or other.resolve() == page.resolve():
        return None
    return quote(Path(os.path.relpath(other.resolve(), page.resolve().parent)).as_posix())
