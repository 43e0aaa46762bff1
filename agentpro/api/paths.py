"""The files that options name, wherever in a spec they stand."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from agentpro.agents.llm import STYLES
from agentpro.agents.prompts import WORDINGS
from agentpro.api.players import PlayerSpec
from agentpro.core.loading import names_a_file
from agentpro.core.options import split_names
from agentpro.core.policy import normalize_name

CODE = "code"

Move = Callable[[str, str], str]
"""Given a path, and CODE or the option that it is a data file for: the path to use in its place."""

_DATA_OPTIONS = ("rules", "analogy_bank", "policy", "prompts", "config")
_CODE_OPTIONS = ("game", "model", "reflector", "ranker")
_PLAYER_OPTIONS = ("agent", "method")
_LIST_OPTIONS = ("opponents", "test_opponents", "scorer")


def relocate(options: Mapping[str, Any], move: Move) -> dict[str, Any]:
    """The options, with each path put through `move`.

    >>> relocate({"opponents": "dqn@a.pt, cot@hf:b+c.json, d.py:E@hf:f"}, lambda path, _: f"x/{path}")
    {'opponents': ['dqn@x/a.pt', 'cot@hf:b+x/c.json', 'x/d.py:E@hf:f']}
    """
    return {name: _relocate_option(name, value, move) for name, value in options.items()}


def _relocate_option(name: str, value: Any, move: Move) -> Any:
    if name in _LIST_OPTIONS and value is not None:
        return [_relocate_player(spec, move) for spec in split_names(value)]
    if name in _PLAYER_OPTIONS:
        return _relocate_player(value, move)
    if name in _CODE_OPTIONS:
        return _relocate_code(value, move)
    is_a_wording = name == "prompts" and normalize_name(value) in WORDINGS
    if name in _DATA_OPTIONS and isinstance(value, str | Path) and value and not is_a_wording:
        return move(str(value), name)
    return value


def _relocate_code(spec: Any, move: Move) -> Any:
    if not (names_a_file(spec) and ":" in spec):
        return spec
    path, _, name = spec.rpartition(":")
    return f"{move(path.strip(), CODE)}:{name}"


def _relocate_player(spec: Any, move: Move) -> Any:
    if not isinstance(spec, str):
        return spec
    name, detail, policy = player = PlayerSpec.read(spec)
    if player.is_a_file or name in STYLES:
        detail = _relocate_code(detail, move)
    elif detail:
        detail = move(detail, "policy" if name == "playbook" else "weights")
    moved = PlayerSpec(_relocate_code(name, move), detail, policy and move(policy, "policy"))
    return spec if moved == player else str(moved)
