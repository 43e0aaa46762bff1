"""Random playouts of a game, which show its actions, its faults and whether a seed fixes it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from random import Random
from typing import Any

from agentpro.core.agent import Agent
from agentpro.core.errors import AgentProError, GameError, describe_exception
from agentpro.core.game import Game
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


@contextmanager
def failures_explained(game: Game) -> Iterator[None]:
    """Turn an error in the game's code into one of ours, with its file and line."""
    try:
        yield
    except GameError as error:
        raise GameError(f"A hand of {game.name} failed: {error}") from error
    except AgentProError:
        raise
    except Exception as error:
        raise GameError(f"A hand of {game.name} failed: {describe_exception(error)}") from error


def random_turns(game: Game, seed: int) -> Iterator[tuple[Any, str]]:
    """Each observation of one hand of random play, with the action that was drawn there."""
    with failures_explained(game):
        state, random = game.deal(seed), Random(seed)
        for _ in range(_LONGEST_HAND):
            if state.actor is None:
                return
            view = state.observe()
            yield view, (action := random.choice(view.legal))
            state.apply(action)


def sample_views(game: Game) -> Iterator[Any]:
    """The observations of a fixed hundred turns of random play."""
    random, turns = Random(0), 0
    with failures_explained(game):
        for seed in range(_TURNS):
            state = game.deal(seed)
            while state.actor is not None and turns < _TURNS:
                view = state.observe()
                yield view
                state.apply(random.choice(view.legal))
                turns += 1
            if turns == _TURNS:
                return


def seed_fault(game: Game) -> str | None:
    """`UNSEEDED` or `ONE_DEAL`, if playing some hands twice shows that to be so."""
    with failures_explained(game):
        first, second = ([_transcript(game, seed) for seed in range(_REPEATED_HANDS)] for _ in range(2))
    if first != second:
        return UNSEEDED
    return ONE_DEAL if all(transcript == first[0] for transcript in first) else None


def early_warnings(game: Game) -> list[str]:
    """The game's caveats, for a user who is about to pay for model calls."""
    with suppress(GameError):  # The run reports it, with the seed of its deal.
        return list(game.caveats())
    return []


def _transcript(game: Game, seed: int) -> list[object]:
    """All that is seen in the start of a hand. The moves are drawn alike for every seed."""
    state, random, seen = game.deal(seed), Random(0), list[object]()
    for _ in range(_REPEATED_TURNS):
        if state.actor is None:
            return [*seen, state.outcome(None), repr(state.payoffs())]
        view = state.observe()
        seen.append((view.text, tuple(view.legal)))
        state.apply(random.choice(view.legal))
    return seen


def sample_hands(game: Game, bot: Agent, count: int) -> list[Hand]:
    """Hands of a bot against its like, on deals that no run uses."""
    table = Table(game, bot, (bot,) * (game.seats - 1), split="examples")

    async def play() -> list[Hand]:
        return [await table.play(number) for number in range(count)]

    return wait(play())
