import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from helpers import command, refusal

from agentpro import ScriptedModel, evaluate
from agentpro.report.terminal import show_run


def test_help_loads_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "agentpro", "--help"]
    result = subprocess.run(line, capture_output=True, encoding="utf-8", check=True)
    loaded = {row.rpartition("|")[2].strip() for row in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "transformers", "openai", "numpy", "rlcard"}


@pytest.mark.parametrize(
    "name", ["demo", "play", "learn", "compare", "table", "chart", "import", "report", "export"]
)
def test_every_command_has_help(name, cli):
    assert f"agentpro {name}" in cli(f"{name} --help").out


@pytest.mark.parametrize(("game", "metric"), [("blackjack", "regret"), ("limit-holdem", "adjusted_payoff")])
def test_json_is_one_object_and_the_same_as_the_summary_file(game, metric):
    summary = json.loads(command(f"play {game} --agent random --hands 40 --out run --json").stdout)
    assert summary == json.loads(Path("run/summary.json").read_text(encoding="utf-8"))
    assert {"hands", "actions", "model_calls", "fallbacks", "tokens"} <= set(summary)
    for name in "payoff", "win_rate", metric:
        assert summary[name]["low"] < summary[name]["mean"] < summary[name]["high"]


def test_names_as_people_type_them_give_the_same_run(cli):
    clean = cli("play limit-holdem --agent rule --opponents dqn,random --rotation seats --hands 3")
    messy = cli(
        "PLAY Limit_Holdem --Hands 3 --agent", " Rule", "--opponents", "DQN, Random,", "--rotation", "SEATS"
    )
    assert messy.out == clean.out
    assert "report.html" in clean.out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("play blakjack", "Did you mean 'blackjack'"),
        ("play blackjack --agent bold", "Use one of: vanilla"),
        ("play blackjack --model gpt-4", "openai:NAME"),
        ("play blackjack --model openai:gpt-4", "OPENAI_API_KEY"),
        ("play blackjack --model hf:./no-such-folder", "Cannot load"),
        ("play blackjack --hands 0", "hands"),
        ("play blackjack --hands many", "--hands"),
        ("play blackjack --temperature nan", "temperature"),
        ("play blackjack --extra-body {", "extra_body"),
        ("play blackjack --max-cost 1", "--input-price"),
        ("play blackjack --agent rule --belief", "language-model"),
        ("play blackjack --policy missing.json", "missing.json"),
        ("play blackjack --policy ~nobody-by-that-name/x", "Cannot read"),
        ("play limit-holdem --agent human --rotation seats", "would remember"),
        ("play limit-holdem --seats 10", "2 to 9"),
        ("play leduc-holdem --seats 3", "seats 2"),
        ("play uno --agent dqn", "No dqn is shipped"),
        ("play missing.py:Game", "Cannot read the game file"),
        ("learn blackjack --method magic", "Unknown method"),
        ("learn blackjack --agent rule", "cannot learn"),
        ("table chess", "Unknown table"),
        ("table blackjack --methods bold", "Unknown method"),
        ("compare nothing here", "not a run"),
        ("play blackjack --agent=", "--agent is empty"),
        ("chart --model openai:m --image chart.txt", ".png"),
        ("dance", "No such command"),
    ],
)
def test_a_mistake_gets_one_line_that_says_what_to_do(line, cause, cli):
    assert cause in refusal(cli(line))


def test_a_models_text_cannot_steer_the_terminal(capsys):
    thought = "\x1b[2J\x1b]0;title\x07 [bold red]loud[/nothing] \x9b31m"
    model = ScriptedModel(f"Thought: {thought}\nAction: stand", name="[/odd]\x1b[5m")
    show_run(evaluate("blackjack", agent="cot", model=model, hands=2, watch=True))
    shown = "".join(capsys.readouterr())
    assert "[bold red]loud[/nothing]" in shown
    assert not set(shown) & {"\x1b", "\x07", "\x9b"}


def test_no_default_encoding_is_assumed(monkeypatch):
    for name, value in {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONIOENCODING": "ascii"}.items():
        monkeypatch.setenv(name, value)
    for line in "play blackjack --agent rule --watch --hands 2 --out 牌", "export 牌 --format csv":
        result = command(line)
        assert result.returncode == 0, result.stderr
        assert not re.search(r"agentpro\S*: EncodingWarning", result.stderr.replace(sys.prefix, ""))


def test_the_verdict_says_when_luck_is_taken_out(cli):
    line = "play limit-holdem --agent rule --hands 1"
    assert "luck taken out" in cli(line).out
    assert "luck taken out" not in cli(f"{line} --no-adjust").out


def test_version(cli):
    assert cli("--version").out == f"agentpro {version('agentpro')}\n"
