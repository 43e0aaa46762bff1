"""What a release promises: these names and options keep working, and its stored files keep opening.

Add to tests/released/ with each release. Never edit or regenerate what is there.
"""

import inspect
import json
import shutil
from pathlib import Path

import pytest
import typer
from helpers import ROOT, fill

import agentpro
from agentpro.api.options import LEARN_GROUPS, option_names
from agentpro.cli import app
from agentpro.storage.runs import Run

RELEASED = ROOT / "tests" / "released"


def parameters(function):
    return [
        f"{part.kind.name.lower()} {part.name}" + ("" if part.default is part.empty else f"={part.default!r}")
        for part in inspect.signature(function).parameters.values()
    ]


def surface():
    """Each public thing, and the list of its parts in order."""
    found = {}
    for name in agentpro.__all__:
        thing = getattr(agentpro, name)
        if name == "ReflexionStrategy":
            found[name] = [member.name for member in thing]
        else:
            found[name] = [] if name == "AgentProError" else parameters(thing)
    for owner, names in (
        (agentpro.AgentEnv, None),
        (agentpro.LimitTexasHoldemAgent, None),
        (agentpro.Policy, ["load", "save"]),
        (Run, None),
    ):
        for name in names or [name for name in vars(owner) if not name.startswith("_")]:
            member = getattr(owner, name)
            found[f"{owner.__name__}.{name}"] = parameters(member) if callable(member) else []
    found |= {f"option {name}": [] for name in option_names(LEARN_GROUPS)}
    for name, command in typer.main.get_command(app).commands.items():
        found |= {
            f"agentpro {name} {flag}": []
            for part in command.params
            for flag in part.opts + part.secondary_opts
        }
    return found


def test_the_public_surface_only_grows():
    now = surface()
    for name, parts in json.loads((RELEASED / "surface.json").read_text(encoding="utf-8")).items():
        fixed = [part for part in parts if not part.startswith(("var_keyword", "keyword_only"))]
        assert now[name][: len(fixed)] == fixed, name
        assert set(parts) <= set(now[name]), name
        assert all(
            "=" in part or part.startswith("var_") or part.isupper() for part in set(now[name]) - set(parts)
        ), name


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


def test_a_released_command_finds_its_folder_again():
    assert agentpro.evaluate("blackjack", agent="rule", hands=2).folder == Path("save/blackjack-rule-c9c0fe")
