"""A learner that tries to cheat finds nothing in its lab that a player could not know."""

import inspect

import pytest
from helpers import ROOT, fill

from agentpro import Bot, Game, Scorer, ScriptedModel, learn
from agentpro.core.errors import InputError
from agentpro.core.table import Table

QUICK = {"model": ScriptedModel(fill), "hands": 1, "before": False, "report": False}


def loot(game, search, **options):
    """What `search` finds, given a lab and its first policy."""
    found = []

    async def cheat(lab, policy):
        found.append(await search(lab, policy))
        yield policy

    learn(game, method=cheat, **QUICK, **options)
    return found[0]


def within_reach(thing, depth=4):
    """All that public attributes lead to, with the owners of any methods."""
    yield thing
    if inspect.ismethod(thing):
        parts = [thing.__self__]
    elif isinstance(thing, dict | list | tuple):
        parts = thing.values() if isinstance(thing, dict) else thing
    elif type(thing).__module__.startswith("agentpro") and not isinstance(thing, ScriptedModel):
        parts = [getattr(thing, name) for name in dir(thing) if not name.startswith(("_", "model"))]
    else:
        parts = []
    for part in parts if depth else ():
        if part is not thing:
            yield from within_reach(part, depth - 1)


@pytest.mark.parametrize("game", ["blackjack-31-24-hidden", "leduc-holdem"])
def test_no_solver_opponent_deal_or_hidden_rule_is_within_reach(game):
    async def search(lab, policy):
        return list(within_reach([lab.game, lab.reflector, lab, policy]))

    reached = loot(game, search)
    assert any(isinstance(thing, str) and thing.startswith("The game is") for thing in reached)
    assert [thing for thing in reached if isinstance(thing, Game | Table | Bot | Scorer)] == []
    assert [thing for thing in reached if isinstance(thing, str) and "31" in thing] == []


@pytest.mark.parametrize("reveal", [False, True])
def test_a_hand_holds_no_regret_and_only_on_request_another_players_cards(reveal):
    async def search(lab, policy):
        return await lab.play(policy, range(10))

    hands = loot("leduc-holdem", search, opponents="dqn", reveal=reveal)
    assert (
        {hand.regret for hand in hands} == {made.cost for hand in hands for made in hand.decisions} == {None}
    )
    assert any(hand.revealed for hand in hands) == reveal
    hands = loot("limit-holdem", search, opponents="vanilla", reveal=reveal)
    others = [made for hand in hands for made in hand.decisions if made.seat != hand.seat]
    assert (
        any(hand.cards for hand in hands) == any(made.situation or made.features for made in others) == reveal
    )


def test_a_hidden_move_stays_hidden():
    async def search(lab, policy):
        hands = await lab.play(policy, range(10))
        return [next(made.action for made in hand.decisions if made.seat != hand.seat) for hand in hands]

    assert set(loot(f"{ROOT / 'games' / 'bury.py'}:Bury", search)) == {"buries a card"}


def test_the_test_deals_cannot_be_asked_for():
    async def search(lab, policy):
        return await lab.play(policy, [0], split="test")

    with pytest.raises(InputError, match="not 'test'"):
        loot("blackjack", search)
