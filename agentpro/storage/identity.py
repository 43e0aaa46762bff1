"""What makes a run the run that it is."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agentpro.core.identity import differ


@dataclass(frozen=True)
class RunIdentity:
    """The sum of the identities of a run's parts.

    Attributes:
        settings: The options that change its hands, as JSON. One that is unset may be left out.
        fingerprints: Digests of what the settings only name, such as weights, prompts and a user's code.
            One that is missing or None is unknown, and so conflicts with nothing.
    """

    settings: dict[str, Any]
    fingerprints: Mapping[str, str | None] = field(default_factory=dict)

    def difference_from(self, stored: "RunIdentity") -> str | None:
        """In words, the first way in which a stored run is not this one."""
        wanted = json.loads(json.dumps(self.settings))
        for name in {"method": None, **stored.settings, **wanted}:
            old, new = stored.settings.get(name), wanted.get(name)
            if old != new and not (is_unset(old) and is_unset(new)):
                return f"its {name} is {_brief(old)}, not {_brief(new)}"
        for name, fingerprint in self.fingerprints.items():
            if differ(fingerprint, stored.fingerprints.get(name)):
                return f"its {name} has changed since it began"
        return None


def is_unset(value: object) -> bool:
    """Whether a setting counts as left out."""
    return value is None or value is False


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:77] + "..."
