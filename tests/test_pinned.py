"""What the first release said to its models, and where it put its runs. Never regenerate the record.

tests/released/calls.json.gz was written by `record` at that release.
"""

import gzip
import json
import shutil
from functools import cache

import pytest
from helpers import ROOT, STYLES, fill

import agentpro

RELEASED = ROOT / "tests" / "released"
KUHN = f"{RELEASED / 'kuhn_poker.py'}:KuhnPoker"
SEARCH = {"train_deals": 6, "candidates": 3, "depth": 2}
SIMULATION = {"train_deals": 4, "rounds": 2, "decisions": 100, "redeals": 2, "proposals": 2}
FLAGS = {"self_model": "I am shy.", "belief": True, "analogy": True, "hints": True}
CASES = {
    **{f"{style} blackjack": ("blackjack", {"agent": style}) for style in STYLES},
    **{f"{style} holdem": ("limit-holdem", {"agent": style, "opponents": "dqn,vanilla"}) for style in STYLES},
    "flags": ("limit-holdem", FLAGS | {"summarize": True, "rotation": "paper"}),
    "reflect": ("blackjack", {"agent": "belief", "reflect": True, "context_tokens": 2048}),
    "leduc": ("leduc-holdem", {"agent": "react", "analogy": True}),
    "kuhn": (KUHN, {"agent": "cot", "rotation": "seats"}),
    "policy": ("blackjack", {"policy": RELEASED / "policy-format-1.json"}),
    "agent-pro": ("blackjack", SEARCH | {"method": "agent-pro", "dev_deals": 32, "evidence": True}),
    "agent-pro paper": (
        "limit-holdem",
        SEARCH | {"method": "agent-pro", "dev_deals": 2, "accept": "any", "reveal": True},
    ),
    "reflexion": ("blackjack", {"method": "reflexion", "train_deals": 6}),
    "reflexion traces": (
        "leduc-holdem",
        {"method": "reflexion", "train_deals": 4, "strategy": "last-attempt-and-reflexion"},
    ),
    "erl": ("blackjack", {"method": "erl", "train_deals": 6, "k": 2}),
    "erl ablated": ("blackjack", {"method": "erl", "train_deals": 4, "iterative": True, "reward": False}),
    "grounded": ("blackjack", SIMULATION | {"method": "grounded"}),
}


def call_key(request):
    form = [(field.label, field.hint, field.choices, field.max_tokens) for field in request.form]
    return json.dumps([request.messages, form, request.seed, request.purpose, request.varied])


def run_case(name, script, **more):
    game, options = CASES[name]
    job = agentpro.learn if "method" in options else agentpro.evaluate
    return job(game, model=agentpro.ScriptedModel(script), hands=4, report=False, **options, **more)


def as_released(name):
    """The options that name the first release's defaults, where those have changed since."""
    learner = {"gate": "paired", "keep": "latest"} if "method" in CASES[name][1] else {}
    return {"prompts": "brief", **learner}


def result(run):
    # The first release called any idle lesson merged, even where no other lesson covered it.
    events = json.dumps(run.events).replace(
        "retired: it gains no more than noise", "merged: other lessons cover it"
    )
    return {
        "actions": [[made.action for made in hand.decisions] for hand in run.hands()],
        "policy": run.policy and json.loads(run.policy.model_dump_json(exclude_defaults=True)),
        "events": json.loads(events),
    }


def record(name):
    calls = {}

    def script(request):
        garbled = request.seed % 7 == 0  # So that the prompts which ask again are recorded too.
        return calls.setdefault(call_key(request), "Hmm." if garbled else fill(request))

    run = run_case(name, script)
    return {"calls": calls, "folder": run.folder.name, "result": result(run)}


@cache
def recorded():
    return json.loads(gzip.decompress((RELEASED / "calls.json.gz").read_bytes()))


@pytest.fixture
def released_runs(tmp_path):
    """The folders that the recorded cases left under save/."""
    shutil.unpack_archive(RELEASED / "save.tar.xz", tmp_path, filter="data")


@pytest.mark.parametrize("name", CASES)
def test_recorded_calls_replay_and_no_other_prompt_is_sent(name):
    calls = dict(recorded()[name]["calls"])
    run = run_case(name, lambda request: calls.pop(call_key(request)), **as_released(name))
    assert not calls
    assert result(run) == recorded()[name]["result"]


@pytest.mark.parametrize("name", CASES)
def test_a_default_folder_keeps_its_name(name):
    assert run_case(name, fill, max_calls=0).folder.name == recorded()[name]["folder"]


@pytest.mark.usefixtures("released_runs")
@pytest.mark.parametrize("name", CASES)
def test_a_finished_run_of_the_first_release_reruns_with_no_model_call(name):
    run = run_case(name, fill)
    assert (run.folder.name, run.summary["model_calls"]) == (recorded()[name]["folder"], 0)
    assert result(run) == recorded()[name]["result"]
