"""What a release promises: its stored files keep opening.

Add to tests/released/ with each release. Never edit or regenerate what is there. The archives are from
e195fac (save), 0faa664 (save-with-recipes) and 3caf942 (save-with-forecasts-and-curves).
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from helpers import ROOT, fill

import agentpro

RELEASED = ROOT / "tests" / "released"


def test_every_public_name_is_documented():
    """The reference page is made from these docstrings."""
    assert [name for name in agentpro.__all__ if not getattr(agentpro, name).__doc__] == []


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


def unpacked(archive):
    with tarfile.open(RELEASED / archive) as packed:
        packed.extractall(filter="data")
    return sorted(file.parent for file in Path("save").rglob("run.db"))


@pytest.mark.parametrize("archive", sorted(file.name for file in RELEASED.glob("*.tar.xz")))
def test_every_released_folder_is_read_reported_compared_and_exported(archive, cli):
    folders = unpacked(archive)
    assert len(json.loads(cli("list --json").out)["runs"]) == len(folders)
    for folder in folders:
        run = agentpro.open_run(folder)
        assert run.summary == json.loads((folder / "summary.json").read_text(encoding="utf-8"))
        assert len(list(run.hands())) == run.summary["hands"]
        assert all(run.call(key) for hand in run.hands() for made in hand.decisions for key in made.calls)
        if (folder / "policy.json").exists():
            assert run.policy == agentpro.Policy.load(folder)
        if run.summary["deals"]:
            assert agentpro.compare(run, run)[0]["difference"]["mean"] == 0
            assert cli(f"export {folder} --decisions --format csv").status == 0
    assert cli("report save").status == 0


def test_the_networks_of_a_released_run_are_not_taken_for_others():
    unpacked("save-with-recipes.tar.xz")
    options = {"opponents": "dqn,dmc", "hands": 6, "rotation": "seats", "report": False}
    today = agentpro.evaluate("limit-holdem", agent="rule", **options)
    assert agentpro.compare(today, "strong-networks", score="payoff")[0]["difference"]["mean"] == 0
    with pytest.raises(agentpro.AgentProError, match="dqn-weak"):
        agentpro.compare(today, "weak-networks")


def test_a_run_of_the_first_release_is_not_resumed_with_todays_defaults():
    unpacked("save-with-recipes.tar.xz")
    with pytest.raises(agentpro.AgentProError, match="can be read, but not resumed"):
        agentpro.resume("stopped-play")
