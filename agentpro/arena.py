"""Seats agents at a game and plays its hands, many at once, yielding them in order."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from agentpro.agents import Agent, Bot, decide
from agentpro.errors import AgentProError, GameError
from agentpro.games.base import Game, State, Strategy
from agentpro.games.holdem import Holdem
from agentpro.records import Decision, Hand
from agentpro.seeds import derive
from agentpro.sync import cancel

MOST_TURNS = 2000
_LOOKAHEAD = 8  # Finished hands that may wait behind a slow one, for each hand in play.
_SHIPMENT = 200  # Hands sent to a worker at a time.

T = TypeVar("T")
Judge = Callable[[Hand, Sequence[Strategy | None]], None]
"""Adds scores to a finished hand, given the strategy of each other seat where that is known."""


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    async def run(self, function: Callable[..., Coroutine[Any, Any, T]], *arguments: Any) -> T: ...


@dataclass(frozen=True)
class Table:
    """An endless, numbered series of games. The agent sits after its opponents.

    With `rotation` "seats" each deal is played from every seat; with "paper", also with every shift of
    the cards against the playing order. Another `attempt` changes the agent's random draws alone.
    """

    game: Game
    agent: Agent
    opponents: tuple[Agent, ...] = ()
    seed: int = 0
    split: str = "test"
    rotation: str = "none"
    judge: Judge | None = None
    attempt: int = 0

    @property
    def games_a_deal(self) -> int:
        if self.rotation == "none":
            return 1
        return self.game.seats ** (2 if self.rotation == "paper" and isinstance(self.game, Holdem) else 1)

    @property
    def model_free(self) -> bool:
        return all(isinstance(player, Bot) for player in (*self.opponents, self.agent))

    def changed(self, **parts: Any) -> "Table":
        return replace(self, **parts)

    def games(self, hands: int) -> range:
        """At least that many games, in whole deals."""
        return range(-(-hands // self.games_a_deal) * self.games_a_deal)

    def start(self, number: int) -> tuple[State, list[Agent], Hand]:
        """Game `number` before its first move: its state, who sits where, and an empty record."""
        deal, rotation = divmod(number, self.games_a_deal)
        shift, turn = divmod(rotation, self.game.seats)
        seed = derive(self.seed, self.split, deal)
        lineup = [*self.opponents, self.agent]
        game = self.game
        try:
            state = game.deal(seed, shift) if isinstance(game, Holdem) else game.deal(seed)
        except Exception as error:
            raise self.failure(error, seed) from error
        hand = Hand(deal, seed, game.seats - 1 - turn, (), [], rotation)
        return state, lineup[turn:] + lineup[:turn], hand

    async def play(self, number: int) -> Hand:
        state, players, hand = self.start(number)
        try:
            await self._play_out(state, players, hand)
        except Exception as error:
            if isinstance(error, AgentProError) and not isinstance(error, GameError):
                raise
            raise self.failure(error, hand.seed) from error
        if self.judge:
            self.judge(hand, known_strategies(players, hand.seat))
        return hand

    async def _play_out(self, state: State, players: list[Agent], hand: Hand) -> None:
        decisions: list[Decision] = hand.decisions
        turns = [0] * len(players)
        while (seat := state.actor) is not None:
            if len(decisions) >= MOST_TURNS:
                raise GameError(f"the hand had not ended after {MOST_TURNS} turns")
            stream = f"agent {self.attempt}" if seat == hand.seat else "opponent"
            seed = derive(hand.seed, stream, hand.rotation, seat, turns[seat])
            turns[seat] += 1
            describe = seat == hand.seat or not isinstance(players[seat], Bot)
            state.apply(
                (await decide(players[seat], state.observe(), decisions, seed, describe=describe)).action
            )
        hand.payoffs, hand.cards = state.payoffs(), state.cards()
        if len(hand.payoffs) != len(players) or not all(map(math.isfinite, hand.payoffs)):
            raise GameError(f"it must give one finite payoff for each seat, not {hand.payoffs}")
        hand.outcome, hand.revealed = state.outcome(hand.seat), state.outcome(None)

    def failure(self, error: Exception, seed: int) -> GameError:
        cause = error if isinstance(error, GameError) else f"{type(error).__name__}: {error}"
        return GameError(f"A hand of {self.game.name} failed on the deal with seed {seed}: {cause}")


def known_strategies(players: Sequence[Agent], own_seat: int) -> list[Strategy | None]:
    """By seat. The agent's own counts as unknown even if it is a bot, so all agents are measured alike."""
    return [p.strategy if isinstance(p, Bot) and seat != own_seat else None for seat, p in enumerate(players)]


@dataclass(frozen=True)
class Arena:
    """`width` says how many hands may be in play right now."""

    width: Callable[[], int] = lambda: 64
    workers: Workers | None = None

    async def hands(self, table: Table, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]:
        if not table.model_free:
            source = _in_order(lambda number: _play_all(table, [number]), numbers, self.width)
        elif workers := self.workers:
            shipments = [numbers[start : start + _SHIPMENT] for start in range(0, len(numbers), _SHIPMENT)]
            source = _in_order(
                lambda some: workers.run(_play_all, table, some), shipments, lambda: 2 * workers.count
            )
        else:
            for number in numbers:
                yield await table.play(number)
            return
        try:
            async for hands in source:
                for hand in hands:
                    yield hand
        finally:
            await source.aclose()


async def _play_all(table: Table, numbers: Sequence[int]) -> list[Hand]:
    return [await table.play(number) for number in numbers]


async def _in_order(
    start: Callable[[Any], Any], items: Sequence[Any], width: Callable[[], int]
) -> AsyncGenerator[list[Hand], None]:
    """Run up to `width()` items at once. After a failure no more start, and it is raised in its turn."""
    queue: deque[asyncio.Task[list[Hand]]] = deque()
    progress = asyncio.Event()
    started = running = 0
    failed = False

    def finished(task: asyncio.Task[list[Hand]]) -> None:
        nonlocal running, failed
        running -= 1
        failed = failed or task.cancelled() or task.exception() is not None
        progress.set()

    try:
        while queue or started < len(items):
            while (
                not failed
                and started < len(items)
                and running < width()
                and len(queue) < _LOOKAHEAD * width()
            ):
                queue.append(asyncio.create_task(start(items[started])))
                queue[-1].add_done_callback(finished)
                started, running = started + 1, running + 1
            if queue and queue[0].done():
                yield queue.popleft().result()
            else:
                progress.clear()
                await progress.wait()
    finally:
        await cancel(queue)
