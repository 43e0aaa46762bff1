"""What the rows and columns of an experiment are called, in folders and in its table."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentpro.api.identity import slug
from agentpro.api.learners import find_learner, is_learner, learner_name
from agentpro.api.models import clean_name
from agentpro.api.paths import relocate
from agentpro.api.players import PlayerSpec
from agentpro.api.spec import LEARN_GROUPS
from agentpro.core.identity import digest
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name
from agentpro.core.text import clip
from agentpro.experiments.job import LearningConfig
from agentpro.learners import METHODS
from agentpro.learners.learner import keeps_a_tally
from agentpro.models import DEFAULT_MODEL
from agentpro.models.secrets import without_secrets
from agentpro.models.settings import json_object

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
_ON_BY_DEFAULT = [
    name for group in LEARN_GROUPS for name, field in group.model_fields.items() if field.default is True
]


def method_name(method: Any) -> str:
    """The short name of a style, a bot, or a user's agent or learner."""
    if isinstance(method, str):
        name, detail, _ = PlayerSpec.read(method)
        return method if name in _TITLES or not detail else f"{name}@{Path(detail).name}"
    if is_learner(method):
        return learner_name(find_learner(method))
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
            settings.append(
                f", no {normalize_name(name)}"
                if value is False
                else f", {normalize_name(name)} {clip(as_text(name, value), 40)}"
            )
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


def as_value(name: str, value: Any) -> Any:
    """An option's value for a CSV cell: a number or a flag as it is, and anything else as a label."""
    return value if isinstance(value, int | float | None) else as_text(name, value)


def as_text(name: str, value: Any) -> str:
    """An option's value as a label. It holds no key, and is the same wherever the files are kept."""
    if name == "extra_body":
        return without_secrets(json_object(value)) or ""
    if name == "base_url":
        return digest(str(value))
    value = relocate({name: value}, lambda path, _: Path(path).name)[name]
    if isinstance(value, Mapping):
        return json.dumps(value, sort_keys=True)
    return (
        ",".join(str(getattr(item, "name", item)) for item in split_names(value))
        if isinstance(value, list | tuple)
        else str(value)
    )


def _is_off(name: str, value: Any) -> bool:
    return value is None or value in ("", []) or (value is False and name not in _ON_BY_DEFAULT)
