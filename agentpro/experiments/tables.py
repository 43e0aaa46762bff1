"""The paper's two tables. Each row is an ordinary run, in a folder of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentpro.agents.llm import STYLES, LLMAgent
from agentpro.core.errors import InputError, unknown
from agentpro.core.files import SAVE, typed_path, write_text
from agentpro.core.policy import tidy
from agentpro.experiments.examples import sample_hands
from agentpro.experiments.learning import learn_lineup, learning_lineup
from agentpro.experiments.lineup import Lineup, digest
from agentpro.experiments.playing import play_lineup
from agentpro.experiments.session import slug
from agentpro.games.bots import RandomBot, find_bot
from agentpro.learners import METHODS
from agentpro.models import DEFAULT_MODEL, clean_spec
from agentpro.report import grids
from agentpro.report.page import write_page
from agentpro.runtime.monitor import Monitor
from agentpro.settings import LearnOptions, PlayOptions, split_names
from agentpro.storage.runs import Run, open_run
from agentpro.storage.store import writing

_BOTS = ("random", "rule", "dqn", "dmc", "optimal")


@dataclass(frozen=True)
class Protocol:
    game: str
    methods: tuple[str, ...]
    options: dict[str, Any]


PROTOCOLS = {
    "blackjack": Protocol(
        "blackjack", ("vanilla", "radical", "react", "self-check", "belief", "agent-pro"), {"hands": 900}
    ),
    "holdem": Protocol(
        "limit-holdem",
        ("vanilla", "belief", "agent-pro"),
        {"hands": 480, "rotation": "paper", "opponents": "dqn,dmc,vanilla"},
    ),
}


def _find_protocol(name: str) -> tuple[str, Protocol]:
    kind = tidy(name).replace("'", "").removeprefix("limit-")
    if kind not in PROTOCOLS:
        raise unknown("table", name, PROTOCOLS)
    return kind, PROTOCOLS[kind]


def make_table(
    name: str, models: str, methods: str, stored: Sequence[Path], monitor: Monitor, **given: Any
) -> tuple[list[Run], list[Path]]:
    """The rows, and the files written. With stored runs and no models or methods, nothing is played.

    A table that has made no call yet, and may make none, is only estimated.
    """
    kind, protocol = _find_protocol(name)
    folder = typed_path(given["out"]) if given.get("out") else SAVE / f"table-{kind}"
    runs = [open_run(run) for run in stored]
    for run in runs:
        if not run.summary["game"].startswith(protocol.game):
            raise InputError(f"{run.folder} is a run of {run.summary['game']}, not {protocol.game}.")
    if models or methods or not runs:
        rows = _rows(protocol, models, methods, monitor, given | {"out": folder})
        monitor.tell(
            f"The table needs about {(calls := sum(map(expected_calls, rows))):,} model calls, less those "
            "already stored and those that a greedy model shares."
        )
        if given.get("max_calls") == 0 and calls and not _usage(rows):
            return [], []
        runs += _play(rows, monitor)
    grid = grids.results(runs)
    texts = {
        "table.md": grids.as_markdown(grid),
        "table.csv": grids.as_csv(runs),
        "table.tex": grids.as_latex(grid),
    }
    for file, text in texts.items():
        write_text(folder / file, text)
    write_page(runs, folder / "report.html")
    return runs, [folder / file for file in (*texts, "report.html")]


def _play(rows: Sequence[Lineup], monitor: Monitor) -> list[Run]:
    """Play or resume each row. Call and cost limits cover all of them together."""
    runs: list[Run] = []
    for row in rows:
        row.budget = replace(row.budget, elsewhere=_usage(other for other in rows if other is not row))
        monitor.tell(f"Row {len(runs) + 1} of {len(rows)}: {row.options.out}")
        runs.append((learn_lineup if isinstance(row.options, LearnOptions) else play_lineup)(row, monitor))
    return runs


def _rows(
    protocol: Protocol, models: str, methods: str, monitor: Monitor, given: dict[str, Any]
) -> list[Lineup]:
    specs = list(dict.fromkeys(map(clean_spec, split_names(models)))) or [DEFAULT_MODEL]
    LearnOptions.of(**given)  # Learning options are checked even where no row learns.
    rows: dict[Path, Lineup] = {}
    for place, spec in enumerate(specs):
        # All rows meet the same opponents, so a language-model opponent runs on the first model.
        opponents = [
            f"{opponent}@{specs[0]}" if tidy(opponent) in STYLES else opponent
            for opponent in split_names(given.get("opponents") or protocol.options.get("opponents"))
        ]
        for method in dict.fromkeys(map(tidy, split_names(methods) or protocol.methods)):
            out = given["out"] / (
                method if method in _BOTS else f"{method}-{_short_name(spec, specs[:place])}"
            )
            options = protocol.options | given | {"model": spec, "opponents": opponents, "out": out}
            rows[out] = _row(protocol.game, method, options, monitor)
    if not split_names(models) and any(map(_speakers, rows.values())):
        monitor.tell(f"No model was named, so the small local {DEFAULT_MODEL} plays.")
    return list(rows.values())


def _short_name(spec: str, earlier: Sequence[str]) -> str:
    """The last part of a spec, with a digest if an earlier one ends alike."""
    name, *taken = (slug(one.rpartition("/")[2]) for one in (spec, *earlier))
    return f"{name}-{digest(spec)}" if name.lower() in map(str.lower, taken) else name


def _speakers(row: Lineup) -> list[LLMAgent]:
    return [player for player in (row.agent, *row.opponents) if isinstance(player, LLMAgent)]


def _row(game: str, method: str, options: dict[str, Any], monitor: Monitor) -> Lineup:
    if method in METHODS:
        return learning_lineup(game, LearnOptions.of(**{"before": False} | options, method=method), monitor)
    if method not in (*STYLES, *_BOTS):
        raise unknown("method", method, [*STYLES, *METHODS, *_BOTS])
    playing = {name: value for name, value in options.items() if name in PlayOptions.model_fields}
    return Lineup(game, PlayOptions.of(**playing, agent=method), monitor.tell)


def _usage(rows: Iterable[Lineup]) -> tuple[dict[str, int], ...]:
    usage: list[dict[str, int]] = []
    for folder in (row.options.out for row in rows):
        if folder and (folder / "run.db").is_file():
            with writing(folder, check=False) as store:  # A killed run may not have made its tables yet.
                usage += store.calls.usage().values()
    return tuple(usage)


def expected_calls(row: Lineup) -> int:
    """A guide, from the turns that rule bots take. A search is counted as if it tried every candidate."""
    options, seats = row.options, row.game.seats
    hands = sample_hands(row.game, find_bot(row.game, "rule") or RandomBot(), 50)
    turns = sum(len(hand.decisions) for hand in hands) / len(hands) / seats
    a_hand = turns * sum(1 + speaker.style.checks + bool(speaker.examples) for speaker in _speakers(row))
    calls = options.hands * a_hand
    if isinstance(options, LearnOptions):
        training = options.train_deals * a_hand
        judging = options.dev_deals_at(seats) * seats**2 * a_hand
        candidate = options.rewrites * (1 + a_hand) + judging
        learning = {
            "agent-pro": options.depth * (training + judging + options.candidates * candidate),
            "reflexion": options.trials * (training + options.train_deals),
            "erl": training + options.train_deals + options.hands,
            "grounded": options.rounds * (training + options.proposals),
        }[options.method]
        calls = calls * (1 + options.before) + min(learning, options.learn_calls or learning)
    return round(calls)
