import re
from random import Random

import pytest
from helpers import fill, prompts, total

from agentpro import Decision, Hand, Prompts, ScriptedModel, learn
from agentpro.learners.tally import tally

WORDING = Prompts.load()


def hands_of(random, count, features, payoff, legal=("hit", "stand")):
    """One random move in each hand. `payoff` gives its mean, and the rest is luck."""
    hands = []
    for deal in range(count):
        seen, action = features(), random.choice(legal)
        result = payoff(action, **seen) + random.gauss(0, 0.5)
        hands.append(Hand(deal, deal, 0, (result,), [Decision(action, legal=legal, features=seen)]))
    return hands


def findings(hands):
    return tally(hands, WORDING).splitlines()[1:]


@pytest.mark.parametrize("seed", range(10))
def test_a_planted_threshold_is_found_among_features_that_do_not_matter(seed):
    random = Random(seed)
    threshold = random.randint(8, 16)

    def features():
        return {"noise": random.randint(1, 9), "total": random.randint(4, 20), "flag": random.random() < 0.5}

    def payoff(action, total, noise, flag):
        return noise / 20 + ((action == "hit") == (total < threshold))

    assert findings(hands_of(random, 1000, features, payoff)) == [
        f"hit earned the most when total was {threshold - 1} or less.",
        f"stand earned the most when total was {threshold} or more.",
    ]


def test_two_features_are_named_where_both_matter():
    random = Random(0)

    def features():
        return {"card": random.choice(["jack", "queen", "king"]), "has_pair": random.random() < 0.5}

    def payoff(action, card, has_pair):
        return (action == "raise") == (has_pair or card == "king")

    assert findings(hands_of(random, 600, features, payoff, ("raise", "fold"))) == [
        "fold earned the most when has pair was false and card was jack, or queen.",
        "raise earned the most when has pair was false and card was king.",
        "raise earned the most when has pair was true and card was jack, or king, or queen.",
    ]


def test_actions_are_compared_only_with_those_that_were_legal_beside_them():
    random = Random(0)
    first = hands_of(random, 100, dict, lambda action: action == "call", ("call", "fold"))
    second = hands_of(random, 100, dict, lambda action: 5 + (action == "raise"), ("check", "raise"))
    assert findings(first + second) == [
        "With a choice of call, fold:",
        "call earned the most.",
        "With a choice of check, raise:",
        "raise earned the most.",
    ]


def test_nothing_is_said_without_a_second_action_to_compare():
    random = Random(0)
    assert tally(hands_of(random, 50, dict, lambda action: 1, ("hit",)), WORDING) == ""
    assert tally([], WORDING) == ""


def obedient(request):
    """Hits up to the total in its strategy, and keeps the usual habit without one."""
    limit = re.search(r"Strategy: hit up to (\d+)", request.messages[-1]["content"])
    return fill(request, Action="hit" if total(request) <= int(limit[1] if limit else 16) else "stand")


def reads_the_tally(request):
    """Writes down what the tally says, and the usual habit without one."""
    found = re.search(r"hit earned the most when [^\n]*?total was (\d+) or less", request.prompt)
    return fill(request, Strategy=f"hit up to {found[1] if found else 16}")


def house_run(method="agent-pro", **options):
    player, reflector = ScriptedModel(obedient, greedy=True), ScriptedModel(reads_the_tally, name="reflector")
    models = {"model": player, "reflector": reflector, "agent": "vanilla"}
    run = learn("blackjack-31-24-hidden", method=method, hands=100, report=False, **models, **options)
    learning = run.summary["learning"]
    return run, reflector, 1 - run.summary["regret"]["mean"] / learning["before"]["regret"]["mean"]


SEARCH = {"train_deals": 400, "dev_deals": 40, "depth": 2, "candidates": 2}


def test_exploring_finds_a_rule_that_the_agent_would_never_have_tried():
    run, reflector, share_learned = house_run(**SEARCH)
    assert share_learned > 0.9
    assert "Correctness" not in "".join(prompts(reflector, "reflect"))  # It stated no beliefs to check.
    explored = [move for hand in run.hands("train-0") for move in hand.decisions if "Explored" in move.notes]
    assert explored
    assert not any(move.calls for move in explored)
    assert not any("Explored" in move.notes for hand in run.hands() for move in hand.decisions)


@pytest.mark.parametrize(
    ("method", "options"), [("placebo", {}), ("agent-pro", {"reflect_on": "nothing", **SEARCH})]
)
def test_the_controls_see_no_hand_and_learn_nothing(method, options):
    _, reflector, share_learned = house_run(method, **options)
    assert share_learned == 0
    assert reflector.requests
    assert not re.search(r"earned|You stood|Your total", "".join(prompts(reflector, "reflect")))
