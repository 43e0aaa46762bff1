"""Programs written from the Agent-Pro README."""

import asyncio
import itertools
import runpy
from pathlib import Path

import pytest
import rlcard
from guests import SIGNS, Guest, play_hands, speaker
from helpers import ROOT, fill, prompts, stay_in

from AgentPro import AgentEnv, LimitTexasHoldemAgent, reproduce
from agentpro import AgentProError, Policy, Prompts, ScriptedModel, compare, evaluate, open_run
from agentpro.agent_env import paper
from agentpro.games.cards import FROM_CODE, WORDS
from play_blackjack_game import play


def signs(prompt):
    return {flag for flag, sign in SIGNS.items() if sign in prompt}


@pytest.mark.parametrize(
    ("style", "sign"),
    [
        ("vanilla", ""),
        ("RADICAL", Prompts.load().text("play.radical")),
        ("ReAct", "Thought"),
        ("Reflexion", "Look for a mistake"),
        ("Agent-Pro", "World-belief"),
    ],
)
def test_play_in_each_style(style, sign):
    play(3, model := ScriptedModel(fill), style, "my run")
    assert sign in prompts(model)[-1]
    assert open_run("save/my run").summary["hands"] == 3


def test_play_reflects_stores_and_reuses_a_policy():
    first = play(6, ScriptedModel(fill), "AgentPro", "name", reflect=True)
    assert Policy.load("save/name") == first.policy
    for style, used in ("AgentPro", True), ("Vanilla", False):
        play(2, model := ScriptedModel(fill), style, "name")
        assert (first.policy.guideline.strategy in prompts(model)[0]) == used
    assert open_run("save/name").summary == first.summary


@pytest.mark.parametrize(
    ("mode", "flags"),
    [
        (0, []),
        (1, ["is_believe"]),
        (2, ["is_analogy"]),
        (3, ["is_self_model"]),
        (4, ["is_believe", "is_summarize"]),
    ],
)
def test_each_mode_changes_the_agent_and_not_its_opponent(mode, flags):
    agent, rival = ScriptedModel(stay_in), ScriptedModel(stay_in, name="rival")
    run = reproduce("I am shy.", mode, "", model=agent, opponent_model=rival, games=2)
    assert signs(prompts(agent)[-1]) == set(flags)
    assert signs("".join(prompts(rival))) == set()
    assert run.summary["opponents"] == ["dqn", "dmc", "vanilla@rival"]


def test_reproduce_keeps_its_summaries_for_the_next_call():
    first = reproduce("", 4, "", model=ScriptedModel(stay_in), games=1, version="v")
    reproduce("", 4, "", model=(model := ScriptedModel(stay_in)), games=1, version="v")
    assert any(first.policy.summaries[0].text in prompt for prompt in prompts(model))
    assert len(Policy.load("save/v").summaries) == 2


def test_hosted_names_go_to_the_endpoint(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-environment")
    for name in "gpt-3.5", "GPT-4", "Llama70b", "Qwen":
        play(1, name, "Vanilla", name)
    assert len({body["model"] for body in server.bodies}) == 4
    assert server.keys == {"Bearer from-the-environment"}
    server.bodies.clear()
    with pytest.raises(AgentProError, match="Name the model"):
        reproduce("", 0, "sk-from-the-argument")
    run = reproduce("", 0, "sk-from-the-argument", model="gpt-4", opponent_model="gpt-3.5")
    assert run.summary["hands"] == 20
    assert {body["model"] for body in server.bodies} == {"gpt-4", "gpt-3.5-turbo"}
    assert "Bearer sk-from-the-argument" in server.keys
    assert not [file for file in Path().rglob("*.*") if file.is_file() and b"sk-from" in file.read_bytes()]


@pytest.mark.parametrize("name", ["gpt-4", "Qwen"])
def test_a_hosted_name_with_nowhere_to_go_shows_the_local_alternative(name):
    for call in lambda: play(1, name, "Vanilla", "x"), lambda: LimitTexasHoldemAgent(0, name):
        with pytest.raises(AgentProError, match=r"OPENAI_BASE_URL.*hf:"):
            call()


def test_with_no_key_reproduce_says_that_it_plays_locally(monkeypatch, capsys):
    monkeypatch.setattr(paper, "DEFAULT_MODEL", model := ScriptedModel(fill))
    reproduce("", 0, "", games=1)
    assert model.requests
    assert "no key and no endpoint" in capsys.readouterr().err


@pytest.mark.parametrize("switches", list(itertools.product([False, True], repeat=4)))
def test_every_combination_of_flags(switches):
    config = dict(zip(SIGNS, switches, strict=True))
    (agent, model), (other, others_model) = speaker(1, **config), speaker(2, "other")
    paid = play_hands([Guest(), agent, other, Guest(use_raw=True)])
    assert signs(prompts(model)[-1]) == {flag for flag in SIGNS if config[flag]}
    assert signs("".join(prompts(others_model))) == set()
    assert [hand.payoffs for hand in open_run("v").hands()] == paid


def test_nothing_leaks_between_seats():
    seated = [speaker(seat, f"model {seat}", is_believe=True, is_summarize=True) for seat in range(2)]
    play_hands([agent for agent, _ in seated], hands=1)
    [hand] = open_run("v").hands()
    for seat, (_, model) in enumerate(seated):
        secrets = [WORDS[FROM_CODE[code]] for code in hand.cards["holes"][1 - seat]]
        notes = [note for made in hand.decisions if made.seat != seat for note in made.notes.values()]
        assert not [secret for secret in secrets + notes if secret in "".join(prompts(model))]
        assert not [note for note in notes if note in prompts(model, "reflect")[0]]

    seated = [speaker(seat, f"model {seat}", is_believe=True, is_summarize=True) for seat in range(2)]
    written = [Policy.load(f"save/v/policy-{seat}.json").summaries[0].text for seat in range(2)]
    play_hands([agent for agent, _ in seated], hands=1)
    shown = [[text in prompts(model)[0] for text in written] for _, model in seated]
    assert shown == [[True, False], [False, True]]
    assert open_run("v").summary["hands"] == 2


def test_agent_env_seats_blackjack_and_keeps_reflecting():
    model = ScriptedModel(lambda request: fill(request, Action="hit"))
    play_hands([LimitTexasHoldemAgent(0, model, reflect=True)], env=rlcard.make("blackjack", {"seed": 0}))
    assert "Play by this guideline" in prompts(model)[-1]
    assert Policy.load("save/v/policy-0.json").guideline.sources == ("play/0", "play/1")
    assert open_run("v").summary["regret"]["mean"] > 0


def test_agent_env_seats_a_custom_env_and_lets_guests_train(cli):
    env = runpy.run_path(str(ROOT / "games/kuhn_poker.py"))["KuhnPoker"](
        {"seed": 0, "allow_step_back": False}
    )
    (agent, model), guest = speaker(0, is_summarize=True), Guest()
    play_hands([agent, guest], env=env, training=True)
    assert "Kuhn poker" in prompts(model)[0]
    assert guest.trained >= 2
    assert cli("report v").status == 0


def test_runs_that_the_users_env_dealt_are_never_paired():
    for version in "a", "b":
        play_hands([Guest(), speaker(1)[0]], version=version)
    with pytest.raises(AgentProError, match="differ in seed"):
        compare("a", "b")


def test_it_all_works_inside_a_running_event_loop():
    async def notebook():
        play_hands([Guest(), speaker(1, is_summarize=True)[0]])
        return play(2, ScriptedModel(fill), "ReAct", "cell"), evaluate("blackjack", agent="rule", hands=2)

    assert [run.summary["hands"] for run in (*asyncio.run(notebook()), open_run("v"))] == [2, 2, 2]


def test_mistakes_in_a_call_are_named():
    with pytest.raises(AgentProError, match="Did you mean 'is_believe'"):
        LimitTexasHoldemAgent(0, config={"is_belief": True})
    with pytest.raises(AgentProError, match="Unknown mode"):
        reproduce("", 5, "")
    with pytest.raises(AgentProError, match="Unknown style"):
        play(1, "gpt-4", "Bold", "x")


@pytest.mark.parametrize(
    "name", ["..", "../out", "a/../../out", "/tmp/out", "C:\\out", "C:out", "..\\out", " ", "a\0"]
)
def test_a_name_cannot_leave_the_save_folder(name):
    model = ScriptedModel(fill)
    for call in (
        AgentEnv,
        lambda name: play(1, model, "Vanilla", name),
        lambda name: reproduce(model=model, version=name),
    ):
        with pytest.raises(AgentProError, match="cannot name a folder"):
            call(name)


def test_another_opponent_starts_another_run():
    for believes in False, True:
        play_hands([speaker(0, is_believe=believes)[0], speaker(1)[0]])
    assert open_run("v").summary["hands"] == open_run("v/run-2").summary["hands"] == 2


def test_a_limit_that_a_plain_env_cannot_keep_is_refused():
    env = rlcard.make("blackjack")
    env.set_agents([LimitTexasHoldemAgent(0, ScriptedModel(fill), max_calls=2)])
    with pytest.raises(AgentProError, match="need a stored run"):
        env.run()


@pytest.mark.parametrize("earlier_calls", [0, 1])
def test_a_stopped_mode_4_resumes(earlier_calls):
    def call(version, model, **limits):
        return reproduce("", 4, "", model=model, games=3, version=version, report=False, **limits)

    for version in ["whole", "parts"] * earlier_calls:
        call(version, ScriptedModel(stay_in))
    whole, model = call("whole", ScriptedModel(stay_in)), ScriptedModel(stay_in)
    assert call("parts", model, max_calls=whole.summary["total_calls"] - 2).summary["stopped"]
    assert call("parts", model).policy == whole.policy == Policy.load("parts")
    assert len(model.requests) == whole.summary["total_calls"]


def test_a_given_policy_is_not_hidden_by_stored_summaries():
    play_hands([Guest(), speaker(1, is_summarize=True)[0]], hands=1)
    policy, model = Policy(game="limit-holdem", memory=[{"text": "Be calm."}]), ScriptedModel(stay_in)
    play_hands([Guest(), LimitTexasHoldemAgent(1, model, config={"is_summarize": True}, policy=policy)])
    assert "Be calm." in prompts(model)[0]
    assert signs(prompts(model)[0]) == {"is_summarize"}


def test_a_reflector_may_have_a_hosted_name(server):
    play(6, "gpt-3.5", "AgentPro", "x", reflect=True, reflector="gpt-4", base_url=server.url)
    assert {body["model"] for body in server.bodies} == {"gpt-4", "gpt-3.5-turbo"}
