"""Seeds, concurrency, resume and budgets."""

import asyncio
import gc
import json
from pathlib import Path
from random import Random

import pytest
from helpers import fill, records

from agentpro import AgentProError, Decision, Reply, ScriptedModel, evaluate, learn, open_run


async def out_of_order(request):
    await asyncio.sleep(Random().random() / 1000)
    return fill(request)


@pytest.mark.parametrize(("game", "opponents"), [("blackjack", None), ("limit-holdem", "random,dqn,cot")])
def test_concurrency_changes_nothing(game, opponents):
    options = {"agent": "belief", "opponents": opponents, "hands": 40, "report": False}
    one, many = (
        evaluate(game, model=ScriptedModel(out_of_order), concurrency=width, out=str(width), **options)
        for width in (1, 256)
    )
    assert records(one) == records(many)
    assert one.summary == many.summary


def test_a_finished_run_is_free_and_more_hands_extend_it():
    first = evaluate("blackjack", model=ScriptedModel(fill), hands=30).summary
    again = evaluate("blackjack", model=(model := ScriptedModel(fill)), hands=30).summary
    assert not model.requests
    assert again == first | {"model_calls": 0}

    longer = evaluate("blackjack", model=ScriptedModel(fill), hands=50)
    whole = evaluate("blackjack", model=ScriptedModel(fill), hands=50, out="whole")
    assert records(longer) == records(whole)
    assert longer.summary["model_calls"] == whole.summary["model_calls"] - first["model_calls"]
    assert json.loads((longer.folder / "summary.json").read_text(encoding="utf-8")) == longer.summary


def test_only_a_greedy_model_shares_calls_between_equal_situations():
    for greedy in True, False:
        model = ScriptedModel("Action: stand", greedy=greedy)
        evaluate("blackjack", model=model, hands=300, out=str(greedy), report=False)
        distinct = len({request.prompt for request in model.requests})
        assert distinct < 300
        assert len(model.requests) == (distinct if greedy else 300)


@pytest.mark.parametrize("budget", [0, 1, 17, 60])
def test_max_calls_is_hard_and_a_larger_budget_pays_nothing_twice(budget):
    options = {"opponents": "vanilla", "rotation": "seats", "hands": 60, "report": False}
    whole = evaluate("limit-holdem", model=ScriptedModel(fill), out="whole", **options)
    model = ScriptedModel(fill)
    for _ in range(2):
        part = evaluate("limit-holdem", model=model, max_calls=budget, **options)
        assert len(model.requests) == budget
    assert "--max-calls" in part.summary["stopped"]
    assert records(part) == records(whole)[: part.summary["hands"]]
    assert records(evaluate("limit-holdem", model=model, **options)) == records(whole)
    assert len(model.requests) == whole.summary["model_calls"]


def test_a_spending_cap_stops_the_run():
    model = ScriptedModel(lambda _: Reply("Action: stand", 1000, 100))
    prices = {"input_price": 1.0, "output_price": 10.0, "concurrency": 1}
    summary = evaluate("blackjack", model=model, max_cost=0.0099, **prices).summary
    assert (summary["hands"], summary["cost"]) == (5, pytest.approx(0.01))
    assert "does not report tokens" in evaluate(
        "blackjack", model=ScriptedModel("stand"), max_cost=1, out="blind", **prices
    ).summary["stopped"]  # fmt: skip


def test_agents_with_one_seed_meet_the_same_cards():
    def holes(agent, seed):
        run = evaluate("limit-holdem", agent=agent, seed=seed, hands=10, report=False)
        return [hand.cards["holes"] for hand in run.hands()]

    assert holes("random", 1) == holes("rule", 1) != holes("rule", 2)


def test_the_papers_rotation_gives_the_agent_every_hole_in_every_seat():
    run = evaluate("limit-holdem", agent="rule", seats=4, rotation="paper", hands=1)
    games = {(hand.seat, tuple(hand.cards["holes"][hand.seat])) for hand in run.hands()}
    assert (run.summary["hands"], run.summary["deals"], len(games)) == (16, 1, 16)
    assert len({hole for _, hole in games}) == 4


class Always:
    def __init__(self, action):
        self.name, self.action = f"always {action}", action

    async def act(self, observation, earlier, seed):
        return Decision(self.action)


def test_a_users_own_agent_plays_but_never_illegally():
    assert evaluate("blackjack", agent=Always("stand"), hands=5).summary["actions"] == {"stand": 5}
    with pytest.raises(AgentProError, match="'Stand' is not legal"):
        evaluate("blackjack", agent=Always("Stand"))


def test_a_run_with_spaces_and_another_script_in_its_name_opens_by_name():
    evaluate("blackjack", agent="rule", hands=3, out=Path("save") / "第一 проба #1?")
    assert len(list(open_run("第一 проба #1?").hands())) == 3


class Checkpoint:
    use_raw = True

    def __init__(self, action):
        self.action = action

    def eval_step(self, state):
        return self.action, {}


def test_two_rlcard_agents_of_one_class_share_no_run():
    runs = [evaluate("blackjack", agent=Checkpoint(action), hands=3) for action in ("hit", "stand", "hit")]
    assert [list(run.summary["actions"]) for run in runs] == [["hit"], ["stand"], ["hit"]]
    assert runs[0].folder == runs[2].folder != runs[1].folder
    assert evaluate("limit-holdem", agent="rule", opponents=Checkpoint("fold"), hands=3).summary["hands"] == 3


def test_a_spending_cap_holds_with_many_calls_in_flight():
    async def slow(request):
        await asyncio.sleep(0)
        return Reply("Action: stand", 1_000_000, 0)

    assert (
        evaluate("blackjack", model=ScriptedModel(slow), max_cost=7, input_price=1, output_price=1).summary[
            "cost"
        ]
        == 7
    )


def test_a_cost_that_the_server_gave_no_counts_for_is_unknown():
    assert (
        evaluate("blackjack", model=ScriptedModel("stand"), input_price=1, output_price=1, hands=1).summary[
            "cost"
        ]
        is None
    )


@pytest.mark.parametrize("flag", ["summarize", "reflect"])
def test_learning_in_passing_keeps_off_the_test_deals(flag):
    learning, testing = (
        evaluate("blackjack", model=ScriptedModel(fill), hands=5, **{flag: on}) for on in (True, False)
    )
    assert not {hand.seed for hand in learning.hands()} & {hand.seed for hand in testing.hands()}


def test_a_small_spending_cap_is_spent_on_finished_hands():
    async def slow(request):
        await asyncio.sleep(0)
        return Reply(fill(request), 1_000_000, 0)

    prices = {"input_price": 1, "output_price": 1, "model": ScriptedModel(slow), "adjust": False}
    by_cost = evaluate("limit-holdem", max_cost=60, out="cost", **prices)
    assert by_cost.summary["hands"] == evaluate("limit-holdem", max_calls=60, **prices).summary["hands"] > 10


def test_a_run_stays_as_it_was_returned(capsys):
    short, long = (evaluate("blackjack", agent="rule", hands=hands, report=False) for hands in (5, 9))
    assert [(run.summary["hands"], len(records(run))) for run in (short, long)] == [(5, 5), (9, 9)]
    evaluate("blackjack", agent="rule", hands=5)
    assert "rerun with --hands 9" in capsys.readouterr().err
    assert not (evaluate("blackjack", agent="rule", hands=9, report=False).folder / "report.html").exists()
    with pytest.raises(AgentProError, match="Unknown phase"):
        next(short.hands("befor"))


def test_a_run_that_fails_gives_the_garbage_collector_back_as_it_was():
    usual, during = gc.get_threshold(), []

    def fail(request):
        during.append(gc.get_threshold())
        raise AgentProError("No answer.")

    with pytest.raises(AgentProError, match="No answer"):
        evaluate("blackjack", model=ScriptedModel(fail), hands=1)
    assert during[0] != usual == gc.get_threshold()


@pytest.mark.parametrize("method", ["agent-pro", "reflexion", "erl", "grounded"])
@pytest.mark.parametrize("allowance", [10, 28])
def test_learn_calls_holds_across_reruns(method, allowance):
    """A replay meets the calls of the batch that was cut short in another order, and must buy no more."""
    options = {"method": method, "opponents": "vanilla", "train_deals": 14, "hands": 2}
    options |= {"decisions": 100} if method == "grounded" else {}
    options |= {"model": ScriptedModel(fill), "learn_calls": allowance, "report": False, "adjust": False}
    first, again = (learn("limit-holdem", **options) for _ in range(2))
    assert first.summary["learning"]["calls"] == allowance
    assert again.summary == first.summary | {"model_calls": 0}
    assert again.policy == first.policy


def test_learn_calls_counts_an_unfinished_attempt_but_not_the_test():
    model = ScriptedModel(fill)
    options = {"method": "erl", "opponents": "vanilla", "train_deals": 8, "model": model, "adjust": False}
    options |= {"hands": 6, "report": False}
    whole = learn("limit-holdem", **options, learn_calls=200, out="whole").summary

    for allowance in 10, 20:
        learn("limit-holdem", **options, learn_calls=allowance, max_calls=7, out="steps")
        learn("limit-holdem", **options, learn_calls=allowance, out="steps")
    assert open_run("steps").summary["total_calls"] > 20
    needed = whole["learning"]["calls"]
    assert (
        learn("limit-holdem", **options, learn_calls=needed, out="steps").summary["learning"]
        == whole["learning"]
    )
