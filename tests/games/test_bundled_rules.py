"""What models are told about RLCard's own games is what those games do."""

import re
from fractions import Fraction
from random import Random

import pytest
import rlcard
from rlcard.games.limitholdem.utils import compare_hands

from agentpro import load_game


def uneven_table(stacks):
    env = rlcard.make("no-limit-holdem", {"game_num_players": len(stacks)})
    env.game.init_chips = stacks
    return load_game(env)


def chip_by_chip(game):
    """Each chip goes to the best live hand among those who matched it, by RLCard's own ranking."""
    chips = [player.in_chips for player in game.players]
    payoffs = [Fraction(-int(paid)) for paid in chips]
    for level in range(1, max(chips) + 1):
        payers = [seat for seat, paid in enumerate(chips) if paid >= level]
        live = [seat for seat in payers if game.players[seat].status.name != "FOLDED"]
        winners = live or payers
        if len(live) > 1:
            hands = [[card.get_index() for card in game.players[s].hand + game.public_cards] for s in live]
            winners = [seat for seat, won in zip(live, compare_hands(hands), strict=True) if won]
        for seat in winners:
            payoffs[seat] += Fraction(len(payers), len(winners))
    return payoffs


def test_side_pots_go_to_the_best_hand_that_paid_into_them():
    game, corrected = uneven_table([6, 14, 20, 9]), 0
    for seed in range(80):
        state, random = game.deal(seed), Random(seed)
        while state.actor is not None:
            legal = state.observe().legal
            state.apply(random.choices(legal, [1 if action == "fold" else 6 for action in legal])[0])
        assert sum(state.payoffs()) == 0
        assert state.payoffs() == pytest.approx(chip_by_chip(state.env.game), abs=1.5)  # Odd chips.
        corrected += state.payoffs() != tuple(state.env.get_payoffs())
    assert corrected > 10


def test_the_no_limit_rules_give_the_real_stacks_and_order():
    assert "P0 10, P1 50, P2 80" in uneven_table([10, 50, 80]).rules
    game = load_game("no-limit-holdem")
    assert "Everyone starts with 100 chips" in game.rules
    assert "small blind acts first in every round" in game.rules
    for seed in range(4):
        state = game.deal(seed)
        small_blind = [player.in_chips for player in state.env.game.players].index(1)
        for _ in range(4):
            assert state.actor == small_blind
            state.apply("check call")
            state.apply("check call")


def test_chow_is_offered_only_as_the_mahjong_rules_say():
    game, offers = load_game("mahjong"), 0
    assert "only just after a player has declined" in game.rules
    for seed in range(12):
        state, random, last = game.deal(seed), Random(seed), None
        while state.actor is not None:
            view = state.observe()
            if "chow" in view.legal:
                offers += 1
                *held, claimed = (int(tile.trait) for tile in state.env.game.round.last_cards)
                assert (last, view.seat != 0) == ("stand", True)
                assert claimed == 1 or claimed > max(held)
            state.apply(last := "stand" if "stand" in view.legal else random.choice(view.legal))
    assert offers


def test_no_limit_names_the_street_and_size_of_each_bet():
    game = load_game("no-limit-holdem")
    state = game.deal(0)
    for action in "check call", "check call", "check call", "raise pot", "check call", "raise half pot":
        state.apply(action)
    assert re.sub(r"(you|P\d): ", "", state.observe().text).splitlines()[1:4] == [
        "Preflop: check call (1 chip); check call.",
        "Flop: check call; raise pot (4 chips); check call (4 chips).",
        "Turn: raise half pot (6 chips).",
    ]
    assert "no minimum raise" in game.rules
