"""A run's hands as JSON Lines, CSV or PHH poker hand histories."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from agentpro.core.errors import InputError, unknown
from agentpro.core.files import output_path, write_text
from agentpro.core.policy import tidy
from agentpro.core.records import Decision, Hand
from agentpro.games import stored_game
from agentpro.report.grids import csv_lines
from agentpro.storage.runs import Run

_SUFFIXES = {"jsonl": "jsonl", "csv": "csv", "phh": "phhs"}
_BY_SUFFIX = {".csv": "csv", ".phh": "phh", ".phhs": "phh"}
_HAND_COLUMNS = ("id", "deal", "rotation", "seed", "seat", "payoff", "adjusted_payoff", "regret", "outcome")


def export(
    run: Run, kind: str | None, out: Path | None, *, phase: str | None = None, decisions: bool = False
) -> Path:
    """Write a row for each hand, or for each decision of every seat, and return the file."""
    kind = tidy(kind) if kind else _BY_SUFFIX.get(out.suffix.lower() if out else "", "jsonl")
    if kind not in _SUFFIXES:
        raise unknown("format", kind, _SUFFIXES)
    if kind == "phh" and decisions:
        raise InputError("PHH holds whole hands. Leave out --decisions, or use csv or jsonl.")
    phase = phase and tidy(phase)
    hands = run.hands(phase or run.summary["phase"])
    if kind == "phh":
        game = stored_game(run.settings["game"], run.settings["seats"])
        histories = game.hand_histories(hands, [run.settings["agent"], *run.settings["opponents"]])
        if histories is None:
            raise InputError(
                "PHH needs real poker rules, so only limit-holdem-standard runs can be written in it."
            )
        lines: Iterable[str] = histories
    elif kind == "jsonl":
        whole = (asdict(hand) | {"payoff": hand.payoff} for hand in hands)
        lines = (json.dumps(row) + "\n" for row in (_decision_rows(hands) if decisions else whole))
    elif decisions:
        rows = ({name: _flat(value) for name, value in row.items()} for row in _decision_rows(hands))
        lines = csv_lines(["hand", "turn", "by_agent", *(field.name for field in fields(Decision))], rows)
    else:
        lines = csv_lines(
            [*_HAND_COLUMNS, *run.summary.get("scores", {}), "actions", "fallbacks", "reasoning"],
            map(_hand_row, hands),
        )
    path = (
        output_path(out) if out else run.folder / f"{'decisions' if decisions else 'hands'}.{_SUFFIXES[kind]}"
    )
    write_text(path, lines)
    return path


def _hand_row(hand: Hand) -> dict[str, Any]:
    own = hand.own_decisions
    return (
        hand.scores
        | {name: getattr(hand, name) for name in _HAND_COLUMNS}
        | {
            "actions": "; ".join(decision.action for decision in own),
            "fallbacks": sum(decision.fallback for decision in own),
            "reasoning": "\n".join(note for decision in own for note in decision.notes.values()),
        }
    )


def _decision_rows(hands: Iterable[Hand]) -> Iterator[dict[str, Any]]:
    for hand in hands:
        for turn, decision in enumerate(hand.decisions):
            yield {"hand": hand.id, "turn": turn, "by_agent": decision.seat == hand.seat, **asdict(decision)}


def _flat(value: Any) -> Any:
    if isinstance(value, dict):
        return "\n".join(f"{label}: {note}" for label, note in value.items())
    return "\n".join(value) if isinstance(value, tuple) else value
