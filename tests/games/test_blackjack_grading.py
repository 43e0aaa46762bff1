import json
from pathlib import Path

import pytest
from helpers import refusal, total

from agentpro import Blackjack, ScriptedModel, evaluate
from agentpro.api.resolve import resolve
from agentpro.experiments.charting import ask_chart
from agentpro.experiments.spec import RunSpec
from agentpro.games.blackjack import solver
from agentpro.runtime.monitor import Monitor

EXACT = {
    "optimal": (solver.best_payoff, -0.042462, 0.43280),
    "best win rate": (lambda hand, hit, stand: hit[:, 0] > stand[:, 0], -0.048720, 0.43461),
    "hit below 17": (lambda hand, *_: solver.total(hand)[0] < 17, -0.080092, 0.40882),
    "always stand": (lambda *_: 0.0, -0.183443, 0.38349),
    "random": (lambda *_: 0.5, -0.392658, 0.28283),
}


def holds(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


@pytest.mark.parametrize("name", EXACT)
def test_the_solver_gives_the_known_values(name):
    policy, payoff, win_rate = EXACT[name]
    assert solver.solve(policy)[:2] == (pytest.approx(payoff, abs=1e-6), pytest.approx(win_rate, abs=5e-6))


@pytest.mark.parametrize(
    ("agent", "name"), [("rule", "hit below 17"), ("random", "random"), ("optimal", "optimal")]
)
def test_played_hands_agree_with_the_solver(agent, name):
    summary = evaluate("blackjack", agent=agent, hands=6000, report=False).summary
    _, payoff, win_rate = EXACT[name]
    assert holds(summary["payoff"], payoff)
    assert holds(summary["win_rate"], win_rate)
    assert holds(summary["regret"], EXACT["optimal"][1] - payoff)


def test_a_variant_is_graded_by_its_own_rules():
    summary = evaluate(Blackjack(dealer_stands=15), agent="rule", hands=6000, report=False).summary
    payoff = solver.solve(EXACT["hit below 17"][0], 15)[0]
    assert holds(summary["payoff"], payoff)
    assert holds(summary["regret"], solver.solve(solver.best_payoff, 15)[0] - payoff)


def test_the_costliest_mistakes_lead_to_their_hands():
    run = evaluate("blackjack", model=ScriptedModel("hit"), hands=60)
    worst, hands = run.summary["mistakes"][0], {hand.id: hand for hand in run.hands()}
    assert worst["cost"] > 1
    assert worst["situation"] in [decision.situation for decision in hands[worst["hand"]].decisions]


def test_a_table_that_is_not_solved_gets_no_regret(cli):
    summary = evaluate("blackjack", agent="rule", seats=3).summary
    assert "regret" not in summary
    assert "No regret" in summary["warnings"][0]
    assert "one-seat" in refusal(cli("play blackjack --agent optimal --seats 2"))


def test_the_chart_shows_what_the_agent_does_and_a_rerun_is_free():
    model = ScriptedModel(lambda request: "hit" if total(request) < 17 else "stand")
    for calls in 280, 0:
        chart = ask_chart(resolve(RunSpec("blackjack", {"model": model}), print), Monitor())
        assert chart["model_calls"] == calls
    cells = {(cell["total"], cell["soft"], cell["up_card"]): cell for cell in chart["cells"]}
    assert all(cell["hit"] == (place[0] < 17) for place, cell in cells.items())
    assert cells[16, False, 6]["cost"] > 0.2
    assert cells[15, False, 8]["cost"] == 0


def test_the_chart_command_draws_an_image(cli):
    assert "0 of 280 answers are mistakes" in cli("chart --agent optimal --image Chart.PNG").out
    assert Path("Chart.PNG").read_bytes().startswith(b"\x89PNG")
    assert len(json.loads(cli("chart --agent rule --json").out)["cells"]) == 280
    assert ".svg" in refusal(cli("chart --agent rule --image chart.txt"))
