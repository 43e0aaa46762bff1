from itertools import islice
from random import Random

import numpy as np
import pytest
from helpers import KUHN, fill, prompts, refusal, stay_in, total

from agentpro import Blackjack, Policy, ScriptedModel, compare, evaluate, learn
from agentpro.core.policy import Lesson
from agentpro.core.sync import wait
from agentpro.core.table import Table
from agentpro.games import load_game
from agentpro.games.blackjack import solver
from agentpro.games.bots import RandomBot, find_bot
from agentpro.games.cards import FROM_CODE
from agentpro.games.holdem import strength
from agentpro.games.holdem.bots import RuleBot
from agentpro.learners.simulator import Follower, Simulator, StandIn

QUICK = {"method": "grounded", "rounds": 2, "decisions": 1200, "redeals": 8, "report": False}


def playbook(game, *lessons):
    return Policy(game=game, lessons=[Lesson(trigger=trigger, action=action) for trigger, action in lessons])


def test_measured_values_agree_with_the_exact_ones():
    table, standing = (
        Table(Blackjack(), find_bot(Blackjack(), "rule")),
        playbook("blackjack", ("always", "stand")),
    )
    simulator = Simulator(table, Follower(standing), [], 1000, host=None)
    exact = solver.solve(lambda *_: 0.0)[2]
    for hand in (wait(table.play(deal)) for deal in range(6)):
        held = np.bincount(
            [solver.value_index(FROM_CODE[code]) for code in hand.cards["hands"][0][:2]], minlength=10
        )
        truths = exact[tuple(held)][:, solver.value_index(FROM_CODE[hand.cards["dealer"][1]])]
        first = simulator.measure(hand)[0]
        for action, truth in zip(("hit", "stand"), truths, strict=True):
            assert abs(first.values[action] - truth) < 1.5 * first.margins[action]


def test_a_known_opponents_cards_are_weighed_by_its_bets():
    state = load_game("limit-holdem").deal(0)
    raiser = state.actor
    state.apply("raise")

    def mean_strength(strategy):
        worlds = islice(state.redeals(Random(0), [strategy] * 2), 200)
        return np.mean([strength.strength(world.holes[raiser], ()) for world in worlds])

    assert mean_strength(None) < 0.6 < 0.7 < mean_strength(RuleBot().strategy)


def test_a_custom_games_cards_are_weighed_too():
    state = load_game(KUHN).deal(0)
    held, bettor = state.observe().features["card"], state.actor
    only_this_card = Follower(playbook("kuhn-poker", (f"card = {held}", "bet"), ("always", "check"))).strategy
    state.apply("bet")
    for strategy, kinds in (only_this_card, 1), (RandomBot().strategy, 2):
        worlds = islice(state.redeals(Random(0), [strategy] * 2), 30)
        assert len({world.env.game.cards[bettor] for world in worlds}) == kinds


def test_blackjack_is_learned_and_changed_rules_change_the_playbook():
    variant = Blackjack(dealer_stands=13)
    usual, adapted = (
        learn(game, model=ScriptedModel(fill), hands=400, **QUICK) for game in ("blackjack", variant)
    )
    assert usual.summary["regret"]["high"] < 0.02
    assert usual.summary["lessons_followed"] == usual.summary["lessons_shown"] > 400
    assert usual.summary["learning"]["playbook"]["regret"] == usual.summary["regret"]
    for lesson in usual.policy.lessons:
        assert lesson.gain.low > 0
        for source in lesson.sources:
            assert source in [hand.id for hand in usual.hands(source.partition("/")[0])]

    runs = [
        evaluate(variant, agent="playbook", policy=run.policy, hands=2000, report=False)
        for run in (adapted, usual)
    ]
    assert compare(*runs)[0]["verdict"] == "better"


@pytest.mark.parametrize(
    ("trigger", "action", "kept"),
    [
        ("total >= 17", "stand", True),
        ("total >= 19", "hit", False),
        ("luck > 3", "hit", False),
        ("1/0", "hit", False),
    ],
)
def test_the_models_proposal_is_kept_only_if_it_holds(trigger, action, kept):
    reflector = ScriptedModel(f"Trigger: {trigger}\nAction: {action}\nReason: my own words", name="reflector")
    options = QUICK | {"rounds": 1, "decisions": 600, "hands": 1}
    run = learn("blackjack", model=ScriptedModel("hit"), reflector=reflector, **options)
    written = [lesson for lesson in run.policy.lessons if lesson.author == "model"]
    assert [lesson.reason for lesson in written] == ["my own words"] * kept
    assert run.summary["learning"]["lessons_by_author"]["mined"] > 0
    assert "Average payoff of each action" in reflector.requests[0].prompt
    assert run.summary["lessons_followed"] < run.summary["lessons_shown"]  # Nothing overrides the model.


@pytest.mark.parametrize(
    ("game", "decisions", "redeals", "hands"),
    [
        (KUHN, 200, 2, 400),
        pytest.param("leduc-holdem", 200, 2, 400, marks=pytest.mark.slow),
        ("limit-holdem-standard", 400, 4, 100),
    ],
    ids=["kuhn", "leduc", "holdem"],
)
def test_poker_is_learned(game, decisions, redeals, hands):
    options = {
        "method": "grounded",
        "rounds": 1,
        "decisions": decisions,
        "redeals": redeals,
        "train_deals": 8,
        "report": False,
    }
    run = learn(game, model=ScriptedModel(fill), hands=hands, **options)
    assert run.summary["learning"]["comparison"]["verdict"] == "better"


def test_a_model_opponent_is_stood_in_for_at_no_cost():
    options = {
        "method": "grounded",
        "rounds": 1,
        "decisions": 100,
        "redeals": 2,
        "train_deals": 4,
        "hands": 1,
        "before": False,
    }
    run = learn("limit-holdem", model=(model := ScriptedModel(stay_in)), opponents="vanilla", **options)
    played = [hand for phase in ("train-0", "after") for hand in run.hands(phase)]
    assert len(prompts(model)) == sum(len(hand.decisions) for hand in played)

    view = load_game("limit-holdem").deal(0).observe()
    assert StandIn([(view.legal, "call")] * 50).strategy(view)["call"] > 0.95


def test_only_the_matching_lesson_enters_the_prompt():
    policy = playbook("blackjack", ("total >= 17", "stand"), ("total <= 11", "hit"))
    evaluate("blackjack", model=(model := ScriptedModel(fill)), policy=policy, hands=40)
    for request in model.requests:
        expected = total(request) >= 17, total(request) <= 11
        assert (
            "total >= 17\nAction: stand" in request.prompt,
            "total <= 11\nAction: hit" in request.prompt,
        ) == expected


def test_a_playbook_can_be_an_opponent():
    playbook("limit-holdem", ("to_call > 0", "Fold"), ("always", "check")).save("timid.json")
    run = evaluate("limit-holdem", agent="random", opponents="playbook@timid.json", hands=30)
    assert {d.action for hand in run.hands() for d in hand.decisions if d.seat != hand.seat} == {
        "fold",
        "check",
    }


def test_a_game_with_no_simulator_is_told_what_to_add(cli):
    assert "features(self, state) and redeal(self, seat, random)" in refusal(
        cli("learn uno --method grounded")
    )
