"""Models named by their files, refusals that come early, and what a dry run foresees."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import fill, records, refusal

from agentpro import AgentProError, Decision, ScriptedModel, evaluate, open_run, resume, run_experiment

MODEL = """
from agentpro import Reply

class Last:
    name = "last choice"

    async def generate(self, request):
        return Reply(f"Action: {request.form[-1].choices[-1]}")

an_object = Last()
"""


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.mark.parametrize("name", ["Last", "an_object"])
def test_a_model_in_a_file_plays_and_is_kept_for_resuming(cli, name):
    write("mine.py", MODEL)
    line = f"play leduc-holdem --model mine.py:{name} --opponents cot@mine.py:{name} --hands 2 --out run"
    summary = json.loads(cli(f"{line} --no-report --json").out)
    assert (summary["model"], summary["opponents"]) == ("last choice", ["cot@last choice"])
    Path("mine.py").unlink()
    with pytest.raises(AgentProError, match="run the code"):
        resume("run")
    assert resume("run", trust=True).summary["model_calls"] == 0


def test_an_experiment_finds_a_models_file_beside_itself():
    write("study/mine.py", MODEL)
    text = 'game = "blackjack"\nhands = 2\nreport = false\nmodels = ["mine.py:Last"]'
    [row] = run_experiment(write("study/x.toml", text))
    assert (row.summary["model"], row.summary["actions"]) == ("last choice", {"stand": 2})
    assert resume("x", trust=True)[0].folder == row.folder


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("mine.py", "after a colon"),
        ("mine.py:Reply", "without arguments"),
        ("mine.py:__file__", "not a model"),
    ],
)
def test_a_file_that_gives_no_model_gets_one_line(cli, spec, cause):
    write("mine.py", MODEL)
    assert cause in refusal(cli(f"play blackjack --model {spec}"))


def test_the_limit_on_cells_covers_all_the_games():
    text = f'games = ["blackjack", "leduc-holdem"]\n[grid]\nseed = {list(range(501))}'
    with pytest.raises(AgentProError, match="1,002 cells"):
        run_experiment(write("x.toml", text), dry_run=True)


@pytest.mark.parametrize("line", ["{} = 1", "[{}]", "x = {{ {} = 1 }}"])
def test_a_key_with_very_many_dots_is_refused_at_once(line):
    start = time.process_time()
    with pytest.raises(AgentProError, match="nested too deeply"):
        run_experiment(write("x.toml", line.format(".".join("a" * 40_000))))
    assert time.process_time() - start < 2


def test_a_rerun_with_summaries_keeps_the_hands_that_it_changes():
    class Moody:
        name, mood = "moody", iter(["stand"] * 3 + ["hit"] * 100)

        def with_policy(self, policy):
            return self

        async def act(self, observation, earlier, seed):
            return Decision(next(self.mood))

    options = {"model": ScriptedModel(fill), "summarize": True, "hands": 3, "out": "run", "report": False}
    before = records(evaluate("blackjack", agent=Moody(), **options))
    after = records(evaluate("blackjack", agent=Moody(), **options))
    assert records(open_run("run/earlier-1")) == before != after
    evaluate("blackjack", agent=Moody(), **options)
    assert not Path("run/earlier-2").exists()


@pytest.mark.parametrize(
    ("game", "opponents"),
    [pytest.param("limit-holdem", "rule,rule,rule", marks=pytest.mark.slow), ("leduc-holdem", "random")],
)
@pytest.mark.parametrize("greedy", [False, True])
def test_a_dry_run_is_within_a_factor_of_two_for_a_model_that_stays_in(game, opponents, greedy):
    def aggressive(request):
        legal = request.form[-1].choices
        return f"Action: {next(move for move in ('raise', 'call', 'check') if move in legal)}"

    options = {"model": ScriptedModel(aggressive, greedy=greedy), "opponents": opponents, "adjust": False}
    options |= {"hands": 100, "report": False}
    likely = evaluate(game, dry_run=True, **options).total["calls"]["likely"]
    calls = evaluate(game, **options).summary["total_calls"]
    assert calls / 2 <= likely <= calls * 2


def test_help_has_plain_placeholders_and_choices(cli):
    text = cli("learn --help").out
    assert "--rotation none|seats|paper" in text
    assert "--hands N" in text
    assert "<" not in text


def test_ctrl_c_while_starting_gets_one_line_and_help_does_not_load_openai():
    program = (
        "import sys\n"
        "class Interrupting:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == sys.argv[0]: raise KeyboardInterrupt\n"
        "sys.argv = sys.argv[1:]\n"
        "sys.meta_path.insert(0, Interrupting())\n"
        "from agentpro.cli import main\n"
        "main()"
    )

    def interrupted_at(package):
        return subprocess.run([sys.executable, "-c", program, package], capture_output=True, text=True)

    assert "Interrupted" in refusal(interrupted_at("pydantic"))
    assert interrupted_at("openai").returncode == 0
