"""A run's identity: the settings and fingerprints that must match for a rerun to resume it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentpro.core.errors import SettingsChanged
from agentpro.core.fingerprints import differ, digest, model_fingerprint
from agentpro.core.model import Model, traits_of
from agentpro.core.text import clip

SETTINGS_FORMAT = 2
_MODEL, SERVER = "model ", "server of "
"""These start the names of the fingerprints of a model, and of its server's address."""

# Stored only where they are set. Any other setting that one side lacks is of another release.
_OPTIONAL = ("method", "pooled", "learn_seed", "test_opponents", "prompts", "match", "seat", "players")
# An edited game is still the run's game. Its hands are played again.
_OF_THE_GAME = ("game_code", "game_behaviour", "rules")


@dataclass(frozen=True)
class RunIdentity:
    """The options that change a run's hands, and digests of what they only name: weights, addresses, code.

    A fingerprint that is missing or None is unknown, and so conflicts with nothing.
    """

    settings: dict[str, Any]
    fingerprints: Mapping[str, str | None] = field(default_factory=dict)

    def check(self, stored: "RunIdentity") -> None:
        """Refuse if this run cannot go on in the folder of a stored one."""
        if conflict := self.conflict_with(stored):
            raise SettingsChanged(
                f"That folder holds a run with other settings: {conflict}. "
                "Nothing was changed. Use the same settings to resume it, or another --out."
            )

    def conflict_with(self, stored: "RunIdentity") -> str | None:
        """In words, why this run cannot go on in the folder of a stored one.

        Edited code is no conflict, since hands can be played again. Another model is, since stored calls
        are found by a model's name.
        """
        wanted = json.loads(json.dumps(self.settings))
        shared = [name for name in wanted if name in stored.settings and name not in _OF_THE_GAME]
        for name in (*_OPTIONAL, *shared):
            old, new = stored.settings.get(name), wanted.get(name)
            if old != new and not (is_unset(old) and is_unset(new)):
                was, now = (clip(json.dumps(value, ensure_ascii=False), 80) for value in (old, new))
                return f"its {name} is {was}, not {now}"
        for name, fingerprint in self.fingerprints.items():
            if not differ(fingerprint, stored.fingerprints.get(name)):
                continue
            if name.startswith(_MODEL):
                return f"its {name} has changed since it began"
            if name.startswith(SERVER):
                return f"its {name} had another address (if it has moved, use resume FOLDER --base-url URL)"
        return None


def model_fingerprints(models: Iterable[Model]) -> dict[str, str | None]:
    """What stands behind each model's name: a server's address, or else weights, or a user's code."""
    fingerprints: dict[str, str | None] = {}
    for model in models:
        if address := traits_of(model).address:
            fingerprints[SERVER + model.name] = digest(address)
        else:
            fingerprints[_MODEL + model.name] = model_fingerprint(model)
    return fingerprints


def has_same_model(name: str, ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    """Whether, by two runs' fingerprints, their model of that name is all that ours is known to be."""
    return all(ours[key] == theirs.get(key) for key in (_MODEL + name, SERVER + name) if key in ours)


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
    return value is None or value is False
