"""What every game must do."""

import sys
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest
from helpers import GAMES, fill

from agentpro import AgentProError, ScriptedModel
from agentpro.api.resolve import make_job
from agentpro.core.sync import wait
from agentpro.experiments.spec import RunSpec
from agentpro.games import load_game

TABLES = [(game, None) for game in GAMES] + [("blackjack", 3), ("limit-holdem", 4), ("limit-holdem", 9)]
every_table = pytest.mark.parametrize(("spec", "seats"), TABLES, ids=lambda value: Path(str(value)).name)


def copied(state):
    """Gin rummy's env holds a module, which is shared and not copied."""
    return deepcopy(state, {id(module): module for module in sys.modules.values()})


def with_other_hidden_cards(state, random):
    """A twin of the state in which cards that the actor cannot see have changed places."""
    if state.can_redeal:
        return next(state.redeals(random, [None] * 9))
    twin, seat = copied(state), state.actor
    game, name = twin.env.game, twin.env.name
    table = game.round if name in ("gin-rummy", "bridge") else game
    others = [player for number, player in enumerate(table.players) if number != seat]
    if name == "doudizhu":
        piles = [player._current_hand for player in others]
    elif name == "bridge":
        piles = [player.hand for player in others if player is not table.get_dummy()]
    else:
        piles = [player.hand for player in others]
        piles.append(table.dealer.stock_pile if name == "gin-rummy" else table.dealer.deck)
    cards = [card for pile in piles for card in pile]
    random.shuffle(cards)
    for pile in piles:
        pile[:] = [cards.pop() for _ in pile]
    twin._state, twin._view = twin.env.get_state(seat), None
    return twin


def play_out(state, random):
    seen = []
    while state.actor is not None:
        seen.append(state.observe().text)
        state.apply(random.choice(state.observe().legal))
    return seen, state.outcome(None)


@every_table
def test_hands_end_and_take_only_legal_actions(spec, seats):
    game = load_game(spec, seats)
    assert game.rules
    for seed in range(4):
        state, random = game.deal(seed), Random(seed)
        for _ in range(game.most_turns):
            if state.actor is None:
                break
            view = state.observe()
            text = view.text
            assert view.seat == state.actor
            assert len(set(view.legal)) == len(view.legal) > 0
            assert " at 0x" not in text
            with pytest.raises(AgentProError):
                state.apply(view.legal[0].upper() + "!")
            state.apply(random.choice(view.legal))
            assert view.text == text
        assert state.actor is None
        assert [type(payoff) for payoff in state.payoffs()] == [float] * game.seats
        with pytest.raises(AgentProError):
            state.apply(view.legal[0])


@every_table
def test_a_seed_decides_the_hand(spec, seats):
    game = load_game(spec, seats)
    hands = [play_out(game.deal(seed), Random(0)) for seed in (0, 0, 1, 2, 3)]
    assert hands[0] == hands[1]
    assert any(hand != hands[0] for hand in hands[2:])


@every_table
def test_hidden_cards_never_reach_the_prompt(spec, seats):
    model = ScriptedModel(fill)
    job = make_job(RunSpec(spec, {"agent": "cot", "hints": True, "model": model, "seats": seats}), print)
    made_a_difference = False
    for seed in range(4):
        state, random = job.game.deal(seed), Random(seed)
        for turn in range(70):
            if state.actor is None:
                break
            if turn < 4 or turn % 9 == 0:
                twin = with_other_hidden_cards(state, random)
                for version in state, twin:
                    wait(job.agent.act(version.observe(), [], 0))
                assert model.requests[-1].prompt == model.requests[-2].prompt
                if not made_a_difference:
                    made_a_difference = play_out(twin, Random(0)) != play_out(copied(state), Random(0))
            state.apply(random.choice(state.observe().legal))
    assert made_a_difference
