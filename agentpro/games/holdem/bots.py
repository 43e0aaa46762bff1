"""Limit Hold'em's bots."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentpro.core.agent import Bot
from agentpro.core.files import DATA


class RuleBot(Bot):
    """Bets by hand strength and pot odds."""

    name = "rule"

    def strategy(self, view: Any) -> Mapping[str, float]:
        # The chance of being ahead of every opponent, were their cards random.
        ahead = view.strength ** (len(view.live) - 1)
        if "raise" in view.legal and ahead > 0.6 + 0.08 * view.raise_counts[view.street]:
            return {"raise": 1.0}
        if "check" in view.legal:
            return {"check": 1.0}
        return {"call" if ahead > view.pot_odds or view.draw else "fold": 1.0}


def shipped_weights(kind: str, seats: int) -> Path:
    """The weights of a network bot. Tables of three or more seats use the four-seat ones."""
    return DATA / f"{kind}-limit-holdem-{2 if seats == 2 else 4}.safetensors"
