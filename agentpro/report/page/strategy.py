"""The Strategy view: how the agent played, summed up in the way of its game."""

from collections import Counter
from dataclasses import replace
from typing import Any

from agentpro.core.game import PlayStyle
from agentpro.core.records import Hand
from agentpro.games import stored_game
from agentpro.report import words
from agentpro.report.phases import Group
from agentpro.storage.runs import Run


def _new_play_style(run: Run) -> PlayStyle | None:
    # A user's changed game may bear a built-in game's name, and yet have no such scores or cards.
    if run.settings.get("game_code"):
        return None
    return stored_game(run.settings["game"], run.settings["seats"]).play_style()


class StrategyCounts:
    """Sums up the agent's play as its hands stream past."""

    def __init__(self, run: Run, group: Group) -> None:
        self._group = group
        self._actions: Counter[str] = Counter()
        self._style = _new_play_style(run)
        self._hits_alone = (
            _new_play_style(run) if self._style and "optimal" in self._style.describe() else None
        )

    def add_hand(self, hand: Hand) -> None:
        self._actions.update(decision.action for decision in hand.own_decisions)
        if self._style:
            self._style.add_hand(hand)
        if self._hits_alone:
            decisions = [made if made.action == "hit" else replace(made, cost=0) for made in hand.decisions]
            self._hits_alone.add_hand(replace(hand, decisions=decisions))

    def strategy(self) -> dict[str, Any]:
        """The counts of its moves, and the `style` that the game's `PlayStyle` describes, if it has one."""
        style = self._style.describe() if self._style else None
        for rate in style.get("rates", ()) if style else ():
            rate[-1] = rate[-1] and words.figure(rate[-1], "win_rate")
        if style and self._hits_alone:  # Which move is right in a cell can depend on the cards that are held.
            for cell, of_hits in zip(style["chart"], self._hits_alone.describe()["chart"], strict=True):
                cell["hit_cost"] = of_hits["cost"]
        actions = dict(self._actions.most_common())
        return {"key": self._group.key, "title": self._group.title, "actions": actions, "style": style}
