"""Random playouts of a game, which show its actions, its faults and whether a seed fixes it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import islice
from random import Random
from typing import Any

from agentpro.core.agent import Agent
from agentpro.core.errors import GameError, explained
from agentpro.core.game import Game, State
from agentpro.core.records import Hand
from agentpro.core.sync import wait
from agentpro.core.table import Table

_TURNS = 100
_LONGEST_HAND = 2000
_REPEATED_HANDS = 12
_REPEATED_TURNS = 60  # Of each hand.

UNSEEDED = (
    "A seed does not fix the hands of {game}, so runs do not repeat or share deals, and are compared "
    "unpaired. Draw all chance from the game's `np_random`, or from the seed of `deal`."
)
ONE_DEAL = (
    "Every seed gives the same deal of {game}. If the game has chance, draw it from the game's "
    "`np_random`, or from the seed of `deal`, and not from a generator with a fixed seed."
)


def failures_explained(game: Game) -> AbstractContextManager[None]:
    """Turn an error in the game's code into one of ours, with its file and line."""
    return explained(f"A hand of {game.name} failed", GameError)


def play_at_random(state: State, random: Random, most_turns: int) -> Iterator[tuple[Any, str]]:
    """Play the hand on, and yield each observation with the action that is drawn there."""
    for _ in range(most_turns):
        if state.actor is None:
            return
        view = state.observe()
        yield view, (action := random.choice(view.legal))
        state.apply(action)


def random_turns(game: Game, seed: int, random: Random | None = None) -> Iterator[tuple[Any, str]]:
    with failures_explained(game):
        yield from play_at_random(game.deal(seed), random or Random(seed), _LONGEST_HAND)


def sample_views(game: Game) -> Iterator[Any]:
    """The observations of a fixed hundred turns of random play."""
    random = Random(0)
    return islice((view for seed in range(_TURNS) for view, _ in random_turns(game, seed, random)), _TURNS)


def seed_fault(game: Game) -> str | None:
    """`UNSEEDED` or `ONE_DEAL`, if playing some hands twice shows that to be so."""
    with failures_explained(game):
        first, second = ([_transcript(game, seed) for seed in range(_REPEATED_HANDS)] for _ in range(2))
    if first != second:
        return UNSEEDED
    return ONE_DEAL if all(transcript == first[0] for transcript in first) else None


def _transcript(game: Game, seed: int) -> list[object]:
    """All that is seen in the start of a hand. The moves are drawn alike for every seed."""
    state = game.deal(seed)
    seen = [(view.text, tuple(view.legal)) for view, _ in play_at_random(state, Random(0), _REPEATED_TURNS)]
    return [*seen, state.outcome(None), repr(state.payoffs())] if state.actor is None else [*seen]


def sample_hands(game: Game, bot: Agent, count: int) -> list[Hand]:
    """Hands of a bot against its like, on deals that no run uses."""
    table = Table(game, bot, (bot,) * (game.seats - 1), split="examples")

    async def play() -> list[Hand]:
        return [await table.play(number) for number in range(count)]

    return wait(play())
