"""From an experiment at one game to its cells: each a job, with its folder and its label."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, product
from pathlib import Path
from typing import Any, NamedTuple

from agentpro.agents.llm import STYLES
from agentpro.api.experiment import Experiment, relocate
from agentpro.api.learners import find_learner, is_learner, name_of_learner, options_of
from agentpro.api.models import clean_name
from agentpro.api.players import PlayerSpec
from agentpro.api.resolve import Notify, resolve
from agentpro.api.run_folders import slug
from agentpro.core.errors import InputError, unknown
from agentpro.core.files import load_from_file
from agentpro.core.fingerprints import digest
from agentpro.core.game import Game
from agentpro.core.options import split_names
from agentpro.core.policy import Policy, normalize_name
from agentpro.core.text import clip
from agentpro.experiments import spec
from agentpro.experiments.job import Job, LearningConfig
from agentpro.games import load_game, seats_for
from agentpro.games.bots import bot_names
from agentpro.learners import METHODS
from agentpro.learners.learner import keeps_a_tally
from agentpro.learners.online import Review
from agentpro.models import DEFAULT_MODEL
from agentpro.models.secrets import without_secrets
from agentpro.models.settings import canonical_body
from agentpro.report.tables.entries import Place
from agentpro.storage.runs import Run

MOST_CELLS = 1000

_SHARED_BY_ALL = (*spec.RUN_OPTIONS, "protocol")
_SAME_FOR_LEARNERS: dict[str, Any] = {"agent": "belief", "reflect_on": "hands"}

_TITLES = {
    "vanilla": "Vanilla",
    "radical": "Radical",
    "cot": "Chain of thought",
    "react": "ReAct",
    "self-check": "Self-check",
    "belief": "Belief",
    **{name: method.title for name, method in METHODS.items()},
}
_EVIDENCE = {"tally": " + tally", "redeals": " + re-deals", "nothing": ", shown nothing"}
_LONGEST_VALUE = 20
_NUMBER = int | float | None  # These go in a CSV cell as they are.


class GridPoint(NamedTuple):
    """One run of an experiment: its job, and its place in the tables."""

    job: Job
    place: Place


def make_cells(experiment: Experiment, folder: Path, notify: Notify) -> list[GridPoint]:
    """A cell for each row and each point of the grid. Points that make no difference to a row are one."""
    sizes = [len(experiment.games) or 1, len(experiment.rows), *map(len, experiment.grid.values())]
    if math.prod(sizes) > MOST_CELLS:
        raise InputError(f"The experiment has {math.prod(sizes):,} cells; the limit is {MOST_CELLS:,}.")
    maker = _CellMaker(experiment, folder, notify)
    cells: dict[Path, GridPoint] = {}
    for varied in _points(experiment):
        cell = maker.make(varied)
        if cell.job.folder not in cells:
            cells[cell.job.folder] = _told_apart(cell, [other.place for other in cells.values()])
    return list(cells.values())


def going_on_from(cell: GridPoint, taught: Mapping[tuple[str, str], Run], notify: Notify) -> GridPoint:
    """The cell, starting from what its row learned at another game. With seeds, the first one's policy.

    `taught` has that game's runs, by row and column.
    """
    run = taught.get((cell.place.row, cell.place.column))
    if not (cell.job.learning and run and "learning" in run.summary):
        return cell
    file = (run.repeats or [run])[0].folder / "policy.json"
    # More budget may change that policy, and the run from the old one then keeps its folder.
    out = f"{cell.job.folder}-from-{digest(Policy.load(file).model_dump_json())[:6]}"
    return cell._replace(job=resolve(cell.job.spec.changed(policy=file, transfer=True, out=out), notify))


def refuse_idle_options(experiment: Experiment) -> None:
    """Refuse an option that no row takes, and a row's own option that is not its method's."""
    common, taken = experiment.options, list(_SHARED_BY_ALL)
    for row in experiment.rows:
        of_every_row = experiment.grid.get("method", [common.get("method")])
        methods = [row["method"]] if "method" in row else of_every_row
        own = [name for method in methods for name in learner_options(method)]
        spec.refuse_unknown(row, [*_SHARED_BY_ALL, "name", *own])
        taken += own
    spec.refuse_unknown([*common, *experiment.grid], taken)


def learner_options(method: Any) -> list[str]:
    """The options of a row's method, if that is a learner."""
    if isinstance(method, str) and (player := PlayerSpec.read(method)).is_a_file:
        method = load_from_file(player.name, "method")
    return options_of(find_learner(method)) if _learns(normalize_name(method)) else []


def _told_apart(cell: GridPoint, earlier: Sequence[Place]) -> GridPoint:
    """The cell, with a number after its row's name if an earlier one of its column has that name."""
    taken = {place.row for place in earlier if place.column == cell.place.column}
    names = chain([cell.place.row], (f"{cell.place.row} ({number})" for number in count(2)))
    return cell._replace(place=replace(cell.place, row=next(name for name in names if name not in taken)))


def _points(experiment: Experiment) -> Iterator[dict[str, Any]]:
    """The options of each cell that are not common to all: model by model, and within that, row by row."""
    grid = dict(experiment.grid)
    models = grid.pop("model", None) or [experiment.options.get("model")]
    for model, row, values in product(models, experiment.rows, product(*grid.values())):
        yield {"model": model, **dict(zip(grid, values, strict=True)), **row}


class _CellMaker:
    def __init__(self, experiment: Experiment, folder: Path, notify: Notify) -> None:
        self._experiment, self._folder, self._notify = experiment, folder, notify
        self._models = [point["model"] for point in _points(experiment)]
        self._named: dict[str, Any] = {}
        common = experiment.options
        opponents = split_names(common.get("opponents"))
        seats = common.get("seats") or (seats_for(experiment.game, len(opponents) + 1) if opponents else None)
        self._game = load_game(experiment.game, seats)

    def make(self, varied: dict[str, Any]) -> GridPoint:
        title, model = varied.pop("name", ""), varied.pop("model")
        common = dict(self._experiment.options)
        named = _pop_method(varied, common)
        method = _load_method(named, self._game)
        taken = _options_taken(method, common | varied)
        # A bot plays alike at every point of a model's options, so only those of the table vary for it.
        varying = taken & {*spec.PlayOptions.model_fields, "policy"} if _is_bot(method) else taken
        varied = {name: value for name, value in varied.items() if name in varying}
        given = {**common, **varied, "model": model}
        if spec.checked_protocol(given.pop("protocol", "default")) == "paper":
            untyped = [name for name in ("temperature", "top_p") if name not in given]
            given = spec.paper_protocol(self._game.name) | given | {"optional": untyped}
        elif _learns(method):  # Else each method's own style and evidence would be compared along with it.
            given = _SAME_FOR_LEARNERS | given
        given = {name: value for name, value in given.items() if name in taken}
        # All rows meet the same opponents, so a language-model opponent runs on the first model.
        given["opponents"] = [_on_model(one, self._models[0]) for one in split_names(given.get("opponents"))]

        folder = self._folder / self._folder_name(method, varied)
        folder_model, column = model_names(model, self._models)
        out = folder.with_name(f"{folder.name}-{folder_model}")
        job = resolve(_spec(self._experiment.game, named, method, given | {"out": out}), self._notify)
        if not (job.settings["model"] or job.reflector):  # One run stands in every model's column.
            job, column = replace(job, folder=folder), ""
        # A row's name stands for its own options, so only the grid's are added to it.
        shown = {name: value for name, value in varied.items() if not title or name in self._experiment.grid}
        row = row_title(title or method_name(method), shown, job.learning)
        labels = {name: as_text(name, one) for name, one in varied.items() if not isinstance(one, _NUMBER)}
        return GridPoint(job, Place(row, column, varied | labels))

    def _folder_name(self, method: Any, varied: Mapping[str, Any]) -> str:
        """Different rows that would have one name are numbered."""
        usual = "-".join([slug(method_name(method)), *filter(None, map(folder_part, sorted(varied.items())))])
        name, number = usual, 1
        which = method, {option: value for option, value in varied.items() if folder_part((option, value))}
        while self._named.setdefault(name, which) != which:
            number += 1
            name = f"{usual}-{number}"
        return name


def _pop_method(varied: dict[str, Any], common: dict[str, Any]) -> Any:
    """What the row tests: its learner if it has one, and otherwise its agent."""
    for name in "method", "agent":
        shared = common.pop(name, None)
        if (method := varied.pop(name, None) or shared) is not None:
            return method
    return "vanilla"


def _load_method(method: Any, game: Game) -> Any:
    """The object that a file defines, or the method in its standard spelling."""
    if not isinstance(method, str):
        return method
    player = PlayerSpec.read(method)
    if player.is_a_file:
        return load_from_file(player.name, "method")
    known = [*STYLES, *METHODS, *bot_names(game), "playbook"]
    if player.name not in known:
        raise unknown("method", player.name, known, f", or FILE.py:NAME (the bots are {game.name}'s)")
    return str(player)


def _learns(method: Any) -> bool:
    return is_learner(method) or (isinstance(method, str) and method in METHODS)


def _is_bot(method: Any) -> bool:
    return isinstance(method, str) and PlayerSpec.read(method).name not in (*STYLES, *METHODS)


def _options_taken(method: Any, given: Mapping[str, Any]) -> set[str]:
    """The options that can change a row. One learner's mean nothing to another."""
    if _learns(method):
        return {*_SHARED_BY_ALL, *learner_options(method)}
    of_play = {*spec.PLAY_OPTIONS, "protocol"} - {"agent"}
    if _is_bot(method):
        return (of_play - spec.TOLD_TO_THE_AGENT) | ({"policy"} if method == "playbook" else set())
    return set(_SHARED_BY_ALL) - {"agent"} if given.get("summarize") or given.get("reflect") else of_play


def _on_model(opponent: Any, model: Any) -> Any:
    """The opponent, on that model if it needs one and names none."""
    if not isinstance(opponent, str) or (player := PlayerSpec.read(opponent)).detail:
        return opponent
    if not isinstance(model, str | None):
        return player._replace(detail=model) if player.name in STYLES and not player.policy else opponent
    may_take_one = model and player.is_a_file and callable(load_from_file(player.name, "agent"))
    if player.name in STYLES or may_take_one:
        return str(player._replace(detail=model or DEFAULT_MODEL))
    return opponent


def _spec(game: Any, named: Any, method: Any, given: Mapping[str, Any]) -> spec.RunSpec:
    if _learns(method):
        return spec.RunSpec(game, {"before": False, **given, "method": named}, learns=True)
    if review := Review(bool(given.get("summarize")), bool(given.get("reflect"))):
        # It would otherwise learn as it is scored, and on other deals than the rest of the table.
        learning = {"agent": named, "method": review.name, "summarize": False, "reflect": False}
        return spec.RunSpec(game, {"before": False, **given, **learning}, learns=True)
    return spec.RunSpec(game, {**given, "agent": named})


def method_name(method: Any) -> str:
    """The short name of a style, a bot, or a user's agent or learner."""
    if isinstance(method, str):
        name, detail, _ = PlayerSpec.read(method)
        return method if name in _TITLES or not detail else f"{name}@{Path(detail).name}"
    if is_learner(method):
        return name_of_learner(find_learner(method))
    maker = getattr(method, "func", method)
    own = getattr(maker, "name", None)
    return own if isinstance(own, str) else normalize_name(getattr(maker, "__name__", type(maker).__name__))


def model_names(model: Any, models: Sequence[Any]) -> tuple[str, str]:
    """A model's name in folders, and in the table. One that ends like an earlier one is told apart."""

    def spec_of(one: Any) -> str:
        return clean_name(one) if isinstance(one, str) else getattr(one, "name", DEFAULT_MODEL)

    def ending(spec: str) -> str:
        return slug(spec.rpartition("/")[2])

    spec = spec_of(model)
    alike = [other for other in map(spec_of, models) if ending(other).lower() == ending(spec).lower()]
    folder = ending(spec) if alike[0] == spec else f"{ending(spec)}-{digest(spec)}"
    return folder, spec.rpartition("/")[2] if set(alike) == {spec} else spec


def row_title(method: str, varied: Mapping[str, Any], learning: LearningConfig | None = None) -> str:
    """A row's name in the table. It always says if a method was shown a tally.

    >>> row_title("react", {"belief": True, "hints": False, "temperature": 0.7, "self_model": "Be bold."})
    'ReAct + belief + self-model, temperature 0.7'
    """
    title = _TITLES.get(method, method)
    flags, settings = [_added_evidence(title, learning)] if learning else [], []
    for name, value in varied.items():
        if name == "reflect_on":
            continue
        if value is True or (name == "self_model" and value):
            flags.append(f" + {normalize_name(name)}")
        elif not _is_off(name, value):
            spelled, text = normalize_name(name), clip(as_text(name, value), 40)
            settings.append(f", no {spelled}" if value is False else f", {spelled} {text}")
    return "".join([title, *flags, *settings])


def _added_evidence(title: str, learning: LearningConfig) -> str:
    """The evidence that a row's method was shown, unless it always is, or the row's own name says so."""
    learner, words = learning.learner, _EVIDENCE.get(learning.evidence, "")
    if learning.evidence == "nothing":
        return words if title == METHODS["agent-pro"].title else ""
    is_implied = learning.evidence == "tally" and keeps_a_tally(learner)
    return "" if is_implied or words.strip(" +") in title.lower() else words


def folder_part(option: tuple[str, Any]) -> str:
    """What an option adds to a folder's name: nothing if it is off, so that a new axis moves no run."""
    name, value = option
    if _is_off(name, value) or name == "ceiling":  # That only adds a test to the same run.
        return ""
    if isinstance(value, bool):
        return normalize_name(name) if value else f"no-{normalize_name(name)}"
    text = slug(as_text(name, value))
    exact = text == as_text(name, value) and len(text) <= _LONGEST_VALUE
    return f"{normalize_name(name)}-{text if exact else digest(as_text(name, value))}"


def as_text(name: str, value: Any) -> str:
    """An option's value as a label. It holds no key, and is the same wherever the files are kept."""
    if name == "extra_body":
        return without_secrets(canonical_body(value)) or ""
    if name == "base_url":
        return digest(str(value))
    value = relocate({name: value}, lambda path, _: Path(path).name)[name]
    if isinstance(value, Mapping):
        return json.dumps(value, sort_keys=True)
    if isinstance(value, list | tuple):
        return ",".join(str(getattr(item, "name", item)) for item in split_names(value))
    return str(value)


def _is_off(name: str, value: Any) -> bool:
    return value is None or value in ("", []) or (value is False and name not in spec.ON_BY_DEFAULT)
