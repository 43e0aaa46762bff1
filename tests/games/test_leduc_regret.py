import pytest

from agentpro import evaluate, load_game
from agentpro.games.bots import find_bot
from agentpro.games.solving.walk import game_tree


@pytest.mark.parametrize("opponent", ["random", "always-call", "always-raise"])
def test_the_costs_of_a_strategys_decisions_add_up_to_its_gap_to_the_best_response(opponent):
    game = load_game("leduc-holdem")
    tree = game_tree(game)
    theirs = tree.seats[0].behaviour(find_bot(game, opponent).strategy)
    ours = tree.seats[1].behaviour(find_bot(game, "random").strategy)
    best, most = tree.best_response(1, theirs)
    assert not (tree.costs(1, theirs) * best).any()

    regret = evaluate(game, agent="random", opponents=opponent, hands=400, report=False).summary["regret"]
    assert regret["mean"] == pytest.approx(most - tree.payoff(1, ours, theirs), rel=0.15)
