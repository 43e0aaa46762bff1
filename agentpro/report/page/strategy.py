"""The Strategy view: how the agent played, summed up in the way of its game."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from agentpro.core.game import PlayStyle
from agentpro.core.records import Hand
from agentpro.games import stored_game
from agentpro.report import words
from agentpro.storage.runs import Run


@dataclass
class Strategy:
    """The play in one group of hands. `style` is what the game's `PlayStyle` describes, if it has one."""

    title: str
    actions: dict[str, int]
    style: dict[str, Any] | None


def _new_play_style(run: Run) -> PlayStyle | None:
    # A user's changed game may bear a built-in game's name, and yet have no such scores or cards.
    if run.settings.get("game_code"):
        return None
    return stored_game(run.settings["game"], run.settings["seats"]).play_style()


class StrategyTally:
    """Sums up the agent's play as its hands stream past."""

    def __init__(self, run: Run, title: str) -> None:
        self._title = title
        self._actions: Counter[str] = Counter()
        self._style = _new_play_style(run)

    def add_hand(self, hand: Hand) -> None:
        self._actions.update(decision.action for decision in hand.own_decisions)
        if self._style:
            self._style.add_hand(hand)

    def strategy(self) -> Strategy:
        style = self._style.describe() if self._style else None
        for rate in style.get("rates", ()) if style else ():
            rate[-1] = rate[-1] and words.figure(rate[-1], "win_rate")
        return Strategy(self._title, dict(self._actions.most_common()), style)
