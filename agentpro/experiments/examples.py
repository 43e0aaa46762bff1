"""Hands played by bots: examples for the analogy flag, and a sample of how a game behaves."""

from agentpro.agents.analogy import Bank, example_from
from agentpro.agents.prompts import Prompts
from agentpro.core.agent import Agent
from agentpro.core.errors import GameError
from agentpro.core.game import Game
from agentpro.core.records import Hand
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.games.bots import RandomBot

_EXAMPLES = 8
_FINGERPRINT_HANDS = 20
_LONG_HAND = 2000  # Turns. One such hand is sample enough.


def sample_hands(game: Game, bot: Agent, count: int) -> list[Hand]:
    """Hands of a bot against its like, on deals that no run uses."""
    table = Table(game, bot, (bot,) * (game.seats - 1), split="examples")

    async def play() -> list[Hand]:
        return [await table.play(number) for number in range(count)]

    return wait(play())


def behaviour(game: Game) -> str | None:
    """The moves and payoffs of some random hands, which show a change wherever in a game's code it is.

    None for a game that fails, or whose hands a seed does not fix.
    """

    def sample() -> str:
        hands = sample_hands(game, RandomBot(), 1)
        if len(hands[0].decisions) <= _LONG_HAND:
            hands = sample_hands(game, RandomBot(), _FINGERPRINT_HANDS)
        return repr([([made.action for made in hand.decisions], hand.payoffs) for hand in hands])

    try:
        return first if (first := sample()) == sample() else None
    except GameError:
        return None


def make_bank(game: Game, bot: Agent, prompts: Prompts) -> Bank:
    """Examples that take turns among the kinds of ending, by last action and result."""
    kinds: dict[tuple[str, bool], list[Hand]] = {}
    for hand in sample_hands(game, bot, 5 * _EXAMPLES):
        if hand.own_decisions:
            kinds.setdefault((hand.own_decisions[-1].action, hand.result == "won"), []).append(hand)
    ranked = sorted(
        ((rank, hand) for hands in kinds.values() for rank, hand in enumerate(hands)),
        key=lambda pair: pair[0],
    )
    return Bank(
        game=game.family,
        examples=tuple(example_from(hand, game.unit, prompts) for _, hand in ranked[:_EXAMPLES]),
    )
