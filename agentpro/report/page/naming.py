"""Names for runs: the method, the model, and whatever else tells one run from the others."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from agentpro.core.files import write_json
from agentpro.core.fingerprints import digest
from agentpro.core.policy import normalize_name
from agentpro.evaluation.comparison import distinct_names
from agentpro.report import words
from agentpro.storage.identity import is_unset
from agentpro.storage.runs import Run

_ALWAYS_NAMED = ("belief", "analogy", "hints", "summarize", "reflect", "self_model", "policy", "lessons")
_OF_THE_TABLE = ("game", "opponents", "rotation", "seed")
_NEVER_NAMED = ("source", "split", "method", "pooled", "log", "players", "game_behaviour", "seats")
_MODELS = ("model", "reflector", "ranker")
_LONGEST_VALUE = 30
_ROW_NAMES = "rows.json"


def run_names(runs: Sequence[Run], given: Sequence[str] = ()) -> list[str]:
    """A different name for each run, unless it is `given` one. Folders tell apart runs that are alike."""
    names = [
        name or (len(runs) > 1 and _row_name(run)) or ", ".join(_name_parts(run, runs))
        for run, name in zip_longest(runs, given)
    ]
    folders = distinct_names(runs)
    return [
        name if names.count(name) == 1 else f"{name} ({folder})"
        for name, folder in zip(names, folders, strict=True)
    ]


def run_id(run: Run) -> str:
    """What links call a run: its folder and a digest of its settings. No other run of a page changes that."""
    return f"{run.name}-{digest(json.dumps(run.settings, sort_keys=True))[:4]}"


def run_address(run: Run) -> str:
    """The end of a link to a run's Overview."""
    return f"#run={quote(run_id(run), safe='', errors='replace')}&view=overview"


def keep_row_names(runs: Sequence[Run], names: Sequence[str], folder: Path) -> None:
    """Write down the names of an experiment's rows, so that any later page of them has the same ones."""
    inside = {run.name: name for run, name in zip(runs, names, strict=True) if run.folder.parent == folder}
    write_json(folder / _ROW_NAMES, inside)


def _row_name(run: Run) -> str:
    try:
        return str(json.loads((run.folder.parent / _ROW_NAMES).read_bytes())[run.name])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def _method(run: Run) -> str:
    learning = run.summary.get("learning")
    return words.method_title(learning["method"]) if learning else run.summary["agent"].partition("@")[0]


def model_name(run: Run) -> str:
    """The model without its owner and settings: "hf:HuggingFaceTB/SmolLM3-3B dtype=int8" is "SmolLM3-3B"."""
    model = _spec(run.summary["model"] or "")
    return model.rpartition("/")[2] or model


def _spec(model: str) -> str:
    """A model's name without the settings after it, which the run also keeps by themselves."""
    return re.split(r" \w+=", model)[0]


def _name_parts(run: Run, runs: Sequence[Run]) -> Iterator[str]:
    """Its method and model, its flags, and the settings that set it apart from runs it could be taken for."""
    yield " · ".join(filter(None, [_method(run), model_name(run)]))
    same_method = [other for other in runs if _method(other) == _method(run)]
    same_player = [other for other in same_method if model_name(other) == model_name(run)]
    table = itemgetter("game", "seats", "source")
    for name in run.settings:
        value = _setting(run, name)
        if value is None or name in _NEVER_NAMED:
            continue
        if name in _OF_THE_TABLE:
            rivals = [other for other in runs if name in other.settings]
        elif name in _MODELS:
            rivals = same_player
        elif name == "rules":  # They follow from the table, unless the user gave others.
            rivals = [other for other in runs if table(other.settings) == table(run.settings)]
        else:
            rivals = same_method
        if name in _ALWAYS_NAMED or any(_setting(other, name) != value for other in rivals):
            yield _in_words(name, value)


def _setting(run: Run, name: str) -> Any:
    """A setting, or None if it is off, empty, or follows from another one."""
    value = run.settings.get(name)
    if name in _MODELS and value:
        value = _spec(value)
    is_empty_policy = name == "policy" and set(value or ()) <= {"game"}
    is_the_model = name in ("reflector", "ranker") and value == _setting(run, "model")
    if is_unset(value) or value in ("", [], "all") or is_empty_policy or is_the_model:
        return None
    return value


def _in_words(name: str, value: Any) -> str:
    """A setting as it stands in a name. A long value becomes a digest.

    >>> _in_words("hints", True), _in_words("top_p", 0.9), _in_words("opponents", ["dqn", "rule"])
    ('hints', 'top-p 0.9', 'against dqn + rule')
    """
    if value is True:
        return normalize_name(name)
    if name == "opponents":
        return f"against {' + '.join(value)}"
    if name == "seed":
        return f"deal seed {value}" if isinstance(value, int) else "dealt by its own env"
    if name == "game":
        return f"at {value}"
    text = value if isinstance(value, str) else json.dumps(value)
    is_readable = len(text) <= _LONGEST_VALUE or name in (*_MODELS, "agent")
    return f"{normalize_name(name)} {text if is_readable else '#' + digest(text)[:4]}"
