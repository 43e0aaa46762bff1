"""A quick look at a game, by playing it at random."""

from collections.abc import Iterator
from random import Random
from typing import Any

from agentpro.core.errors import AgentProError, GameError, describe_exception
from agentpro.core.game import Game

_TURNS = 100


def sample_views(game: Game) -> Iterator[Any]:
    """The observations of a fixed hundred turns of random play."""
    random, turns = Random(0), 0
    try:
        for seed in range(_TURNS):
            state = game.deal(seed)
            while state.actor is not None and turns < _TURNS:
                view = state.observe()
                yield view
                state.apply(random.choice(view.legal))
                turns += 1
            if turns == _TURNS:
                return
    except AgentProError:
        raise
    except Exception as error:
        raise GameError(f"A hand of {game.name} failed: {describe_exception(error)}") from error
