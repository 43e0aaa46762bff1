"""The Agent-Pro paper's protocol: the options that its authors' code sets."""

from collections.abc import Mapping
from typing import Any


def paper_protocol(game: str) -> dict[str, Any]:
    """The options in a game. Only Blackjack narrows top-p."""
    top_p = 0.95 if game.startswith("blackjack") else 1.0
    return {"temperature": 1.0, "top_p": top_p, "reveal": True, "accept": "any", "reflect_on": "loss"}


def protocol_of(settings: Mapping[str, Any]) -> str:
    """Which protocol a run's model kept to: "paper" or "default". Empty for a run with no model."""
    if not settings.get("model"):
        return ""
    kept = all(settings.get(name, value) == value for name, value in paper_protocol(settings["game"]).items())
    return "paper" if kept else "default"
