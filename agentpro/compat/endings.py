"""Read a finished hand out of an env that the user runs."""

from collections.abc import Callable
from typing import Any

from agentpro.core.records import Decision, Hand
from agentpro.games.blackjack.game import describe_end
from agentpro.games.blackjack.solver import Grader
from agentpro.games.cards import FROM_RLCARD, codes
from agentpro.games.holdem.game import HoldemState
from agentpro.games.holdem.luck import LuckRemover
from agentpro.games.rlcard.bundled import reader_for
from agentpro.games.rlcard.instances import built_in

Outcome = Callable[[int | None], str]


def ending(env: Any, decisions: list[Decision]) -> tuple[dict[str, Any], Outcome]:
    """The cards for a replay, and how the hand ended as a seat saw it."""

    def numbers(cards: Any) -> tuple[int, ...]:
        return tuple(FROM_RLCARD[card.get_index()] for card in cards)

    if built_in(env) == "limit-holdem":
        holes = [numbers(player.hand) for player in env.game.players]
        state = HoldemState(holes, numbers(env.game.public_cards), (decisions[0].seat - 2) % len(holes))
        return state.play(decision.action for decision in decisions).cards(), state.outcome
    if built_in(env) == "blackjack":
        hands, dealer = [numbers(player.hand) for player in env.game.players], numbers(env.game.dealer.hand)
        cards = {"hands": [codes(hand) for hand in hands], "dealer": codes(dealer)}
        return cards, lambda seat: describe_end(hands[-1 if seat is None else seat], dealer)
    outcomes = {seat: reader_for(env).outcome(env, seat) for seat in (None, *range(env.num_players))}
    return {}, outcomes.__getitem__


def judge(env: Any, hand: Hand) -> None:
    if built_in(env) == "limit-holdem":
        LuckRemover(standard=False)(hand, [None] * env.num_players)
    elif built_in(env) == "blackjack" and env.num_players == 1:
        Grader()(hand)
