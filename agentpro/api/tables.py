"""Tables of methods by models. Each row is an ordinary run, in a folder of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentpro.agents.llm import STYLES, LLMAgent
from agentpro.api.baselines import baseline_candidates, best_baseline, bot_options
from agentpro.api.jobs import Notify, slug
from agentpro.api.learners import is_learner, learner_name, make_learner
from agentpro.api.models import clean_name, refuse_shared_flags
from agentpro.api.options import PLAY_GROUPS, Options, option_names
from agentpro.api.players import StyleOn
from agentpro.api.rows import Row, make_row, run_rows
from agentpro.core.errors import InputError, unknown
from agentpro.core.files import SAVE, write_text
from agentpro.core.game import Game
from agentpro.core.identity import digest
from agentpro.core.loading import load_from_file, names_a_file
from agentpro.core.options import split_names
from agentpro.core.policy import tidy
from agentpro.experiments.examples import sample_hands
from agentpro.experiments.job import Job
from agentpro.experiments.running import stored_usage
from agentpro.games import load_game, seats_for
from agentpro.games.bots import RandomBot, bot_names, find_bot
from agentpro.learners import METHODS
from agentpro.learners.learner import Workload
from agentpro.models import DEFAULT_MODEL
from agentpro.report import grids
from agentpro.report.page import write_page
from agentpro.runtime.monitor import Monitor
from agentpro.storage.runs import Run, open_run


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
    "holdem": Preset(
        "holdem", "limit-holdem", options={"hands": 480, "rotation": "paper", "opponents": "dqn,dmc,vanilla"}
    ),
}
PROTOCOLS: dict[str, dict[str, Any]] = {"default": {}, "paper": grids.PAPER_PROTOCOL}


@dataclass(frozen=True)
class ResultTable(Sequence[Run]):
    """A finished table: a sequence of its rows' runs, which prints as Markdown.

    Attributes:
        rows: The run of each row.
        files: The Markdown, CSV, LaTeX and page that were written.
    """

    rows: list[Run]
    files: list[Path]

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        return grids.as_markdown(grids.results(self.rows)) if self.rows else ""


def table(
    game: Any,
    *,
    models: Any = None,
    methods: Any = None,
    runs: Any = None,
    protocol: str = "default",
    baseline: bool = True,
    progress: bool = False,
    **options: Any,
) -> ResultTable:
    """Play a table of methods by models on the same deals: `agentpro table`. Call again to resume.

    Args:
        game: "blackjack" or "holdem" for the paper's tables, or any other game.
        models: The models, as specs or objects.
        methods: The rows for each model: styles, bots, learners, and your own agents and learners.
        runs: Stored runs to add as rows. With no models and no methods, nothing else is played.
        protocol: "paper" sets the paper's sampling, revealed cards and rule of acceptance.
        baseline: In poker, whether to play the trivial bots too, and add the best of them as a row.
        progress: Whether to show progress lines.
        options: Those of `learn`, for every row. `agent` and `method` each add a row.
    """
    monitor, preset = Monitor(progress), _find_preset(game)
    if tidy(protocol) not in PROTOCOLS:
        raise unknown("protocol", protocol, PROTOCOLS)
    models = [*split_names(models), *split_names(options.pop("model", None))]
    methods = [
        *split_names(methods),
        *split_names(options.pop("agent", None)),
        *split_names(options.pop("method", None)),
    ]
    options = {**preset.options, **PROTOCOLS[tidy(protocol)], **options}
    folder = Options.of(options, learns=True).output.out or SAVE / slug(f"table-{preset.name}")
    results = _open_stored(runs, preset)

    if models or methods or not results:
        notices: list[str] = []
        rows = _make_rows(preset, models, methods or preset.methods, options, folder, notices.append)
        trivial = baseline_candidates(rows[0].jobs[0].lineup) if baseline else []
        candidates = _make_rows(preset, models[:1], trivial, bot_options(options), folder, notices.append)
        extra = [row for row in candidates if all(row.folder != other.folder for other in rows)]
        jobs = [job for row in [*rows, *extra] for job in row.jobs]
        refuse_shared_flags(model for job in jobs for model in job.models)
        calls = sum(map(expected_calls, jobs))
        for notice in dict.fromkeys(notices):
            monitor.tell(notice)
        monitor.tell(
            f"The table needs about {calls:,} model calls, less those already stored and those that a "
            "greedy model shares."
        )
        if options.get("max_calls") == 0 and calls and not stored_usage(jobs):
            return ResultTable([], [])  # It has made no call and may make none, so it is only estimated.
        results += run_rows([*rows, *extra], monitor)[: len(rows)]
        results += best_baseline([open_run(row.folder) for row in candidates], results)
    return ResultTable(results, _write(results, folder))


def _find_preset(game: Any) -> Preset:
    name = tidy(game).replace("'", "").removeprefix("limit-") if isinstance(game, str) else ""
    if name in PRESETS:
        return PRESETS[name]
    try:
        return Preset(load_game(game).name, game)
    except InputError:
        if name and not names_a_file(game):
            raise unknown("table", game, PRESETS, ", or any game") from None
        raise


def _open_stored(runs: Any, preset: Preset) -> list[Run]:
    opened = [open_run(run) for run in split_names(runs)]
    name = load_game(preset.game).name
    for run in opened:
        if not run.summary["game"].startswith(name):
            raise InputError(f"{run.folder} is a run of {run.summary['game']}, not {name}.")
    return opened


def _make_rows(
    preset: Preset,
    models: Sequence[Any],
    methods: Sequence[Any],
    options: Mapping[str, Any],
    folder: Path,
    notify: Notify,
) -> list[Row]:
    """A row for each method and model. A method that uses no model has one row, whatever the models."""
    models = _unique([clean_name(model) if isinstance(model, str) else model for model in models]) or [None]
    # All rows meet the same opponents, so a language-model opponent runs on the first model.
    opponents = [_on_model(opponent, models[0]) for opponent in split_names(options.get("opponents"))]
    named_seats = seats_for(preset.game, len(opponents) + 1) if opponents else None
    sample = load_game(preset.game, options.get("seats") or named_seats)
    named = _name_methods(methods, sample)
    rows: dict[Path, Row] = {}
    for model, model_name in zip(models, _short_names(models), strict=True):
        for name, method in named.items():
            given = {
                **options,
                "model": model,
                "opponents": opponents,
                "out": folder / f"{name}-{model_name}",
            }
            row = make_row(preset.game, _row_options(method, given), notify)
            if not row.jobs[0].identify().settings["model"] and not row.jobs[0].course:
                row = make_row(preset.game, _row_options(method, given | {"out": folder / name}), notify)
            rows.setdefault(row.folder, row)
    return list(rows.values())


def _on_model(opponent: Any, model: Any) -> Any:
    if isinstance(opponent, str) and tidy(opponent) in STYLES:
        return StyleOn(tidy(opponent), model or DEFAULT_MODEL)
    if names_a_file(opponent) and isinstance(model, str) and callable(load_from_file(opponent, "agent")):
        return f"{opponent}@{model}"
    return opponent


def _name_methods(methods: Sequence[Any], game: Game) -> dict[str, Any]:
    """Each method as a name or an object, by the name of its row."""
    named: dict[str, Any] = {}
    for method in _unique([_load_method(method, game) for method in methods]):
        name = first_choice = slug(_method_name(method))
        while name in named:
            name = f"{first_choice}-{sum(taken.startswith(first_choice) for taken in named) + 1}"
        named[name] = method
    return named


def _load_method(method: Any, game: Game) -> Any:
    if names_a_file(method):
        return load_from_file(method, "method")
    if not isinstance(method, str):
        return method
    name, at, detail = method.partition("@")
    known = [*STYLES, *METHODS, *bot_names(game), "playbook"]
    if tidy(name) not in known:
        raise unknown("method", name, known, ", or FILE.py:NAME")
    return tidy(name) + at + detail


def _method_name(method: Any) -> str:
    if isinstance(method, str):
        return method
    if is_learner(method):
        return learner_name(make_learner(method, {}))
    maker = getattr(method, "func", method)
    name = getattr(maker, "name", None)
    return name if isinstance(name, str) else tidy(getattr(maker, "__name__", type(maker).__name__))


def _row_options(method: Any, given: Mapping[str, Any]) -> Options:
    if is_learner(method) or (isinstance(method, str) and method in METHODS):
        return Options.of({"before": False, **given, "method": method}, learns=True)
    playing = {name: value for name, value in given.items() if name in option_names(PLAY_GROUPS)}
    return Options.of(playing | {"agent": method})


def _short_names(models: Sequence[Any]) -> Iterator[str]:
    """The last part of each model's name, with a digest if an earlier one ends alike."""
    taken = set()
    for model in models:
        spec = getattr(model, "name", model) or DEFAULT_MODEL
        name = slug(spec.rpartition("/")[2])
        yield f"{name}-{digest(spec)}" if name.lower() in taken else name
        taken.add(name.lower())


def _unique(items: Sequence[Any]) -> list[Any]:
    return [item for place, item in enumerate(items) if item not in items[:place]]


def _write(runs: Sequence[Run], folder: Path) -> list[Path]:
    grid = grids.results(runs)
    texts = {
        "table.md": grids.as_markdown(grid),
        "table.csv": grids.as_csv(runs),
        "table.tex": grids.as_latex(grid),
    }
    for file, text in texts.items():
        write_text(folder / file, text)
    write_page(runs, folder / "report.html")
    return [folder / file for file in (*texts, "report.html")]


def expected_calls(job: Job) -> int:
    """A guide, from the turns that bots take. A user's agent counts as one call for each turn."""
    game = job.lineup.game
    hands = sample_hands(game, find_bot(game, "rule") or RandomBot(), 50)
    turns = sum(len(hand.decisions) for hand in hands) / len(hands) / game.seats
    speakers = [player for player in job.lineup.players if isinstance(player, LLMAgent)]
    per_turn = sum(1 + STYLES[speaker.name].checks + bool(speaker.examples) for speaker in speakers)
    if job.lineup.reflector and not isinstance(job.lineup.agent, LLMAgent):
        per_turn += 1
    calls = job.hands * turns * per_turn
    if course := job.course:
        work = Workload(turns * per_turn, course.train_deals, job.hands, game.seats)
        estimate = getattr(course.learner, "expected_calls", lambda _: course.max_calls or 0)
        learning = estimate(work)
        calls = calls * (1 + course.test_before) + min(learning, course.max_calls or learning)
    return round(calls)
