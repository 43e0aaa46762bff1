"""The files that options name, wherever in a spec they stand."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from agentpro.agents.llm import STYLES
from agentpro.agents.prompts import WORDINGS
from agentpro.api.players import split_policy
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name

CODE = "code"

Move = Callable[[str, str], str]
"""Given a path, and CODE or the option that it is a data file for: the path to use in its place."""

_DATA_OPTIONS = ("rules", "analogy_bank", "policy", "prompts", "config")
_SPEC_OPTIONS = ("game", "agent", "method")
_LIST_OPTIONS = ("opponents", "test_opponents", "scorer")
_IN_A_FILE = re.compile(r"(?is)\s*([^@]*?\.py)(\s*:.*)|\s*(.*\.py)(\s*:[^@]*)")


def relocate(options: Mapping[str, Any], move: Move) -> dict[str, Any]:
    """The options, with each path put through `move`.

    >>> relocate({"opponents": "dqn@a.pt, cot@hf:b+c.json, d.py:E@hf:f"}, lambda path, _: f"x/{path}")
    {'opponents': ['dqn@x/a.pt', 'cot@hf:b+x/c.json', 'x/d.py:E@hf:f']}
    """
    return {name: _relocate_option(name, value, move) for name, value in options.items()}


def _relocate_option(name: str, value: Any, move: Move) -> Any:
    if name in _LIST_OPTIONS and value is not None:
        return [_relocate_spec(spec, move) for spec in split_names(value)]
    if name in _SPEC_OPTIONS:
        return _relocate_spec(value, move)
    is_a_wording = name == "prompts" and normalize_name(value) in WORDINGS
    if name in _DATA_OPTIONS and isinstance(value, str | Path) and value and not is_a_wording:
        return move(str(value), name)
    return value


def _relocate_spec(spec: Any, move: Move) -> Any:
    if not isinstance(spec, str):
        return spec
    if taught := split_policy(spec):
        return f"{_relocate_spec(taught[0], move)}+{move(taught[1], 'policy')}"
    if found := _IN_A_FILE.fullmatch(spec):
        path, name = filter(None, found.groups())
        return move(path, CODE) + name
    name, _, file = spec.partition("@")
    if file.strip() and normalize_name(name) not in STYLES:
        return f"{name}@{move(file.strip(), 'policy' if normalize_name(name) == 'playbook' else 'weights')}"
    return spec
