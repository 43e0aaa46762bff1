"""A run's hands or decisions as JSON Lines, CSV, fine-tuning chats, or PHH poker hand histories."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from itertools import islice
from pathlib import Path
from typing import Any

from agentpro.core.errors import InputError, unknown
from agentpro.core.files import output_path, write_text
from agentpro.core.policy import normalize_name
from agentpro.core.records import Decision, Hand
from agentpro.games import stored_game
from agentpro.report.tables.writers import csv_lines
from agentpro.storage.runs import Run

_SUFFIXES = {"jsonl": "jsonl", "csv": "csv", "chat": "jsonl", "phh": "phhs"}
_BY_SUFFIX = {".csv": "csv", ".phh": "phh", ".phhs": "phh"}
_HAND_COLUMNS = ("id", "deal", "rotation", "seed", "seat", "payoff", "adjusted_payoff", "regret", "outcome")
_DECISION_COLUMNS = (
    *("hand", "turn", "by_agent"),
    *(field.name for field in fields(Decision) if field.name != "features"),
    *("payoff", "best_action", "regret", "prompt", "reply"),
)
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Selection:
    """What to export of a run.

    Attributes:
        phase: The phase of the hands; by default, those of the result.
        decisions: Whether a row is a decision, and not a hand.
        hand: The number in the id of a single hand: 12 for play/12.
        max_regret: Keeps only the decisions that gave up no more than this.
    """

    phase: str | None = None
    decisions: bool = False
    hand: int | None = None
    max_regret: float | None = None


def export(
    run: Run, kind: str | None, out: Path | None, wanted: Selection, tell: Callable[[str], None]
) -> Path:
    """Write the file, and return its path."""
    suffix = out.suffix.lower() if out else ""
    kind = normalize_name(kind) if kind else _BY_SUFFIX.get(suffix, "jsonl")
    if kind not in _SUFFIXES:
        raise unknown("format", kind, _SUFFIXES)
    _check(run, kind, wanted)
    if kind == "chat":
        name, lines = "chats", _json_lines(_chats(run, wanted))
    elif kind == "phh":
        name, lines = "hands", _histories(run, wanted, tell, single=suffix == ".phh")
    elif wanted.decisions:
        name, lines = "decisions", _decision_lines(run, wanted, kind)
    else:
        name, lines = "hands", _hand_lines(run, wanted, kind)
    path = output_path(out) if out else run.folder / f"{name}.{_SUFFIXES[kind]}"
    write_text(path, lines)
    return path


def _check(run: Run, kind: str, wanted: Selection) -> None:
    summary = run.summary
    if kind == "phh" and wanted.decisions:
        raise InputError("PHH holds whole hands. Leave out --decisions, or use csv or jsonl.")
    if kind == "chat" and not summary["total_calls"]:
        raise InputError("No model was called in this run, so it has no chats.")
    if wanted.max_regret is not None and not (kind == "chat" or wanted.decisions):
        raise InputError("--max-regret picks decisions. Add --decisions, or --format chat.")
    if wanted.max_regret is not None and "regret" not in summary:
        raise InputError(f"--max-regret needs graded decisions, and this run of {summary['game']} has none.")
    if wanted.hand is not None and (wanted.hand < 0 or not any(_hands(run, wanted))):
        raise InputError(f"The run has no hand {wanted.hand}. Hands are counted from 0, as in the report.")


def _hands(run: Run, wanted: Selection) -> Iterator[Hand]:
    hands = run.hands(wanted.phase)
    return hands if wanted.hand is None else islice(hands, wanted.hand, wanted.hand + 1)


def _decisions(run: Run, wanted: Selection, *, everyone: bool) -> Iterator[dict[str, Any]]:
    only = None if wanted.hand is None else next(_hands(run, wanted)).id
    for row in run.iter_decisions(wanted.phase, everyone=everyone):
        limit, regret = wanted.max_regret, row["regret"]
        good_enough = limit is None or (regret is not None and regret <= limit + _ROUNDING)
        if good_enough and only in (None, row["hand"]):
            yield row


def _json_lines(rows: Iterable[dict[str, Any]]) -> Iterable[str]:
    return (json.dumps(row) + "\n" for row in rows)


def _chats(run: Run, wanted: Selection) -> Iterator[dict[str, Any]]:
    """Each prompt with the reply that gave the agent's move, in the usual format for fine-tuning."""
    for row in _decisions(run, wanted, everyone=False):
        if row["messages"] and not row["fallback"]:
            yield {"messages": [*row["messages"], {"role": "assistant", "content": row["reply"]}]}


def _histories(run: Run, wanted: Selection, tell: Callable[[str], None], *, single: bool) -> Iterable[str]:
    """A .phh file is one hand. A .phhs file has many, each under its number."""
    game = stored_game(run.settings["game"], run.settings["seats"])
    histories = game.hand_histories(_hands(run, wanted), [run.settings["agent"], *run.settings["opponents"]])
    if histories is None:
        raise InputError("PHH needs real poker rules, so it holds only limit-holdem-standard runs.")
    if not single:
        return histories
    if wanted.hand is None and run.summary["hands"] > 1:
        tell("A .phh file holds one hand, so this is the first. Pick one with --hand, or use .phhs.")
    return (section.partition("\n")[2] for section in islice(histories, 1))


def _hand_lines(run: Run, wanted: Selection, kind: str) -> Iterable[str]:
    if kind == "jsonl":
        return _json_lines(asdict(hand) | {"payoff": hand.payoff} for hand in _hands(run, wanted))
    header = [*_HAND_COLUMNS, *run.summary.get("scores", {}), "actions", "fallbacks", "reasoning"]
    return csv_lines(header, map(_hand_row, _hands(run, wanted)))


def _hand_row(hand: Hand) -> dict[str, Any]:
    own = hand.own_decisions
    return {
        **hand.scores,
        **{name: getattr(hand, name) for name in _HAND_COLUMNS},
        "actions": "; ".join(decision.action for decision in own),
        "fallbacks": sum(decision.fallback for decision in own),
        "reasoning": "\n".join(note for decision in own for note in decision.notes.values()),
    }


def _decision_lines(run: Run, wanted: Selection, kind: str) -> Iterable[str]:
    rows = _decisions(run, wanted, everyone=True)
    if kind == "jsonl":
        return _json_lines(rows)
    first_rows = islice(_decisions(run, wanted, everyone=False), 100)
    features = dict.fromkeys(f"features.{name}" for row in first_rows for name in row["features"])
    return csv_lines([*_DECISION_COLUMNS, *features], map(_flat_row, rows))


def _flat_row(row: dict[str, Any]) -> dict[str, Any]:
    features = {f"features.{name}": value for name, value in row["features"].items()}
    return {name: _flat(row[name]) for name in _DECISION_COLUMNS} | features


def _flat(value: Any) -> Any:
    if isinstance(value, dict):
        return "\n".join(f"{label}: {note}" for label, note in value.items())
    return "\n".join(value) if isinstance(value, tuple | list) else value
