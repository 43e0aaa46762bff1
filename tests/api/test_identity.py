"""A changed part is never answered with an old result, and an unchanged one is never paid for again."""

import os
from pathlib import Path

import pytest
import rlcard
from helpers import fill, refusal

import agentpro
from agentpro import AgentProError, Decision, Policy, Request, ScriptedModel, evaluate, learn, rlcard_agent
from agentpro.api import identity
from agentpro.core.options import OptionGroup, option

AGENT = """
from agentpro import Decision

LIMIT = {limit}

class Mine:
    name = "mine"

    async def act(self, observation, earlier, seed):  # {comment}
        return Decision("hit" if observation.features["total"] < LIMIT else "stand")
"""


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def test_an_edited_prompt_makes_another_run():
    def play(wording, **options):
        write("words.toml", f'[play]\nlegal = "{wording} {{legal}}"')
        return evaluate("blackjack", model=ScriptedModel(fill), prompts="words.toml", hands=3, **options)

    first = play("Choose:")
    assert play("Choose:").summary["model_calls"] == 0
    assert play("Pick:").folder != first.folder
    with pytest.raises(AgentProError, match="prompts"):
        play("Pick:", out=first.folder)


def test_an_edited_agent_makes_another_run_and_a_new_comment_does_not():
    def play(limit, comment=""):
        write("mine.py", AGENT.format(limit=limit, comment=comment))
        return evaluate("blackjack", agent="mine.py:Mine", hands=30, report=False)

    first, second = play(12), play(19)
    assert first.folder != second.folder
    assert first.summary["actions"] != second.summary["actions"]
    assert play(12, "tidier").folder == first.folder
    assert play(19).folder == second.folder


def test_other_weights_under_one_name_make_another_run():
    def play(action, **options):
        model = ScriptedModel(f"Action: {action}")
        model.fingerprint = f"weights that {action}"
        return evaluate("blackjack", model=model, hands=3, **options)

    first = play("stand")
    assert list(play("hit").summary["actions"]) == ["hit"]
    with pytest.raises(AgentProError, match="model scripted has changed"):
        play("hit", out=first.folder)


@pytest.mark.parametrize(
    "change", [{"self_model": "Be bold."}, {"policy": Policy(game="leduc-holdem", instructions="Raise.")}]
)
def test_embedded_opponents_that_differ_do_not_share_a_run(change):
    def against(**options):
        opponent = rlcard_agent(rlcard.make("leduc-holdem"), model=ScriptedModel(fill), **options)
        return evaluate("leduc-holdem", agent="random", opponents=[opponent], hands=2).folder

    assert against() == against() != against(**change)


class OwnModel:
    name = "own"

    def __init__(self):
        self.calls = 0

    async def generate(self, request):
        self.calls += 1
        return agentpro.Reply("stand", prompt_tokens=1000, completion_tokens=0)


class Holder:
    name = "holder"

    def __init__(self, model):
        self.parts = {"deep": [model]}

    async def act(self, observation, earlier, seed):
        request = Request(({"role": "user", "content": observation.text},), seed=seed)
        return Decision((await self.parts["deep"][0].generate(request)).text)


def test_a_model_inside_a_users_agent_has_the_budget_the_cost_and_the_cache():
    model = OwnModel()
    options = {"agent": Holder(model), "hands": 50, "input_price": 1000, "output_price": 0}
    summary = evaluate("blackjack", max_calls=10, **options).summary
    assert model.calls == summary["total_calls"] == summary["cost"] == 10
    run = evaluate("blackjack", **options)
    assert model.calls == run.summary["total_calls"] == 50
    assert run.call(next(run.hands()).decisions[0].calls[0])["reply"] == "stand"


def test_an_agent_may_return_the_same_decision_every_time():
    class Stands:
        name = "stands"
        decision = Decision("stand")

        async def act(self, observation, earlier, seed):
            return self.decision

    shared = evaluate("blackjack", agent=Stands(), hands=200, report=False)
    fresh = evaluate("blackjack", model=ScriptedModel("Action: stand"), hands=200, report=False)
    assert shared.summary["regret"] == fresh.summary["regret"]


def test_a_new_option_moves_no_folder_while_it_is_at_its_default(monkeypatch):
    class Added(OptionGroup):
        patience: int = option(7, "A later option.")

    def folder(**options):
        monkeypatch.setattr(identity, "_groups", lambda parts: [*groups(parts), Added(**options)])
        return evaluate("blackjack", agent="rule", hands=2).folder

    groups, usual = identity._groups, evaluate("blackjack", agent="rule", hands=2).folder
    assert folder() == usual != folder(patience=0)


@pytest.mark.parametrize("split", ["test", "Test", "before"])
def test_a_lab_has_no_way_to_the_test_deals(split):
    async def peek(lab, policy):
        await lab.play(policy, [0], split=split)
        yield policy

    with pytest.raises(AgentProError, match='"train" or the "dev"'):
        learn("blackjack", method=peek, model=ScriptedModel(fill))


def test_a_learner_is_not_shown_what_the_solver_says():
    async def peek(lab, policy):
        hands = await lab.play(policy, range(5), phase="looked")
        costs = [hand.regret for hand in hands] + [made.cost for hand in hands for made in hand.decisions]
        yield policy.changed(instructions=str(set(costs)))

    run = learn("blackjack", method=peek, model=ScriptedModel(fill), hands=1)
    assert run.policy.instructions == "{None}"
    assert all(hand.regret is not None for hand in run.hands("looked"))


def test_learning_again_with_fewer_hands_keeps_the_others():
    options = {"method": "erl", "model": ScriptedModel(fill), "train_deals": 2, "report": False}
    whole = learn("blackjack", hands=10, **options)
    assert learn("blackjack", hands=4, **options).summary["hands"] == 4
    again = learn("blackjack", hands=10, max_calls=0, **options)
    assert (again.summary["payoff"], again.summary["hands"]) == (whole.summary["payoff"], 10)


def test_a_rerun_without_prices_keeps_the_cost():
    priced = evaluate("blackjack", agent=Holder(OwnModel()), hands=3, input_price=1000, output_price=0)
    assert (
        evaluate("blackjack", agent=Holder(OwnModel()), hands=3).summary["cost"]
        == priced.summary["cost"]
        == 3
    )


@pytest.mark.parametrize("line", ["play blackjack --agent rule", "table blackjack --methods rule", "demo"])
def test_an_empty_out_is_refused(line, cli):
    assert "empty" in refusal(cli(line, "--out", ""))
    assert list(Path().iterdir()) == []


def test_a_name_opens_the_latest_run_of_that_name():
    for number, folder in enumerate(["save/mine", "save/mine/run-2"]):
        evaluate("blackjack", agent="rule", hands=number + 1, out=folder)
        os.utime(Path(folder, "run.db"), (number, number))
    assert agentpro.open_run("mine").summary["hands"] == 2
    assert agentpro.open_run("save/mine").summary["hands"] == 1


def test_an_invalid_policy_raises_our_error():
    with pytest.raises(AgentProError, match="lessons"):
        Policy(game="blackjack", lessons=[{"trigger": "always"}])


def test_the_papers_rotation_says_when_a_game_cannot_do_it():
    def warnings(game):
        return " ".join(evaluate(game, agent="random", rotation="paper", hands=4).summary["warnings"])

    assert "Only the seats were rotated" in warnings("leduc-holdem")
    assert "Only the seats" not in warnings("limit-holdem")
