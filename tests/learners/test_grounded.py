import re
from itertools import islice
from random import Random

import numpy as np
import pytest
from helpers import KUHN, fill, phases, prompts, refusal, stay_in, total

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
from agentpro.learners.simulator import FrequencyBot, Simulator, SimulatorHost
from agentpro.playbooks.bot import PlaybookBot

QUICK = {"method": "grounded", "rounds": 2, "report": False}


def playbook(game, *lessons):
    return Policy(game=game, lessons=[Lesson(trigger=trigger, action=action) for trigger, action in lessons])


def test_measured_values_agree_with_the_exact_ones():
    table, standing = (
        Table(Blackjack(), find_bot(Blackjack(), "rule")),
        playbook("blackjack", ("always", "stand")),
    )
    simulator = Simulator(table, PlaybookBot(standing), [], 1000, SimulatorHost())
    exact = solver.solve(lambda *_: 0.0)[2]
    for hand in (wait(table.play(deal)) for deal in range(6)):
        held = np.bincount(
            [solver.value_index(FROM_CODE[code]) for code in hand.cards["hands"][0][:2]], minlength=10
        )
        truths = exact[tuple(held)][:, solver.value_index(FROM_CODE[hand.cards["dealer"][1]])]
        first = simulator.measure(hand)[0]
        for action, truth in zip(("hit", "stand"), truths, strict=True):
            assert abs(first.values[action] - truth) < 0.09  # About three standard errors.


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
    only_this_card = PlaybookBot(
        playbook("kuhn-poker", (f"card = {held}", "bet"), ("always", "check"))
    ).strategy
    state.apply("bet")
    for strategy, kinds in (only_this_card, 1), (RandomBot().strategy, 2):
        worlds = islice(state.redeals(Random(0), [strategy] * 2), 30)
        assert len({world.env.game.cards[bettor] for world in worlds}) == kinds


def test_blackjack_is_learned_and_changed_rules_change_the_playbook():
    variant = Blackjack(dealer_stands=13)
    usual, adapted = (
        learn(game, model=ScriptedModel(fill), hands=400, **QUICK) for game in ("blackjack", variant)
    )
    assert usual.summary["regret"]["high"] < 0.03
    assert usual.summary["lessons_followed"] == usual.summary["lessons_shown"] > 400
    assert usual.summary["learning"]["playbook"]["regret"] == usual.summary["regret"]
    assert usual.summary["learning"]["lessons_by_author"].keys() == {"tally"}
    assert usual.summary["learning"]["rollouts"] > usual.summary["learning"]["hands"]
    stored = {hand.id for phase in phases(usual) for hand in usual.hands(phase)}
    assert {source for lesson in usual.policy.lessons for source in lesson.sources} <= stored

    runs = [
        evaluate(variant, agent="playbook", policy=run.policy, hands=2000, report=False)
        for run in (adapted, usual)
    ]
    assert compare(*runs)[0]["verdict"] == "better"


SOUND = "When total <= 11: hit\nWhen total <= 16 and up_card >= 7: hit because it is behind\nOtherwise: stand"
RECKLESS = "When total <= 20: hit\nWhen total = 99: hit\nWhen luck > 3: stand"


def drafted(first, revised, **options):
    def write(request):
        return f"Playbook:\n{revised if 'What each action was worth' in request.prompt else first}"

    reflector = ScriptedModel(write, name="reflector")
    options = QUICK | {"reflect_on": "tally", "hands": 200, "before": False} | options
    return learn("blackjack", model=ScriptedModel(fill), reflector=reflector, **options), reflector


def test_the_model_reads_how_its_rules_fared_and_what_it_knew_is_kept_apart():
    run, reflector = drafted(RECKLESS, SOUND, lessons="model")
    learning, revision = run.summary["learning"], reflector.requests[2].prompt
    assert re.search(r"When total <= 20: hit \[fired in \d+ hands, which won -0\.\d\d each\]", revision)
    assert "When total = 99: hit [never fired]" in revision
    assert "When luck > 3: stand ('luck' is not a feature" in revision
    assert [lesson.reason for lesson in run.policy.lessons] == ["", "it is behind", ""]
    assert learning["lessons_by_author"] == {"model": 3}
    assert learning["controls"].keys() == {"first_playbook", "tally"}
    assert learning["controls"]["first_playbook"]["comparison"]["verdict"] == "better"
    assert learning["calls"] == len(reflector.requests) == 6


def test_playbooks_meet_the_same_fresh_deals_and_the_best_is_kept():
    run, _ = drafted(RECKLESS, RECKLESS)
    assert run.summary["learning"]["lessons_by_author"].keys() == {"tally"}
    rounds = [event["drafts"] for event in run.events if event["kind"] == "playbooks"]
    deals = [
        {frozenset(hand.seed for hand in run.hands(draft["phase"])) for draft in drafts} for drafts in rounds
    ]
    [first], [second] = deals
    assert first and not first & second


def test_the_default_takes_fewer_than_30_calls_even_if_every_reply_is_asked_for_twice():
    model = ScriptedModel(lambda request: "Hm." if request.purpose == "reflect" else fill(request))
    run = learn("blackjack", method="grounded", model=model, train_deals=20, hands=1, report=False)
    assert run.summary["learning"]["calls"] == 20


def test_mined_lessons_and_a_playbook_agent_need_no_call():
    run, _ = drafted(SOUND, SOUND, lessons="mined", agent="playbook", train_deals=50)
    assert (run.summary["total_calls"], run.summary["learning"]["hands"]) == (0, 100)


@pytest.mark.parametrize(
    ("game", "hands"), [(KUHN, 400), ("limit-holdem-standard", 100)], ids=["kuhn", "holdem"]
)
def test_poker_is_learned_from_re_deals(game, hands):
    options = {"rounds": 1, "decisions": 300, "redeals": 2, "train_deals": 150, "agent": "playbook"}
    run = learn(game, method="grounded", lessons="mined", hands=hands, report=False, **options)
    assert run.summary["learning"]["comparison"]["verdict"] == "better"
    assert "re-deals" in run.summary["learning"]["simulator"]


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
    played = [hand for phase in phases(run) for hand in run.hands(phase)]
    assert len(prompts(model)) == len(
        {key for hand in played for made in hand.decisions for key in made.calls}
    )

    view = load_game("limit-holdem").deal(0).observe()
    assert FrequencyBot([(view.legal, "call")] * 50).strategy(view)["call"] > 0.95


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
    line = "learn uno --method grounded --reflect-on redeals"
    assert "features(self, state) and redeal(self, seat, random)" in refusal(cli(line))


def test_what_a_model_added_is_paired_by_seed():
    """It follows each seed's tally to the letter, so the tallies' own spread is no doubt about it."""
    options = {"method": "grounded", "reflect_on": "tally", "rounds": 1, "learn_hands": 120, "seeds": [1, 2]}
    table = {"opponents": "always-call", "hands": 300, "before": False, "report": False}
    run = learn("leduc-holdem", model=ScriptedModel(fill, greedy=True), **options, **table)
    added = run.summary["learning"]["controls"]["tally"]["comparison"]["difference"]
    assert len({seed.summary["regret"]["mean"] for seed in run.repeats}) == 2
    assert (added["low"], added["high"]) == pytest.approx((0, 0), abs=0.02)


def test_a_model_that_follows_the_tally_gets_the_tallys_own_adjusted_payoff():
    def follow(request):
        legal = request.form[-1].choices
        advised = request.messages[-1]["content"].partition("\nAction: ")[2].split()[:1]
        return f"Action: {(advised or legal)[0]}" if legal else "Playbook: none"

    options = {"opponents": "rule", "rounds": 1, "proposals": 1, "learn_hands": 200, "before": False}
    run = learn("limit-holdem", method="grounded", model=ScriptedModel(follow), hands=30, **options)
    alone = run.summary["learning"]["controls"]["tally"]["results"]
    assert alone["payoff"] == run.summary["payoff"]
    assert alone["adjusted_payoff"] == run.summary["adjusted_payoff"]

    options["scorer"] = [lambda hand: {"turns": len(hand.own_decisions)}]
    rescored = learn("limit-holdem", method="grounded", model=ScriptedModel(follow), hands=30, **options)
    assert rescored.folder == run.folder
    alone = rescored.summary["learning"]["controls"]["tally"]["results"]
    assert alone["adjusted_payoff"] == rescored.summary["adjusted_payoff"]
