"""What a release promises: its stored files keep opening.

Add to tests/released/ with each release. Never edit or regenerate what is there.
"""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, fill

import agentpro

RELEASED = ROOT / "tests" / "released"


def test_every_public_name_is_documented():
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    manual += (ROOT / "docs" / "agent-pro-api.md").read_text(encoding="utf-8")
    assert [name for name in agentpro.__all__ if f"`{name}" not in manual] == []


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in RELEASED.glob("*/run.db")), ids=lambda path: path.name
)
def test_a_released_run_opens_whole(folder, cli):
    shutil.copytree(folder, "run")
    run = agentpro.open_run("run")
    assert run.summary.items() >= json.loads(Path("run/summary.json").read_text(encoding="utf-8")).items()
    assert run.policy == agentpro.Policy.load("run/policy.json")
    assert run.events

    stored = [json.loads(line) for line in Path("run/hands.jsonl").read_text(encoding="utf-8").splitlines()]
    cli("export run --out now.jsonl")
    for line, hand in zip(Path("now.jsonl").read_text(encoding="utf-8").splitlines(), stored, strict=True):
        now = json.loads(line)
        for decision, as_stored in zip(now.pop("decisions"), hand.pop("decisions"), strict=True):
            assert decision.items() >= as_stored.items()
        assert now.items() >= hand.items()
    assert all(
        run.call(key)["reply"] for hand in run.hands() for made in hand.decisions for key in made.calls
    )
    assert cli("report run").status == cli("compare run run").status == 0


def test_a_released_policy_with_every_part_still_plays():
    file = RELEASED / "policy-format-1.json"
    assert json.loads(agentpro.Policy.load(file).model_dump_json()) == json.loads(
        file.read_text(encoding="utf-8")
    )
    model = agentpro.ScriptedModel(fill)
    agentpro.evaluate("blackjack", model=model, policy=file, hands=1)
    for part in "a goal", "a memory", "a summary", "a heuristic", "a reason":
        assert part in model.requests[-1].prompt
