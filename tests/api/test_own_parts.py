"""A user's own agent, prompts, learner, scorer and game, from files and as objects."""

import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, fill, prompts, refusal, total

import agentpro
from agentpro import (
    AgentProError,
    Policy,
    Prompts,
    ScriptedModel,
    evaluate,
    learn,
)
from agentpro.storage.store import reading

VOTER = "self_consistency.py:SelfConsistency"
LEARNER = "rules_from_tally.py:RulesFromTally"
SCORER = """
class Hits:
    lower_is_better = ["hits"]

    def score(self, hand):
        return {"hits": sum(decision.action == "hit" for decision in hand.own_decisions)}
"""


@pytest.fixture
def examples():
    for spec in VOTER, LEARNER:
        shutil.copy(ROOT / "train_examples" / spec.partition(":")[0], ".")


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def test_the_examples_use_only_the_public_api(examples):
    for file in Path().glob("*.py"):
        assert not re.search(r"(from|import) agentpro\.", file.read_text(encoding="utf-8"))


def test_the_voter_plays_the_commonest_readable_answer(examples):
    replies = ["Action: hit", "Action: stand", "Action: hit", "Action: stand", "Action: stand"]
    run = evaluate("blackjack", agent=VOTER, model=ScriptedModel(replies), hands=1)
    [decision] = next(run.hands()).decisions
    assert (decision.action, decision.notes["Votes"]) == ("stand", "stand 3, hit 2")
    assert len(decision.calls) == run.summary["total_calls"] == 5


def test_the_example_learner_writes_instructions_from_its_tally(examples):
    def script(request):
        if request.purpose == "reflect":
            return "Instructions: Stand from 16." if re.search(r">= \d+: stand", request.prompt) else ""
        obeys = "Stand from 16." in request.prompt and total(request) >= 16
        return "Action: stand" if obeys else "Action: hit"

    run = learn("blackjack", method=LEARNER, model=ScriptedModel(script), hands=60, train_deals=200)
    assert Policy.load(run.folder).instructions == "Stand from 16."
    assert run.summary["learning"]["comparison"]["verdict"] == "better"


def test_own_parts_are_rows_of_a_table_with_one_budget(examples, server, cli):
    write("scores.py", SCORER)
    write("words.toml", '[play]\nlegal = "Pick from {legal}."')
    line = f"table blackjack --models openai:a --base-url {server.url} --hands 6 --train-deals 4 --out t"
    line += f" --methods agent-pro --agent {VOTER} --method {LEARNER} --depth 1 --dev-deals 30"
    line += " --scorer scores.py:Hits --prompts words.toml --candidates 1 --json"
    cli(f"{line} --max-calls 25")
    assert len(server.bodies) == 25

    rows = json.loads(cli(line).out)["rows"]
    names = [Path(row["run"]).name.removesuffix("-openai-a") for row in rows]
    assert names == ["agent-pro", "self-consistency", "rules-from-tally"]
    assert [(row["hands"], list(row["scores"])) for row in rows] == [(6, ["hits"])] * 3
    stored = set()
    for row in rows:  # Rows that make the same call pay for it once.
        with reading(Path(row["run"])) as store:
            stored |= store.calls.keys()
    assert len(server.bodies) == len(stored)
    assert not any("Legal actions:" in str(body) for body in server.bodies)
    assert [row["model_calls"] for row in json.loads(cli(line).out)["rows"]] == [0, 0, 0]


def test_parts_work_as_objects_in_a_table():
    async def remember(lab, policy):
        [hand] = await lab.play(policy, [0])
        yield policy.changed(instructions=f"Last time you got {hand.payoff}.")

    model = ScriptedModel(fill)
    wording = Prompts.load().changed({"policy.instructions": "Mind this: {text}"})
    made = agentpro.table(
        "leduc-holdem",
        models=[model],
        methods=["vanilla", remember],
        prompts=wording,
        scorer=lambda hand: {"turns": len(hand.decisions)},
        hands=4,
    )
    assert all("turns" in row.summary["scores"] for row in made)
    assert "| remember |" in str(made)
    assert "Mind this: Last time you got" in prompts(model)[-1]


def test_a_new_scorer_scores_stored_hands_with_no_call(cli):
    model = ScriptedModel(fill)
    evaluate("blackjack", model=model, hands=40, out="model")
    write("scores.py", SCORER)
    summary = evaluate("blackjack", model=model, hands=40, out="model", scorer="scores.py:Hits").summary
    assert summary["model_calls"] == 0
    assert summary["scores"]["hits"]["mean"] == summary["actions"]["hit"] / 40

    never = ScriptedModel("Action: stand", name="never")
    evaluate("blackjack", model=never, hands=40, out="never", scorer="scores.py:Hits")
    [found] = json.loads(cli("compare never model --score HITS --json").out)["comparisons"]
    assert (found["metric"], found["verdict"]) == ("hits", "better")


@pytest.mark.parametrize("wording", ["full", "brief"])
def test_the_printed_prompts_are_a_prompts_file(wording, cli):
    write("all.toml", cli(f"prompts --prompts {wording}").out.replace("\n", "\r\n"))
    assert Prompts.load("all.toml") == Prompts.load(wording)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[play]\nlegl = "x"', "play.legal"),
        ('[play]\nlegal = "{cards}"', "no placeholder {cards}"),
        ("[play]\nlegal = 3", "text in quotes"),
        ("[play", "not valid TOML"),
        ('base = "long"', "full, brief"),
    ],
)
def test_a_bad_prompts_file_is_refused_before_any_work(text, cause, cli):
    write("words.toml", text)
    assert cause in refusal(cli("play blackjack --prompts words.toml"))
    assert not Path("save").exists()


def test_a_prompt_is_never_evaluated():
    wording = Prompts.load().changed({"play.legal": "{legal.__class__} {0} {legal}"})
    assert wording.text("play.legal", legal="{legal}") == "{legal.__class__} {0} {legal}"


@pytest.mark.parametrize(
    ("flag", "code", "cause"),
    [
        ("--agent", "class X:\n    name = 'x'\n    async def act(self, *_):\n        1 / 0", "line 4"),
        (
            "--agent",
            "class X:\n    name = 'x'\n    async def act(self, *_):\n        return 'hit'",
            "Decision",
        ),
        ("--agent", "X = 3", "not an agent"),
        ("--scorer", "def X(hand):\n    return {'luck': float('nan')}", "finite"),
        ("--method", "async def X(lab, policy):\n    yield 'a policy'", "Policy"),
        ("--method", "async def X(lab, policy):\n    return policy", "not a learner"),
    ],
)
def test_a_broken_part_is_named_with_no_traceback(flag, code, cause, cli, server):
    write("part.py", code)
    command = "learn" if flag == "--method" else "play"
    line = f"{command} blackjack --model openai:a --base-url {server.url} --hands 1 {flag} part.py:X"
    assert cause in refusal(cli(line))


def test_a_bot_cannot_be_taught():
    with pytest.raises(AgentProError, match="cannot learn in words"):
        learn("blackjack", agent="rule", method="erl")


def test_a_game_with_its_own_bot_and_scorer_needs_only_its_own_file(cli):
    shutil.copy(ROOT / "games" / "high_card.py", ".")
    for agent in "random", "cautious":
        cli(f"play high_card.py:HighCard --agent {agent} --opponents cautious --hands 200 --out {agent}")
    assert agentpro.open_run("cautious").summary["scores"]["bluffs"]["mean"] == 0
    assert agentpro.open_run("random").summary["scores"]["bluffs"]["mean"] > 0.1
    assert agentpro.compare("cautious", "random")[0]["verdict"] == "better"
    assert cli("report cautious random").status == 0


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
