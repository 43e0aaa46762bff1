"""What makes a run the run that it is."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agentpro.core.identity import differ

SETTINGS_FORMAT = 2
WEIGHTS = "model "
"""Starts the name of each fingerprint that is of a model's weights."""

# Stored only where they are set. Any other setting that one side lacks is of another release.
_OPTIONAL = ("method", "pooled", "learn_seed", "test_opponents", "prompts", "match", "seat", "players")
# An edited game is still the run's game. Its hands are played again.
_OF_THE_GAME = ("game_code", "game_behaviour", "rules")
# Format 1 stored defaults that have since changed. Only these settings tell its runs from today's.
_FORMAT_1_SETTINGS = (
    *("source", "game", "agent", "opponents", "seats", "seed", "rotation", "adjust", "policy", "reveal"),
    *("self_model", "belief", "analogy", "summarize", "reflect", "hints", "model", "reflector", "ranker"),
)


@dataclass(frozen=True)
class RunIdentity:
    """A run's settings and the fingerprints of its parts.

    Attributes:
        settings: The options that change its hands, as JSON.
        fingerprints: Digests of what the settings only name: weights, and a user's code. One that is
            missing or None is unknown, and so conflicts with nothing.
        format: The format in which the settings were stored.
    """

    settings: dict[str, Any]
    fingerprints: Mapping[str, str | None] = field(default_factory=dict)
    format: int = SETTINGS_FORMAT

    def conflict_with(self, stored: "RunIdentity") -> str | None:
        """In words, why this run cannot go on in the folder of a stored one.

        Edited code is no conflict, since hands can be played again. Other weights are, since stored calls
        are found by a model's name.
        """
        wanted = json.loads(json.dumps(self.settings))
        shared = [name for name in wanted if name in stored.settings and name not in _OF_THE_GAME]
        if stored.format == 1:
            shared = [name for name in shared if name in _FORMAT_1_SETTINGS]
        for name in (*_OPTIONAL, *shared):
            old, new = stored.settings.get(name), wanted.get(name)
            if old != new and not (is_unset(old) and is_unset(new)):
                return f"its {name} is {_brief(old)}, not {_brief(new)}"
        for name, fingerprint in self.fingerprints.items():
            if name.startswith(WEIGHTS) and differ(fingerprint, stored.fingerprints.get(name)):
                return f"its {name} has changed since it began"
        return None


def from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings that release 0.1 stored, with its networks named so that none is taken for today's."""
    renamed = {"dqn-strong": "dqn", "dmc-strong": "dmc"}
    if str(settings.get("game")).startswith("limit-holdem"):
        renamed |= {"dqn": "dqn-weak", "dmc": "dmc-weak"}
    settings = dict(settings)
    if "agent" in settings:
        settings["agent"] = renamed.get(settings["agent"], settings["agent"])
    for players in {"opponents", "test_opponents"} & settings.keys():
        settings[players] = [renamed.get(name, name) for name in settings[players]]
    return settings


def is_unset(value: object) -> bool:
    """Whether a setting counts as left out."""
    return value is None or value is False


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:77] + "..."
