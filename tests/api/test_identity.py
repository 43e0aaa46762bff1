"""A changed part is never answered with an old result, and an unchanged one is never paid for again."""

import os
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import rlcard
from helpers import fill, records

import agentpro
from agentpro import (
    AgentProError,
    Decision,
    Policy,
    Request,
    ScriptedModel,
    evaluate,
    learn,
    rlcard_agent,
)
from agentpro.api.experiment import Experiment
from agentpro.api.grid import make_cells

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
        self.parts = {"deep": [agentpro.load_model(model)]}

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


def test_a_model_that_would_escape_the_budget_is_refused():
    agent, model = Holder(OwnModel()), OwnModel()
    agent.parts = {"deep": [model]}
    with pytest.raises(AgentProError, match="load_model"):
        evaluate("blackjack", agent=agent)
    assert model.calls == 0


def test_a_users_model_is_metered_without_being_changed():
    model = OwnModel()

    def make(model):
        return Holder(model)

    inside = agentpro.LLMAgent(agentpro.load_game("blackjack"), model)
    for options in {"model": model}, {"agent": make, "model": model}, {"agent": inside}:
        before = model.calls
        assert evaluate("blackjack", max_calls=3, report=False, **options).summary["total_calls"] == 3
        assert model.calls - before == 3
        assert list(vars(model)) == ["calls"]
        shutil.rmtree("save")


def below(limit, observation):
    return observation.features["total"] < limit


class Threshold:
    name = "threshold"

    def __init__(self, hits):
        self.hits = hits

    async def act(self, observation, earlier, seed):
        return Decision("hit" if self.hits(observation) else "stand")


class InAKey:
    def __init__(self, limit):
        self.key = limit

    def __call__(self, observation):
        return below(self.key, observation)


class Reassigned(InAKey):
    def __call__(self, observation):
        self.key = min(self.key, 21)
        return below(self.key, observation)


SETTINGS = {}


def in_a_global_dict(limit):
    SETTINGS["limit"] = limit
    return lambda observation: below(SETTINGS["limit"], observation)


def in_a_file(limit):
    write("limit.txt", str(limit))
    return lambda observation: below(int(Path("limit.txt").read_text(encoding="utf-8")), observation)


def in_the_environment(limit):
    os.environ["HIT_BELOW"] = str(limit)
    return lambda observation: below(int(os.environ["HIT_BELOW"]), observation)


def in_a_librarys_object(limit):
    holder = SimpleNamespace(limit=limit)
    return lambda observation: below(holder.limit, observation)


def in_code_without_source(limit):
    return eval(f"lambda observation: observation.features['total'] < {limit}")


@pytest.mark.parametrize(
    "hide",
    [
        *(lambda limit: partial(below, limit), InAKey, Reassigned, in_a_global_dict),
        *(in_a_file, in_the_environment, in_a_librarys_object, in_code_without_source),
    ],
)
@pytest.mark.parametrize("out", [None, "run"])
def test_a_changed_agent_never_gets_the_old_result(hide, out, monkeypatch):
    monkeypatch.setenv("HIT_BELOW", "")
    careful, reckless = (
        evaluate("blackjack", agent=Threshold(hide(limit)), hands=40, out=out, report=False)
        for limit in (12, 21)
    )
    assert [round(run.summary["regret"]["mean"], 3) for run in (careful, reckless)] == [0.062, 0.610]
    assert agentpro.compare(careful, reckless)[0]["verdict"] == "better"
    assert agentpro.open_run(careful.folder).summary == careful.summary


def test_an_unchanged_agent_is_played_again_for_nothing_and_a_declared_one_is_not():
    turns, model = [], ScriptedModel(fill)

    class Counted(agentpro.LLMAgent):
        async def act(self, observation, earlier, seed):
            turns.append(seed)
            return await super().act(observation, earlier, seed)

    class Declared(Threshold):
        fingerprint = "stands"

    def turns_in_a_rerun(agent):
        first = evaluate("blackjack", agent=agent, hands=5, report=False)
        turns.clear()
        again = evaluate("blackjack", agent=agent, hands=5, report=False)
        assert (again.folder, again.summary) == (first.folder, first.summary | {"model_calls": 0})
        return len(turns)

    assert turns_in_a_rerun(Counted(agentpro.load_game("blackjack"), model)) >= 5
    assert turns_in_a_rerun(Declared(lambda observation: turns.append(observation))) == 0
    assert not list(Path("save").glob("*/*earlier*"))


def test_a_changed_scorer_learner_or_game_never_gets_the_old_result():
    def scorer(hand):
        return {"setting": SETTINGS["value"]}

    async def learner(lab, policy):
        yield policy.changed(instructions=f"Always {['hit', 'stand'][SETTINGS['value']]}.")

    class Rigged(agentpro.Blackjack):
        def deal(self, seed):
            return super().deal(seed + SETTINGS["value"])

    model = ScriptedModel(
        lambda request: "Action: stand" if "Always stand" in request.prompt else "Action: hit"
    )
    options, cards = {"hands": 5, "report": False}, []
    for SETTINGS["value"], action in enumerate(["hit", "stand"]):
        scored = evaluate("blackjack", agent="rule", scorer=scorer, **options)
        assert scored.summary["scores"]["setting"]["mean"] == SETTINGS["value"]
        assert list(learn("blackjack", method=learner, model=model, **options).summary["actions"]) == [action]
        cards.append([hand.cards for hand in evaluate(Rigged(), agent="rule", **options).hands()])
    assert cards[0] != cards[1]


def test_a_changed_object_of_one_of_our_games_never_gets_the_old_result():
    game, options = agentpro.Blackjack(), {"agent": "rule", "hands": 5, "report": False}
    usual = [hand.cards for hand in evaluate(game, **options).hands()]
    game.deal = lambda seed: agentpro.Blackjack().deal(seed + 1)
    assert [hand.cards for hand in evaluate(game, **options).hands()] != usual


def test_an_rlcard_agents_draws_repeat_and_leave_the_global_generator_alone():
    class Drawing:
        name, use_raw = "drawing", False

        def eval_step(self, state):
            return np.random.choice(list(state["legal_actions"])), {}

    np.random.seed(0)
    first, second = (evaluate("blackjack", agent=Drawing(), hands=30, out=out, report=False) for out in "ab")
    assert records(first) == records(second)
    assert np.random.random() == np.random.RandomState(0).random()


def test_hands_that_a_spent_budget_cannot_play_again_are_kept():
    def play(wording, **options):
        SETTINGS["wording"] = wording
        return evaluate(
            "blackjack", agent=Worded, model=ScriptedModel("stand"), hands=5, report=False, **options
        )

    class Worded:
        name = "worded"

        def __init__(self, model):
            self.model = model

        async def act(self, observation, earlier, seed):
            request = Request(({"role": "user", "content": SETTINGS["wording"]},), seed=seed)
            return Decision((await self.model.generate(request)).text)

    first, second = play("one"), play("other", max_calls=0)
    assert (second.summary["hands"], len(records(first))) == (0, 5)
    assert first.folder == second.folder / "earlier-1"
    assert play("one", max_calls=0).summary == first.summary | {"model_calls": 0}


def test_a_row_is_not_paid_for_again_when_another_rows_option_changes():
    def erls_settings(trials):
        options = {"hands": 2, "train_deals": 2, "report": False, "trials": trials}
        [erl, reflexion] = make_cells(
            Experiment("x", "blackjack", options | {"model": ScriptedModel(fill)}, rows), Path("x"), print
        )
        assert reflexion.job.settings["trials"] == trials
        return erl.job.settings

    rows = [{"method": "erl"}, {"method": "reflexion"}]
    assert erls_settings(1) == erls_settings(2)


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
