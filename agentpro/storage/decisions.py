"""A run's decisions as flat rows, with what the agent saw, what was best, and what its model said."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from typing import Any

from agentpro.agents.parser import read_action
from agentpro.core.agent import Bot
from agentpro.core.errors import InputError
from agentpro.core.game import replay
from agentpro.core.records import Decision, Hand, Observation
from agentpro.games import stored_game
from agentpro.games.bots import find_bot
from agentpro.storage.store import Store

Row = dict[str, Any]


class DecisionRows:
    """Makes the rows of one run.

    Hands of a user's game store their legal actions and features. Those of a built-in game are replayed
    for them, which keeps playing quick.
    """

    def __init__(self, store: Store, settings: Mapping[str, Any]) -> None:
        self._store = store
        self._game = stored_game(settings["game"], settings["seats"])
        dealt_by_us = settings.get("source") == "agentpro" and not settings.get("game_code")
        self._replays = dealt_by_us and self._game.built_in
        self._optimal = None
        with suppress(InputError):  # Blackjack is solved for one seat only.
            self._optimal = find_bot(self._game, "optimal") if self._replays else None

    def of(self, hands: Iterable[Hand], *, everyone: bool) -> Iterator[Row]:
        """A row for each choice of the agent or, with `everyone`, for each move of every seat."""
        for hand in hands:
            for turn, (decision, view) in enumerate(zip(hand.decisions, self._views(hand), strict=True)):
                if everyone or (decision.seat == hand.seat and not decision.forced):
                    yield self._row(hand, turn, decision, view)

    def _row(self, hand: Hand, turn: int, decision: Decision, view: Observation | None) -> Row:
        legal = view.legal if view else decision.legal
        call = self._deciding_call(decision, legal)
        messages = call["messages"] if call else []
        return {
            "hand": hand.id,
            "turn": turn,
            "by_agent": decision.seat == hand.seat,
            **asdict(decision),
            "payoff": hand.payoffs[decision.seat],
            "legal": list(legal),
            "features": dict(view.features if view else decision.features),
            "best_action": self._best_action(view) if decision.cost is not None else None,
            "regret": decision.cost,
            "prompt": "\n\n".join(message["content"] for message in messages) or None,
            "reply": call and call["reply"],
            "messages": messages,
        }

    def _views(self, hand: Hand) -> Iterator[Observation | None]:
        if not self._replays:
            return iter([None] * len(hand.decisions))
        return (state.observe() for state in islice(replay(self._game, hand), len(hand.decisions)))

    def _best_action(self, view: Observation | None) -> str | None:
        if not (view and isinstance(self._optimal, Bot)):
            return None
        chances = self._optimal.strategy(view)
        return max(chances, key=chances.__getitem__)

    def _deciding_call(self, decision: Decision, legal: tuple[str, ...]) -> dict[str, Any] | None:
        """The last call whose reply gave the move that was played, or else simply the last."""
        calls = [call for key in reversed(decision.calls) if (call := self._store.calls.get(key))]
        choices = legal or (decision.action,)
        agreeing = (call for call in calls if read_action(call["reply"], choices) == decision.action)
        return next(agreeing, calls[0] if calls else None)
