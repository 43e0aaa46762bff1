"""One hand of an RLCard env."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from random import Random
from typing import Any, Self

from agentpro.core.agent import Bot
from agentpro.core.game import checked_payoffs
from agentpro.core.records import Strategy, check_legal
from agentpro.games.rlcard import shallow
from agentpro.games.rlcard.copying import copy_env, seed_env
from agentpro.games.rlcard.moves import HIDDEN, has_hook, latest_moves
from agentpro.games.rlcard.reader import EnvView, Reader, ending_data
from agentpro.games.rlcard.seeding import step_chance

_WEIGHING_TRIES = 200


class EnvState:
    """A hand of an RLCard env. A `seed` also fixes any chance that is not from its `np_random`.

    Without `redeals` no copy of the opening is kept, so the hand starts faster.
    """

    def __init__(self, env: Any, reader: Reader, seed: int | None = None, *, redeals: bool = True) -> None:
        self.env, self._reader, self._seed = env, reader, seed
        self._view: EnvView | None = None
        self._turns: tuple[tuple[EnvView, str], ...] = ()
        reader.watch(env)
        env.action_recorder = []  # An env with its own `reset` may not clear it.
        with self._chance("reset"):
            self._state = env.reset()[0]
        self.can_redeal = redeals and has_hook(env, "redeal")
        self._opening: Any = self.copy() if self.can_redeal else None

    def _chance(self, step: str) -> AbstractContextManager[Any]:
        """Each step has its own seed, so no hand depends on the others that are played beside it."""
        return step_chance(self._seed, step, len(self._turns))

    @property
    def actor(self) -> int | None:
        return None if self.env.is_over() else int(self.env.get_player_id())

    def observe(self) -> EnvView:
        self._view = self._view or self._reader.view(self.env, self._state)
        return self._view

    def apply(self, action: str) -> None:
        check_legal(action, () if self.actor is None else self.observe().legal)
        self.replay(self.observe(), action)

    def replay(self, view: EnvView, action: str) -> None:
        self._turns += ((view, action),)
        with self._chance("step"):
            self._state, self._view = self.env.step(view.action_ids[action])[0], None

    def payoffs(self) -> tuple[float, ...]:
        with self._chance("payoffs"):
            return checked_payoffs(self._reader.payoffs(self.env), self.env.num_players)

    def outcome(self, seat: int | None) -> str:
        ending = self._reader.outcome(self.env, seat)
        if seat is not None:
            return ending
        first = {view.seat: view.text for view, _ in reversed(self._turns)}
        return "\n".join([ending, *(f"P{who} first saw:\n{text}" for who, text in sorted(first.items()))])

    def cards(self) -> dict[str, Any]:
        """The winners, if the env names them, and what the others were told of each hidden move, by turn."""
        data, moves = ending_data(self.env), list(latest_moves(self.env))[::-1]
        if len(moves) == len(self._turns) and self.env.num_players > 1:
            told = [move.private or (HIDDEN if move.private is None else "") for move in moves]
            if hidden := [[turn, text] for turn, text in enumerate(told) if text]:
                data["hidden_moves"] = hidden
        return data

    def copy(self) -> Self:
        return shallow(self, env=copy_env(self.env))

    def replayed_after(self, change: Callable[[Any], None]) -> Self:
        """The same moves from the start, with the cards of a copy of the env changed before the first."""
        twin = self._opening.copy()
        change(twin.env)
        twin._state, twin._view = twin.env.get_state(twin.env.get_player_id()), None
        for _, action in self._turns:
            twin.apply(action)
        return twin

    def likelihood(self, strategies: Sequence[Strategy | None]) -> float:
        """The chance that the seats whose strategies are given would have made their moves so far."""
        chance = 1.0
        for view, action in self._turns:
            if len(view.legal) > 1 and (strategy := strategies[view.seat]):
                chance *= strategy(view).get(action, 0.0)
        return chance

    def redeals(self, random: Random, strategies: Sequence[Strategy | None]) -> Iterator[Self]:
        seat = self.observe().seat
        while True:
            tries = (self._replayed(seat, random, strategies) for _ in range(_WEIGHING_TRIES))
            # Where a matching history is too rare to hit upon, all unseen cards count as equally likely.
            yield next(filter(None, tries), None) or self._redealt(seat, random)

    def _redealt(self, seat: int, random: Random) -> Self:
        twin = self.copy()
        seed = random.getrandbits(32)
        seed_env(twin.env, seed)
        twin._seed = None if self._seed is None else seed
        with twin._chance("redeal"):
            twin.env.redeal(seat, random)
        twin._state, twin._view = twin.env.get_state(twin.env.get_player_id()), None
        return twin

    def _replayed(self, seat: int, random: Random, strategies: Sequence[Strategy | None]) -> Self | None:
        """Deal again from the start, and keep the deal as often as it would have led here."""
        twin = self._opening._redealt(seat, random)
        for before, action in self._turns:
            if twin.actor != before.seat or action not in (view := twin.observe()).legal:
                return None
            if view.seat == seat:
                if view.text != before.text:
                    return None
            elif strategy := strategies[view.seat]:
                chances = strategy(view)
                # Scaling saves tries, but it must be the same for every card that the bot might hold.
                bot = getattr(strategy, "__self__", None)
                scale = max(chances.values()) if isinstance(bot, Bot) and bot.ignores_its_cards else 1
                if random.random() * scale >= chances.get(action, 0):
                    return None
            twin.replay(view, action)
        twin._opening = self._opening
        return twin if twin.actor == seat and twin.observe().text == self.observe().text else None
