"""A card table: a game, who sits at it, and the numbered series of hands that they play."""

import math
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

from agentpro.core.agent import Agent, Bot, decide
from agentpro.core.errors import GameError, PartError, explained
from agentpro.core.game import Game, State, checked_payoffs, deal_in_rotation, never_ending
from agentpro.core.records import Decision, Hand, Observation, Strategy, normalised
from agentpro.core.scorer import FittedScorer, Scorer, add_scores
from agentpro.core.seeds import derive


@dataclass(frozen=True)
class Table:
    """An endless, numbered series of games. The agent sits after its opponents.

    With `rotation` "seats" each deal is played from every seat; with "paper", also with every shift of
    the cards against the playing order. Another `attempt` changes the agent's random draws alone.

    With no rotation, the agent takes `seat` if there is one, or with `seats_in_turn`, the next at each deal.
    """

    game: Game
    agent: Agent
    opponents: tuple[Agent, ...] = ()
    seed: int = 0
    split: str = "test"
    rotation: str = "none"
    scorers: tuple[Scorer, ...] = ()
    attempt: int = 0
    seat: int | None = None
    seats_in_turn: bool = False

    @property
    def games_per_deal(self) -> int:
        """The games that make one observation."""
        return self.rotations

    @property
    def games_in_a_row(self) -> int:
        """How many games must be played in order, since each depends on those before it."""
        return 1

    @property
    def rotations(self) -> int:
        if self.rotation == "none" or self.seat is not None:
            return 1
        if self.rotation == "paper" and self.game.rotates_cards:
            return self.game.seats**2
        return self.game.seats

    @property
    def model_free(self) -> bool:
        return all(isinstance(player, Bot) for player in (*self.opponents, self.agent))

    def changed(self, **parts: Any) -> "Table":
        return replace(self, **parts)

    def single_hands(self) -> "Table":
        """The same table, with no matches."""
        return self

    def games(self, hands: int) -> range:
        """At least that many games, in whole deals."""
        deals = math.ceil(hands / self.games_per_deal)
        return range(deals * self.games_per_deal)

    def start(self, number: int) -> tuple[State, list[Agent], Hand]:
        """Game `number` before its first move: its state, who sits where, and an empty record."""
        deal, rotation = divmod(number, self.games_per_deal)
        seed = derive(self.seed, self.split, deal)
        with self.explaining(seed):
            state = deal_in_rotation(self.game, seed, rotation)
        return state, self.players(number), Hand(deal, seed, self.agents_seat(number), (), [], rotation)

    def players(self, number: int) -> list[Agent]:
        players = [*self.opponents, self.agent]
        turn = self.game.seats - 1 - self.agents_seat(number)
        return players[turn:] + players[:turn]

    def agents_seat(self, number: int) -> int:
        if self.seat is not None:
            return self.seat
        deal, rotation = divmod(number, self.games_per_deal)
        turns = deal if self.seats_in_turn and self.rotation == "none" else rotation
        return self.game.seats - 1 - turns % self.game.seats

    async def play(self, number: int) -> Hand:
        """Play game `number` to its end, and score it."""
        return await self.finish(*self.start(number))

    async def play_in_turn(self, numbers: Sequence[int]) -> AsyncGenerator[Hand, None]:
        for number in numbers:
            yield await self.play(number)

    def seatings(self, hands: Iterable[Hand], first: int = 0) -> Iterator[tuple[Hand, list[Agent]]]:
        """Each hand with its players by seat. They are the games from `first` on, which opens a deal."""
        for number, hand in enumerate(hands, first):
            yield hand, self.players(number)

    async def finish(self, state: State, players: list[Agent], hand: Hand) -> Hand:
        """Play a game from `start` to its end, and score it."""
        with self.explaining(hand.seed):
            await self._play_out(state, players, hand)
        if self.scorers:
            add_scores(hand, self.scorers, known_strategies(players, hand.seat))
        return hand

    async def _play_out(self, state: State, players: list[Agent], hand: Hand) -> None:
        decisions: list[Decision] = hand.decisions
        turns = [0] * len(players)
        while (seat := state.actor) is not None:
            if len(decisions) >= self.game.most_turns:
                raise never_ending(self.game.most_turns)
            stream = f"agent {self.attempt}" if seat == hand.seat else "opponent"
            seed = derive(hand.seed, stream, hand.rotation, seat, turns[seat])
            turns[seat] += 1
            # A report can deal a vetted game again, to see what its bots saw.
            describe = seat == hand.seat or not isinstance(players[seat], Bot) or not self.game.vetted
            view = state.observe()
            decision = await decide(players[seat], view, decisions, seed, describe=describe)
            if seat != hand.seat and not decision.forced:
                _check_against_strategy(players[seat], view, decision.action)
            if not (self.game.built_in and isinstance(players[seat], Bot)) and describe:
                decision.legal = tuple(view.legal)
                decision.features = dict(normalised(view.features))
            state.apply(decision.action)
        hand.payoffs = checked_payoffs(state.payoffs(), len(players))
        hand.cards = state.cards()
        hand.outcome = state.outcome(hand.seat)
        hand.revealed = state.outcome(None)

    def explaining(self, seed: int) -> AbstractContextManager[None]:
        """Within the block, an error in the game's code names the game and the deal."""
        return explained(f"A hand of {self.game.name} failed on the deal with seed {seed}", GameError)


def _check_against_strategy(opponent: Agent, view: Observation, action: str) -> None:
    """Regret and the adjusted payoff are worked out from a bot's `strategy`, so it must play by it."""
    has_own_act = type(opponent).act is not Bot.act
    if isinstance(opponent, Bot) and has_own_act and not opponent.strategy(view).get(action):
        raise PartError(
            f"The bot {opponent.name} played {action}, to which its `strategy` gives no chance. "
            "Make its `act` draw from its `strategy`, or do not derive it from agentpro.Bot."
        )


class FittedScoring:
    """Runs a table's fitted scorers on the deals of one test in their order, each before it is fitted.

    Its own `table` lacks those scorers, and is the one at which to play.
    """

    def __init__(self, table: Table) -> None:
        fitted = [scorer for scorer in table.scorers if isinstance(scorer, FittedScorer)]
        self._scorers = [scorer.unfitted() for scorer in fitted]
        self.table = table.changed(scorers=tuple(scorer for scorer in table.scorers if scorer not in fitted))
        self.games = 0

    def score(self, hands: Sequence[Hand]) -> None:
        """Score the games of the next deal, and then learn from them."""
        for hand, strategies in self._with_strategies(hands):
            add_scores(hand, self._scorers, strategies)
        self.fit(hands)

    def fit(self, hands: Sequence[Hand]) -> None:
        """Learn from the games of the next deal, which have their scores."""
        for scorer in self._scorers:
            scorer.fit(self._with_strategies(hands))
        self.games += len(hands)

    def _with_strategies(self, hands: Sequence[Hand]) -> list[tuple[Hand, list[Strategy | None]]]:
        seated = self.table.seatings(hands, self.games) if self._scorers else ()
        return [(hand, known_strategies(players, hand.seat)) for hand, players in seated]


def known_strategies(players: Sequence[Agent], own_seat: int) -> list[Strategy | None]:
    """By seat. The agent's own counts as unknown even if it is a bot, so all agents are measured alike."""
    return [p.strategy if isinstance(p, Bot) and seat != own_seat else None for seat, p in enumerate(players)]
