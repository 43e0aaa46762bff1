"""Any RLCard env as a game. Here are the helpers for driving its engines without the cost of an env."""

from collections import OrderedDict
from typing import Any, TypeVar

T = TypeVar("T")


def shallow(original: T, **changes: Any) -> T:
    """`copy.copy` with changes, several times as fast: rollouts make millions of these."""
    twin = object.__new__(type(original))
    twin.__dict__ = {**original.__dict__, **changes}
    return twin


def env_state(vector: Any, ids: dict[str, int], raw: dict[str, Any], record: list[Any]) -> dict[str, Any]:
    """A state in the shape that RLCard's envs give to agents."""
    return {
        "obs": vector,
        "legal_actions": OrderedDict.fromkeys(ids.values()),
        "raw_obs": raw,
        "raw_legal_actions": list(ids),
        "action_record": record,
    }
