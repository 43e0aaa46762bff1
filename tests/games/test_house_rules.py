import re
from functools import cache
from itertools import islice, product
from random import Random

import pytest

import agentpro
from agentpro import Blackjack, load_game
from agentpro.core.errors import InputError
from agentpro.games.blackjack import solver
from agentpro.games.blackjack.rules import Rules, within

POINTS = [2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 11]


def exact_regret(rules, stands):
    """Of hitting below `stands`, as the sum of its decisions' costs."""

    @cache
    def regret(total, aces, up):
        if total > rules.limit:
            return 0.0
        hit, stand = solver.endless_values(total, aces, up, rules)
        if total >= stands:
            return max(hit, stand) - stand
        later = [regret(*within(total + card, aces + (card == 11), rules.limit), up) for card in POINTS]
        return max(hit, stand) - hit + sum(later) / 13

    deals = list(product(POINTS, repeat=3))
    hands = [(*within(a + b, (a, b).count(11), rules.limit), up) for a, b, up in deals]
    return sum(regret(*hand) for hand in hands) / len(deals)


@pytest.mark.parametrize(
    ("limit", "dealer", "habit", "stand", "hit", "threshold", "best"),
    [
        (26, 17, 0.237, 0.989, 1.237, 20, 0.017),
        (27, 20, 0.437, 0.870, 1.106, 22, 0.018),
        (31, 24, 0.850, 0.924, 1.089, 26, 0.010),
    ],
)
def test_the_solver_gives_the_known_regrets(limit, dealer, habit, stand, hit, threshold, best):
    regrets = [exact_regret(Rules(limit, dealer), stands) for stands in (17, 0, 99, threshold)]
    assert regrets == pytest.approx([habit, stand, hit, best], abs=6e-4)


@pytest.mark.parametrize("name", ["blackjack-27-20", "blackjack-18-14-hidden"])
def test_the_hands_that_are_dealt_pay_what_the_solver_says(name):
    runs = (agentpro.evaluate(name, agent=bot, hands=3000, report=False) for bot in ("rule", "optimal"))
    rule, optimal = (run.summary for run in runs)
    expected = exact_regret(Rules.named(name), 17)
    assert rule["regret"]["low"] < expected < rule["regret"]["high"]
    assert optimal["regret"]["mean"] == 0
    assert optimal["payoff"]["mean"] - rule["payoff"]["mean"] == pytest.approx(expected, abs=0.05)


def test_two_hidden_games_read_alike_until_a_hand_ends():
    first, second = load_game("blackjack-40-31-hidden"), load_game(" Blackjack_44_35_Hidden ")
    assert first.rules == second.rules
    assert not re.search(r"\b(40|31)\b", first.rules)
    for seed in range(200):
        ours, theirs = first.deal(seed), second.deal(seed)
        while ours.observe().features["total"] < 29:
            views = [(view.text, view.hints, view.features) for view in (ours.observe(), theirs.observe())]
            assert views[0] == views[1]
            ours.apply("hit")
            theirs.apply("hit")


def test_a_redeal_keeps_what_the_seat_saw_and_changes_the_rest():
    state = Blackjack(2, limit=27, dealer_stands=20).deal(3)
    state.apply("stand")
    twins = list(islice(state.redeals(Random(0), [None, None]), 20))
    assert {twin.observe().text for twin in twins} == {state.observe().text}
    assert len({tuple(twin.cards()["dealer"]) for twin in twins}) > 10


def test_names():
    assert load_game("blackjack-21-17").name == "blackjack"
    assert load_game("blackjack-21-15").name == "blackjack-15"
    drawn = {load_game(f"blackjack-seed-{seed}-hidden").name for seed in range(20)}
    assert len(drawn) > 10
    assert all(load_game(name).name == name and name.endswith("-hidden") for name in drawn)
    for name, cause in ("blackjack-99-20", "limit must be"), ("blackjack-20-27", "to the limit, 20"):
        with pytest.raises(InputError, match=cause):
            load_game(name)


@pytest.mark.parametrize("limit", [16, 21, 22, 31])
def test_the_chart_asks_about_every_total_once(limit):
    questions = Blackjack(limit=limit, dealer_stands=14).strategy_chart().questions()
    places = [tuple(view.features.values()) for view in questions]
    soft_totals = range(12 if limit < 22 else 13, limit + 1)
    rows = [(total, False) for total in range(4, limit + 1)] + [(total, True) for total in soft_totals]
    assert places == [(*row, up) for row in rows for up in range(2, 12)]
