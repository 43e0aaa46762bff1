import re
from random import Random

import pytest
from helpers import KUHN, fill, prompts, refusal, total
from tally import noise_verdicts

from agentpro import Prompts, ScriptedModel, evaluate, learn, load_game
from agentpro.core.records import Decision, Hand
from agentpro.learners.tally.table import Tally
from agentpro.learners.tally.values import own_samples

QUICK = {"before": False, "report": False}


def tally_of(hands, certain=lambda _: {}):
    return Tally.of(own_samples(hands, certain), hands, certain, Prompts.load())


def hand(number, payoff, *turns):
    decisions = [Decision(action, legal=legal, features=features) for features, legal, action in turns]
    return Hand(number, number, 0, (payoff,), decisions, id=f"made/{number}")


def test_an_action_is_valued_with_good_play_after_it():
    """Going on wins 1 if the right door follows and loses 5 otherwise, so random play would stop."""
    random, hands = Random(0), []
    for number in range(300):
        first, door = random.choice(["go", "stop"]), random.choice(["left", "right"])
        turns = [({"step": 1}, ("go", "stop"), first), ({"step": 2}, ("left", "right"), door)]
        payoff = 0 if first == "stop" else 1 if door == "right" else -5
        hands.append(hand(number, payoff, *turns[: 1 + (first == "go")]))
    opening = next(one for one in tally_of(hands).situations if one.values[0].action in ("go", "stop"))
    assert (opening.values[0].action, opening.clear) == ("go", True)
    assert opening.values[0].mean == pytest.approx(1, abs=0.1)


def test_it_splits_where_the_choice_differs_and_not_where_the_pot_does():
    random, hands = Random(0), []
    for number in range(600):
        pot, high, action = random.randrange(50), random.random() < 0.5, random.choice("ab")
        payoff = pot + ((action == "a") == high) + random.gauss(0, 0.2)
        hands.append(hand(number, payoff, ({"pot": pot, "high": high}, ("a", "b"), action)))
    tally = tally_of(hands)
    assert [rule.headline for rule in tally.rules] == ["high = yes: a", "high = no: b"]
    assert re.search(r"When high = yes: a\. \[a \+2\d\.\d\d \(1\d\d\); b \+2\d\.\d\d \(1\d\d\)\]", tally)


def test_noise_is_seldom_called_a_finding():
    clear = [is_clear for _, is_clear in noise_verdicts(12)]
    assert sum(clear) <= 0.06 * len(clear)


@pytest.mark.parametrize("values", [[0.1, 0.2, 1e-9], ["a", 1, 2.5], [float("inf"), 0, 1], [True, 3, False]])
def test_odd_features_give_rules_that_can_be_played(values):
    random = Random(0)
    turns = [({"odd": random.choice(values)}, ("a", "b"), random.choice("ab")) for _ in range(120)]
    hands = [
        hand(number, (turn[0]["odd"] == values[0]) == (turn[2] == "a"), turn)
        for number, turn in enumerate(turns)
    ]
    rules = tally_of(hands).rules
    assert all(any(rule.applies(features, legal) for rule in rules) for features, legal, _ in turns)
    assert (tally_of([]), tally_of([]).rules) == ("", ())


def test_ordinary_blackjack_is_learned_with_no_model():
    summary = learn("blackjack", method="tally", learn_hands=3000, hands=400, **QUICK).summary
    assert summary["regret"]["mean"] < 0.035  # Hitting below 17 has 0.038, and always standing 0.141.
    assert (summary["model"], summary["total_calls"], summary["learning"]["hands"]) == (None, 0, 3000)


def test_leduc_is_learned_without_ever_exploring_a_fold():
    table = {"opponents": "calls-too-much", "hands": 30, "report": False}
    run = learn("leduc-holdem", method="tally", learn_hands=600, before=False, **table)
    trivial = evaluate("leduc-holdem", agent="always-call", **table)
    assert run.summary["regret"]["mean"] < 0.3 < trivial.summary["regret"]["mean"]
    assert {made.action for one in run.hands("tally-5") for made in one.own_decisions} == {
        "call",
        "check",
        "raise",
    }
    assert (run.summary["learning"]["evidence"], run.summary["learning"]["rollouts"]) == ("tally", 0)


@pytest.mark.parametrize("name", ["leduc-holdem", "limit-holdem", "limit-holdem-standard"])
def test_a_certain_payoff_is_what_the_action_pays(name):
    game, random, checked = load_game(name, 2 if "leduc" in name else 4), Random(0), 0
    for seed in range(30):
        state, promised = game.deal(seed), {}
        while state.actor is not None:
            view = state.observe()
            action = random.choice(view.legal)
            if action in (certain := game.certain_payoffs(view.features)):
                promised[view.seat] = certain[action]
            state.apply(action)
        assert promised == {seat: state.payoffs()[seat] for seat in promised}
        checked += len(promised)
    assert checked > 15


def test_the_text_gives_each_opponents_habits():
    async def show(lab, policy):
        hands = await lab.play(policy, range(60), explore=1)
        yield policy.changed(instructions="Read this. " + lab.tally(hands))

    options = {"opponents": "always-call", "model": ScriptedModel(fill), "hands": 1}
    run = learn("leduc-holdem", method=show, **options, **QUICK)
    assert re.search(r"P0, facing a bet \(\d+ times\): call 100%", run.policy.instructions)
    assert re.search(r"P0 showed down.*king \d+%", run.policy.instructions)
    assert "fold -" in run.policy.instructions and "(certain)" in run.policy.instructions
    assert "tally" in run.summary["learning"]["controls"]


def obedient(request):
    lesson = re.search(r"\nAction: (\w+)$", request.messages[-1]["content"])
    return fill(request, Action=lesson[1] if lesson else "hit" if total(request) < 17 else "stand")


def copies_the_tally(request):
    rules = re.findall(r"(?m)^When .*?: \w+(?=\. \[)", request.prompt)
    return fill(request, Strategy="\n".join(rules) or "Hit below 17.")


def house_run(method="agent-pro", **options):
    player, reflector = (
        ScriptedModel(obedient, greedy=True),
        ScriptedModel(copies_the_tally, name="reflector"),
    )
    models = {"model": player, "reflector": reflector, "agent": "vanilla"}
    run = learn("blackjack-31-24-hidden", method=method, hands=100, report=False, **models, **options)
    return run, reflector


SEARCH = {"dev_deals": 60, "depth": 1, "candidates": 1}


def test_a_model_that_copies_the_tally_is_shown_to_add_nothing():
    run, reflector = house_run(reflect_on="tally", **SEARCH)
    learning = run.summary["learning"]
    assert learning["method"] == "agent-pro+tally"
    assert learning["share_learned"]["mean"] > 0.85
    assert learning["controls"]["tally"]["comparison"]["difference"]["mean"] == 0
    assert {lesson.author for lesson in run.policy.lessons} == {"model"}
    assert "What you know of the game and the other side:\nRules: note" in reflector.requests[-1].prompt


@pytest.mark.parametrize(
    ("method", "options"),
    [("placebo", {"reflect_on": "tally"}), ("agent-pro", {"reflect_on": "nothing", **SEARCH})],
)
def test_the_controls_see_no_hand_and_learn_nothing(method, options):
    run, reflector = house_run(method, **options)
    assert run.summary["learning"]["share_learned"]["mean"] == 0
    assert reflector.requests
    assert not re.search(r"was worth|You stood|Your total", "".join(prompts(reflector, "reflect")))


@pytest.mark.parametrize("method", ["agent-pro", "reflexion", "erl", "ace", "gepa", "history"])
def test_any_method_can_be_shown_the_tally_and_then_says_so(method):
    for evidence, name in ("tally", f"{method}+tally"), (None, method):
        model = ScriptedModel(fill)
        run = learn(
            "blackjack", method=method, model=model, reflect_on=evidence, learn_hands=120, hands=1, **QUICK
        )
        assert any("What each action was worth" in request.prompt for request in model.requests) == bool(
            evidence
        )
        assert run.summary["learning"]["method"] == name
        assert ("controls" in run.summary["learning"]) == bool(evidence)


def test_a_users_game_is_tallied_and_one_without_features_is_told_what_to_add(cli):
    run = learn(KUHN, method="tally", learn_hands=400, hands=400, report=False)
    assert run.summary["learning"]["comparison"]["verdict"] == "better"
    assert "features(self, state)" in refusal(cli("learn uno --method tally"))
