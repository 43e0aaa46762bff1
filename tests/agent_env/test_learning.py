"""An AgentEnv runs any learner at its own table, and its agents play by what they learned."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import rlcard
from guests import Guest, play_hands
from helpers import ROOT, prompts, stay_in

from agentpro import (
    ERL,
    AgentEnv,
    AgentProError,
    LimitTexasHoldemAgent,
    Policy,
    Reflexion,
    ScriptedModel,
    open_run,
)
from agentpro.learners import METHODS

QUICK = {"hands": 2, "train_deals": 6, "before": False, "report": False}
OPTIONS = {
    "agent-pro": {"without": "verification,gate", "depth": 1, "candidates": 1},
    "reflexion": {"keep": "latest", "trials": 1},
    "grounded": {"reflect_on": "tally", "rounds": 1, "train_deals": 200},
    "tally": {"train_deals": 60},
}

RESTART = """
import json, sys, rlcard
from guests import play_hands
from helpers import prompts, stay_in
from agentpro import LimitTexasHoldemAgent, ScriptedModel

shown = {}
for version in sys.argv[1:]:
    model = ScriptedModel(stay_in)
    env = rlcard.make("blackjack", {"seed": 0})
    play_hands([LimitTexasHoldemAgent(0, model)], hands=4, env=env, version=version)
    shown[version] = "".join(prompts(model))
print(json.dumps(shown))
"""


def pupil(request):
    """It hits until it busts, unless it has been told anything, and then it stands."""
    if request.purpose != "act":
        return stay_in(request)
    return "Action: stand" if "note " in request.prompt else "Action: hit"


def blackjack():
    return rlcard.make("blackjack", {"seed": 0})


def table(version, *agents):
    game = AgentEnv(version)
    game.init(agents)
    return game


def texts(policy):
    """A piece of each thing that the policy tells its player."""
    return [
        *([policy.guideline.strategy] if policy.guideline else []),
        *(entry.text for entry in (*policy.memory, *policy.summaries, *policy.points)),
        *(heuristic.action for heuristic in policy.heuristics),
        *(lesson.reason or lesson.trigger for lesson in policy.lessons),
        *filter(None, [policy.instructions]),
    ]


@pytest.mark.parametrize("methods", [["erl", "tally"], pytest.param(METHODS, marks=pytest.mark.slow)])
def test_a_method_leaves_a_policy_that_another_process_plays_by(methods):
    learned = {}
    for method in methods:
        agent = LimitTexasHoldemAgent(0, ScriptedModel(pupil))
        run = table(method, agent).learn(blackjack(), method, **QUICK | OPTIONS.get(method, {}))
        assert run.summary["hands"] == 2
        assert agent.policy == run.policy == Policy.load(f"save/{method}/policy-0.json")
        learned[method] = agent.policy
    for method in "reflexion", "erl", "ace":
        agent = LimitTexasHoldemAgent(0, ScriptedModel(pupil), method=method)
        play_hands([agent], env=blackjack(), version=f"online-{method}")
        learned[f"online-{method}"] = agent.policy

    paths = os.pathsep.join([str(ROOT), str(ROOT / "tests")])
    restarted = subprocess.run(
        [sys.executable, "-c", RESTART, *learned],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        check=True,
    )
    shown = json.loads(restarted.stdout)
    unseen = [
        name for name, policy in learned.items() if not any(text in shown[name] for text in texts(policy))
    ]
    assert unseen == []


def test_it_learns_in_its_own_seat_against_the_very_opponents():
    class Counted(Guest):
        asked = 0

        def eval_step(self, state):
            Counted.asked += 1
            return super().eval_step(state)

    rivals_model, advice = (
        ScriptedModel(stay_in, name="rival"),
        Policy(game="limit-holdem", instructions="Be sly."),
    )
    student = LimitTexasHoldemAgent(1, ScriptedModel(stay_in), config={"is_summarize": True})
    game = table("v", Counted(), student, LimitTexasHoldemAgent(2, rivals_model, policy=advice))
    run = game.learn(
        rlcard.make("limit-holdem", {"game_num_players": 3}), "erl", seat=1, adjust=False, **QUICK
    )
    assert {hand.seat for hand in run.hands()} == {1}
    assert [name.partition("@")[0] for name in run.summary["opponents"]] == ["vanilla", "Counted"]
    assert Counted.asked
    assert all("Be sly." in prompt for prompt in prompts(rivals_model))
    assert [file.name for file in Path("save/v").glob("policy*")] == ["policy-1.json"]


def test_an_untested_policy_is_not_kept_and_a_rerun_resumes():
    agent = LimitTexasHoldemAgent(0, model := ScriptedModel(pupil))
    game = table("v", agent)
    assert game.learn(blackjack(), "placebo", max_calls=2, **QUICK).summary["stopped"]
    assert agent.policy is None
    run = game.learn(blackjack(), "placebo", **QUICK)
    assert agent.policy.guideline
    assert len(model.requests) == run.summary["total_calls"]


def test_what_was_learned_stays_with_the_agent_and_its_test_is_a_run_of_its_own():
    agent = LimitTexasHoldemAgent(0, model := ScriptedModel(pupil))
    play_hands([agent], env=(env := blackjack()))
    table("v", agent).learn(env, "placebo", **QUICK)
    play_hands([agent], hands=3, env=env)
    assert [open_run(name).summary["hands"] for name in ("save/v", "save/v/run-2")] == [2, 3]
    model.requests.clear()
    env.set_agents([agent])
    env.run()
    assert agent.policy.guideline.strategy in prompts(model)[0]


def test_a_method_keeps_its_options_one_game_at_a_time():
    forgetful = LimitTexasHoldemAgent(
        0, ScriptedModel(lambda request: stay_in(request).replace("stand", "hit")), method=Reflexion(window=1)
    )
    picky = LimitTexasHoldemAgent(0, ScriptedModel(pupil), method=ERL(k=5))
    for version, agent in ("a", forgetful), ("b", picky):
        play_hands([agent], hands=3, env=blackjack(), version=version)
    assert [memory.sources for memory in forgetful.policy.memory] == [("play/2",)]
    assert (picky.policy.retrieval.k, len(picky.policy.heuristics)) == (5, 3)


def test_a_given_policy_may_be_edited_between_processes():
    def seated(advice, **learning):
        given = Policy(game="blackjack", instructions=advice)
        agent = LimitTexasHoldemAgent(0, ScriptedModel(pupil), policy=given, **learning)
        play_hands([agent], hands=1, env=blackjack())
        return agent.policy

    learned = seated("Be calm.", method="erl")
    assert learned.heuristics
    assert seated("Be bold.") == learned.changed(instructions="Be bold.")


def test_mistakes_in_learning_are_named():
    agent = LimitTexasHoldemAgent(0, ScriptedModel(pupil))
    game = table("v", agent)
    Policy(game="uno", instructions="Shout.").save("save/uno/policy-0.json")
    for says, call in {
        "pass it to AgentEnv.learn": lambda: LimitTexasHoldemAgent(0, method="gepa"),
        "Call init": lambda: AgentEnv("v").learn(blackjack()),
        "give `seat` only": lambda: game.learn(blackjack(), seat=3),
        "takes no opponents": lambda: game.learn(blackjack(), opponents="random"),
        "needs an RLCard env": lambda: game.learn("reflexion"),
        "has 2 seats": lambda: game.learn(rlcard.make("leduc-holdem")),
        "Unknown method": lambda: game.learn(blackjack(), "reflection"),
        "learned at uno": lambda: table("uno", agent).learn(blackjack()),
    }.items():
        with pytest.raises(AgentProError, match=says):
            call()
