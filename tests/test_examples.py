"""The Python examples in the docs, and the example scripts and data."""

import re
import runpy
import shutil
import sys

import pytest
from helpers import ROOT, fill
from references import commands
from typer.main import get_command

from agentpro import Policy, ScriptedModel, evaluate, open_run
from agentpro.api import models
from agentpro.cli.commands import app
from agentpro.learners import Grounded

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "data_examples/README.md"]
EXAMPLES = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    for page in PAGES[:-1]
}


@pytest.fixture
def scripted(monkeypatch):
    """Every model that is named becomes a scripted one, and simulations are short."""
    monkeypatch.setattr(models, "shared_model", lambda *_: ScriptedModel(fill))
    plain = Grounded.pick.__func__
    brief = {"rounds": 1, "decisions": 400, "redeals": 4}
    monkeypatch.setattr(Grounded, "pick", classmethod(lambda cls, given: plain(cls, brief | given)))


@pytest.mark.parametrize("page", [page for page, blocks in EXAMPLES.items() if blocks])
def test_a_pages_examples_run(page, scripted, capsys):
    names = {}
    for block in EXAMPLES[page]:
        exec(block, names)
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_and_flags_exist(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for words, command in commands(get_command(app)):
        known = {
            "--help",
            *(flag for option in command.params for flag in option.opts + option.secondary_opts),
        }
        for line in re.findall(rf"{words} [^\n`]*", text.replace("\\\n", "")):
            assert set(re.findall(r" (--[a-z-]+)", line)) <= known, line


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_a_pages_commands_run_and_give_a_verdict(page, cli, server, monkeypatch):
    """A mock stands in for every model, and the runs are cut short."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    load_model = models.shared_model
    monkeypatch.setattr(models, "shared_model", lambda _, *settings: load_model("openai:NAME", *settings))
    for folder in "train_examples", "games":
        shutil.copytree(ROOT / folder, folder)
    lines = re.findall(r"(?m)^agentpro ([^#\n]*)", (ROOT / page).read_text(encoding="utf-8"))
    shorter = ["--hands", 30]
    results = {line: cli(line, *shorter * line.startswith(("play", "learn", "run"))) for line in lines}
    assert {line: result.err for line, result in results.items() if result.status} == {}
    printed = "".join(result.out for result in results.values())
    assert re.search("After learning, on 30 unseen hands: |Learning changed nothing", printed)


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ("games/play_blackjack.py", "Regret"),
        ("games/play_holdem.py", "Payoff"),
        ("train_examples/learn_policy.py", "Verdict: better"),
    ],
)
def test_a_script_runs(script, says, scripted, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(str(ROOT / script), run_name="__main__")
    assert says in capsys.readouterr().out


def test_the_demo_tells_its_story(scripted, cli):
    shown = cli("demo").out
    places = [
        shown.index(part) for part in ("is live", "only the rules", "Regret", "against dqn", "agentpro learn")
    ]
    assert places == sorted(places)
    assert open_run("demo/house-rules").summary["hands"] == 40


def test_the_example_data_opens():
    policies, runs = (
        list(ROOT.glob("data_examples/**/*policy*.json")),
        list(ROOT.glob("data_examples/*/run.db")),
    )
    assert policies
    assert runs
    for file in policies:
        assert (
            evaluate(Policy.load(file).game, model=ScriptedModel(fill), policy=file, hands=1).summary["hands"]
            == 1
        )
    for run in map(open_run, runs):
        assert len(list(run.hands())) == run.summary["hands"]
