"""Forecasts, their truth and their grading."""

from dataclasses import dataclass
from itertools import combinations, islice
from random import Random
from statistics import fmean

import pytest
from helpers import KUHN, fill, prompts, refusal, stay_in, total
from small_games import KuhnPoker, game

from agentpro import Bot, Decision, EnvWrapper, Question, ScriptedModel, compare, evaluate, learn, load_game
from agentpro.games.blackjack.rules import count
from agentpro.games.blackjack.solver import costs
from agentpro.games.bots import find_bot
from agentpro.games.cards import DECK
from agentpro.games.holdem.state import HoldemState
from agentpro.games.holdem.strength import score


def play(name, script=fill, hands=30, **options):
    options = options if "agent" in options else {"model": ScriptedModel(script), **options}
    return evaluate(name, forecast=True, hands=hands, report=False, **options)


def graded(run, question):
    decisions = [decision for hand in run.hands() for decision in hand.own_decisions]
    return [decision for decision in decisions if decision.truths.get(question)]


@dataclass
class Seen:
    """Stands in for a hand, where the truth depends on the observation alone."""

    view: object

    def observe(self):
        return self.view


@dataclass
class Seer:
    """States Blackjack's true chances, and hits below `stands`."""

    stands: int = 17
    name: str = "seer"

    async def act(self, observation, earlier, seed):
        truths = load_game("blackjack").quiz().truths(Seen(observation), [None], Random(0))
        action = "hit" if observation.features["total"] < self.stands else "stand"
        return Decision(action, forecasts={name: truth.chance for name, truth in truths.items()})


class Honest(Bot):
    """Raises with the king, folds the jack to a bet, and otherwise checks or calls."""

    name = "honest"

    def strategy(self, observation):
        card = observation.features["card"]
        wanted = {"king": ["raise", "bet", "call"], "queen": ["check", "call"], "jack": ["check", "fold"]}[
            card
        ]
        return {next(action for action in wanted if action in observation.legal): 1.0}


def test_the_true_chances_score_zero_and_every_loss_is_the_actions():
    summary = play("blackjack", agent=Seer(stands=19)).summary
    assert summary["scores"]["forecast_error"]["mean"] == 0
    assert summary["scores"]["belief_loss"]["mean"] == 0
    assert summary["scores"]["action_loss"]["mean"] == pytest.approx(summary["regret"]["mean"])
    assert summary["regret"]["mean"] > 0.05
    for point in summary["forecasts"]["bust"]["calibration"]:
        assert point["stated"] == pytest.approx(point["truth"]["mean"])


def test_saying_a_half_scores_what_arithmetic_says():
    run = play("blackjack", "Bust chance: 50%\nDealer bust chance: 1/2\nAction: stand")
    views = [game("blackjack").deal(hand.seed).observe() for hand in run.hands()]
    chances = [
        fmean(count([*view.hand, card])[0] > 21 for card in DECK if card not in (*view.hand, view.up_card))
        for view in views
    ]
    errors = run.summary["forecasts"]["bust"]["errors"]
    assert errors["stated"]["mean"] == pytest.approx(fmean((0.5 - chance) ** 2 for chance in chances))
    assert errors["base_rate"]["mean"] == pytest.approx(fmean((fmean(chances) - one) ** 2 for one in chances))


@pytest.mark.parametrize("name", ["blackjack", "blackjack-15"])
def test_the_dealers_chance_is_that_of_the_engine(name):
    state = game(name).deal(3)
    truth = game(name).quiz().truths(state, [None], Random(0))["dealer_bust"].chance
    deals = list(islice(state.redeals(Random(0), [None]), 3000))
    for deal in deals:
        deal.apply("stand")
    assert fmean("over 21" in deal.outcome(0) for deal in deals) == pytest.approx(truth, abs=0.025)


def test_acting_on_a_wrong_belief_is_a_loss_from_belief():
    summary = play("blackjack", "Bust chance: 100%\nDealer bust chance: 100%\nAction: stand").summary
    assert summary["scores"]["action_loss"]["mean"] == 0
    assert summary["scores"]["belief_loss"]["mean"] == pytest.approx(summary["regret"]["mean"])
    assert summary["regret"]["mean"] > 0.05


def test_the_true_chances_give_the_solvers_values():
    quiz = game("blackjack").quiz()
    for state in map(game("blackjack").deal, range(40)):
        view, truths = state.observe(), quiz.truths(state, [None], Random(0))
        values = quiz.action_values(view, {name: truth.chance for name, truth in truths.items()})
        lost = {action: max(values.values()) - value for action, value in values.items()}
        assert lost == pytest.approx(costs(view.hand, view.up_card))


def test_an_unreadable_forecast_is_counted_and_never_costs_the_move():
    def script(request):
        action = "hit" if total(request) < 17 else "stand"
        return f"Bust chance: who knows\nDealer bust chance: 0.3\nAction: {action}"

    run = play("blackjack", script)
    bust, dealer = run.summary["forecasts"].values()
    assert bust["asked"] == bust["unreadable"] == dealer["graded"] == run.summary["total_calls"]
    assert (run.summary["fallbacks"], run.summary["missing_fields"], bust["errors"]) == (0, 0, {})
    assert any(warning.startswith("UNREADABLE FORECASTS: 100%") for warning in run.summary["warnings"])
    rule = evaluate("blackjack", agent="rule", hands=30, report=False)
    assert compare(run, rule)[0]["difference"]["mean"] == 0


def test_leducs_truth_follows_bayes_rule():
    run = play("leduc-holdem", stay_in, opponents=Honest())
    first_round = [made for made in graded(run, "best_hand") if made.features["board"] == "none"]
    for made in first_round:
        cards_only = {"jack": 0.1, "queen": 0.5, "king": 0.9}[made.features["card"]]
        assert made.truths["best_hand"].cards_only == pytest.approx(cards_only)
    raised = [made for made in first_round if "P0 raises" in made.situation]
    opening = [made for made in first_round if "no move yet" in made.situation]
    assert raised
    assert opening
    for made in raised:  # Only a king raises, and it never folds.
        assert made.truths["best_hand"].chance == (0.5 if made.features["card"] == "king" else 0)
        assert made.truths["opponent_fold"].chance == 0
    for made in opening:
        assert made.truths["opponent_fold"].chance == pytest.approx(
            0.2 if made.features["card"] == "jack" else 0.4
        )


def test_leducs_truth_after_the_public_card():
    run = play("leduc-holdem", stay_in, opponents="always-call")
    decisions = [made for made in graded(run, "best_hand") if made.features["board"] != "none"]
    assert {made.features["pair"] for made in decisions} == {True, False}
    for made in decisions:
        other = ({"jack", "queen", "king"} - {made.features["card"], made.features["board"]}).pop()
        higher = "jqk".index(made.features["card"][0]) > "jqk".index(other[0])
        assert made.truths["best_hand"].chance == (1 if made.features["pair"] else 0.125 + 0.5 * higher)


def test_holdems_truth_is_that_of_listing_every_holding():
    holdem, rule = game("limit-holdem"), find_bot(game("limit-holdem"), "rule")
    state = holdem.deal(1)
    rival = state.actor
    while state.street < 1 or state.actor == rival:
        state.apply(
            next(iter(rule.strategy(state.observe())))
            if state.actor == rival
            else state.legal[0]
            if "call" in state.legal
            else "check"
        )
    view, ahead, fitting, folds = state.observe(), [], [], []
    for hole in combinations([card for card in DECK if card not in view.hole + view.board], 2):
        replay, fits = HoldemState(state.holes, state.board, state.small_blind), True
        replay.holes[rival] = hole
        for _, seat, action in state.moves:
            fits = fits and (seat != rival or action in rule.strategy(replay.observe()))
            replay.apply(action)
        own, other = score(view.hole + view.board), score(hole + view.board)
        ahead.append((own > other) + (own == other) / 2)
        fitting.append(fits)
        folds.append("fold" in rule.strategy(replay.play(["raise"]).observe()))
    truths = holdem.quiz().truths(
        state, [rule.strategy if seat == rival else None for seat in (0, 1)], Random(0)
    )
    assert 0 < sum(fitting) < len(fitting)
    assert truths["best_hand"].cards_only == pytest.approx(fmean(ahead))
    assert truths["best_hand"].informed == pytest.approx(fmean(ahead, fitting))
    assert truths["opponent_fold"].informed == pytest.approx(fmean(folds, fitting))


def test_holdems_truth_at_three_seats_is_that_of_dealing_again():
    holdem = load_game("limit-holdem", 3)
    state = holdem.deal(2)
    while state.street < 1:
        state.apply("call" if "call" in state.legal else "check")
    view, shares = state.observe(), []
    for deal in islice(state.redeals(Random(0), [None] * 3), 2000):
        scores = [score(hole + view.board) for hole in deal.holes]
        own = scores.pop(view.seat)
        shares.append((own > max(scores)) + (own == max(scores)) / 2)
    truths = holdem.quiz().truths(state, [None] * 3, Random(0))
    assert truths["best_hand"].chance == pytest.approx(fmean(shares), abs=0.04)


def test_a_models_fold_is_asked_for_but_not_graded():
    run = play("limit-holdem", stay_in, hands=2, opponents="vanilla", rotation="paper", adjust=False)
    best_hand, fold = run.summary["forecasts"].values()
    assert best_hand["graded"] == best_hand["asked"] > 0 == best_hand["informed"]
    assert fold["asked"] > 0 == fold["graded"] == fold["unreadable"]


def test_a_custom_game_declares_its_own_questions():
    king = Question(
        "king",
        "your opponent holds the king",
        event=lambda env, seat: env.game.cards[1 - seat] == "king",
        when=lambda observation: observation.features["facing_bet"],
    )
    model = ScriptedModel(stay_in)
    run = play(EnvWrapper(KuhnPoker, questions=[king]), model=model, hands=4, opponents=Honest())
    assert graded(run, "king")
    for made in graded(run, "king"):
        assert made.truths["king"].informed == 1
        assert made.truths["king"].cards_only == pytest.approx(0.5, abs=0.12)
    assert all(("King chance" in prompt) == ("P0: bet" in prompt) for prompt in prompts(model))


@pytest.mark.parametrize("shown", [False, True])
@pytest.mark.parametrize("style", ["vanilla", "belief"])
def test_the_reflector_sees_the_errors_only_if_asked(shown, style):
    model = ScriptedModel(lambda request: fill(request, **{"Bust chance": "7%"}))
    search = {"train_deals": 30, "candidates": 1, "rewrites": 1, "depth": 1, "dev_deals": 2, "accept": "any"}
    search["agent"] = style
    options = {"show_forecast_errors": True} if shown else {"forecast": True}
    run = learn("blackjack", method="agent-pro", model=model, hands=2, report=False, **search, **options)
    assert any("and you said 7%." in prompt for prompt in prompts(model, "reflect")) == shown
    assert ("simulator" in run.summary["learning"]) == shown
    assert "forecast_error" in run.summary["learning"]["before"]["scores"]


def test_the_command_shows_the_errors(cli, monkeypatch):
    monkeypatch.setattr("agentpro.api.models.shared_model", lambda *_: ScriptedModel(fill))
    shown = cli("play blackjack --forecast --hands 3").out
    assert "Base rate's error" in shown
    assert "Loss from wrong beliefs" in shown


def test_forecasts_that_cannot_be_had_are_refused(cli):
    assert "not rule" in refusal(cli("play blackjack --agent rule --forecast"))
    assert "no questions" in refusal(cli("play --forecast", KUHN))
