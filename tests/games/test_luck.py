"""Taking the luck out of Hold'em. benchmarks/luck.py measures how much that saves."""

import asyncio
from collections import Counter
from itertools import islice
from random import Random

import numpy as np
import pytest
from helpers import SilentRandom

from agentpro import Bot, Decision, ScriptedModel, compare, evaluate
from agentpro.core import stats
from agentpro.core.table import FittedScoring, Table
from agentpro.games import load_game
from agentpro.games.bots import find_bot
from agentpro.games.holdem.luck import _Rollouts
from agentpro.games.holdem.state import HoldemState

GAME = load_game("limit-holdem", 2)


def has_a_picture(hole):
    return max(hole) // 4 >= 9


class Telling(Bot):
    """Before the flop it raises with a picture card or an ace, and mostly calls without. It then calls."""

    name = "telling"

    def strategy(self, view):
        passive = "call" if "call" in view.legal else "check"
        if view.street or any(move.action == "raise" for move in view.moves):
            return {passive: 1.0}
        return {"raise": 1.0} if has_a_picture(view.hole) else {"raise": 0.1, passive: 0.9}


class Erratic:
    """Plays in a way that no imitation follows, and can give its chances."""

    name = "erratic"

    def __init__(self, gives_chances):
        self.gives_chances = gives_chances

    async def act(self, view, earlier, seed):
        passive = "call" if "call" in view.legal else "check"
        other = "raise" if "raise" in view.legal and sum(view.hole) % 2 else "fold"
        chances = {passive: 0.7, other: 0.3}
        [action] = Random(seed).choices(list(chances), list(chances.values()))
        return Decision(action, chances=chances if self.gives_chances else {})


def scores(agent, opponent, hands):
    table = Table(GAME, agent, (opponent,), seed=3, scorers=tuple(GAME.scorers()))
    scoring = FittedScoring(table)

    async def play():
        return [hand async for hand in scoring.table.play_in_turn(range(hands))]

    played = asyncio.run(play())
    for hand in played:
        scoring.score([hand])
    return np.array([(hand.payoff, hand.adjusted_payoff) for hand in played]).T


@pytest.mark.parametrize(
    ("agent", "opponent"),
    [(Erratic(False), Telling()), (Erratic(True), Telling()), (Erratic(False), Erratic(False))],
)
def test_the_luck_averages_zero_and_taking_it_out_adds_next_to_no_noise(agent, opponent):
    raw, adjusted = scores(agent, opponent, 600)
    luck = stats.t_interval(raw - adjusted, level=0.99)
    assert luck.low < 0 < luck.high
    assert adjusted.var() < 1.1 * raw.var()  # Where there is little to gain, finding that out costs some.


def test_an_agent_that_gives_its_chances_has_the_luck_of_its_draws_taken_out():
    random = find_bot(GAME, "random")
    (raw, told), (same, untold) = (scores(agent, Telling(), 500) for agent in (random, SilentRandom()))
    assert (raw == same).all()
    assert told.var() < 0.7 * untold.var()


def test_an_agent_that_folds_everything_is_not_made_noisier():
    run = evaluate("limit-holdem", agent="always-fold", opponents="dqn,dmc,rule", hands=100, report=False)
    raw, adjusted = np.array([(hand.payoff, hand.adjusted_payoff) for hand in run.hands()]).T
    assert adjusted.var() < raw.var()


def test_a_model_and_a_bot_that_play_alike_get_the_same_adjusted_payoffs():
    def call_down(request):
        return "Action: call" if "call" in request.form[-1].choices else "Action: check"

    options = {"opponents": "rule", "hands": 20, "report": False}
    model = evaluate("limit-holdem", agent="vanilla", model=ScriptedModel(call_down), **options)
    bot = evaluate("limit-holdem", agent="always-call", **options)
    assert [hand.adjusted_payoff for hand in model.hands()] == [hand.adjusted_payoff for hand in bot.hands()]


def test_a_short_run_allows_for_the_big_hands_that_it_did_not_meet():
    class AcesOnly(Bot):
        name = "aces-only"

        def strategy(self, view):
            passive = "call" if min(view.hole) >= 48 else "fold"
            return {"check" if "check" in view.legal else passive: 1.0}

    options = {"opponents": "rule", "hands": 40, "report": False}
    tight, folder = (
        evaluate("limit-holdem", agent=agent, **options) for agent in (AcesOnly(), "always-fold")
    )
    assert not tight.summary["actions"].get("call")
    least_margin = 0.99 * 3 * 10 / 40
    [comparison] = compare(tight, folder)
    for interval in tight.summary["payoff"], tight.summary["adjusted_payoff"], comparison["difference"]:
        assert interval["high"] - interval["mean"] > least_margin


def test_a_bots_cards_are_dealt_again_as_its_moves_make_likely():
    state = HoldemState([(48, 1), (2, 7)], range(20, 25), small_blind=0)
    turns = {0: [(state.observe(), "raise")]}
    simulation = _Rollouts([Telling().strategy] * 2, seat=1, random=Random(0))
    twins = list(islice(simulation._redeals(state.play(["raise"]), turns), 3000))

    assert {twin.holes[1] for twin in twins} == {(2, 7)}
    assert all(len({*twin.holes[0], *twin.holes[1], *twin.board}) == 9 for twin in twins)
    low_holes, all_holes = 34 * 33 / 2, 50 * 49 / 2
    expected = 0.1 * low_holes / (0.1 * low_holes + all_holes - low_holes)
    found = Counter(has_a_picture(twin.holes[0]) for twin in twins)
    assert found[False] / len(twins) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("table", [{}, {"rotation": "seats"}, {"match": 3, "opponents": "counter"}])
def test_an_extended_run_has_the_adjusted_payoffs_of_one_played_at_once(table):
    def adjusted(out, hands):
        options = {"opponents": "rule", **table, "hands": hands, "report": False}
        run = evaluate("limit-holdem", agent="random", out=out, **options)
        return [hand.adjusted_payoff for hand in run.hands()]

    first = adjusted("in-parts", 12)
    whole = adjusted("at-once", 30)
    assert first == whole[:12]
    assert adjusted("in-parts", 30) == whole


@pytest.mark.parametrize("chances", [{"fold": 0.4}, {"fly": 1.0}, {"raise": 1.0}, {"fold": float("nan")}])
def test_chances_that_cannot_have_led_to_the_move_are_not_used(chances):
    class Folder:
        name = "folder"

        async def act(self, view, earlier, seed):
            return Decision("fold", chances=chances)

    run = evaluate("limit-holdem", agent=Folder(), hands=4, report=False)
    assert {len(decision.chances) for hand in run.hands() for decision in hand.decisions} == {0}
