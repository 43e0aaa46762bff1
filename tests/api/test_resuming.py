"""A folder is enough to list a run, to read it as it stands, and to go on with it."""

import io
import json
import os
import shutil
import sys
from pathlib import Path

import pandas
import pytest
from helpers import ROOT, fill, refusal

import agentpro
from agentpro import AgentProError, Policy, ScriptedModel, evaluate, learn, open_run, resume


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def sent_away(folder):
    """Copy a folder as a colleague would get it, and delete all else."""
    shutil.copytree(folder, "copy")
    for other in set(Path().iterdir()) - {Path("copy")}:
        shutil.rmtree(other) if other.is_dir() else other.unlink()
    return "copy"


def test_a_copied_run_goes_on_with_its_own_files(server, cli):
    write("in/words.toml", '[play]\nlegal = "Pick: {legal}"')
    write("in/rules.txt", "Get near 21.")
    write("in/models.toml", f'[models.mine]\nmodel = "openai:a"\nbase_url = "{server.url}"')
    Policy(game="blackjack", instructions="Be calm.").save("in/policy.json")
    line = "play blackjack --prompts in/words.toml --rules in/rules.txt --policy in/policy.json --hands 12"
    cli(f"{line} --config in/models.toml --model mine --max-calls 5 --out run")
    folder = sent_away("run")

    assert "--max-calls 5" in json.loads(cli(f"resume {folder} --json").out)["stopped"]
    summary = json.loads(cli(f"resume {folder} --max-calls 99 --json").out)
    assert (summary["hands"], summary["total_calls"]) == (12, len(server.bodies))
    assert all(part in str(server.bodies[-1]) for part in ("Pick:", "Get near 21.", "Be calm."))
    assert resume(folder).summary["model_calls"] == 0


def test_kept_code_runs_only_when_trusted(cli, monkeypatch):
    write("code/limits_of_mine.py", "LIMIT = 15")
    write(
        "code/mine.py",
        "import agentpro, limits_of_mine\n"
        "open('ran', 'w').close()\n"
        "class Mine(agentpro.Bot):\n"
        "    name = 'mine'\n"
        "    def strategy(self, seen):\n"
        "        return {'hit' if seen.features['total'] < limits_of_mine.LIMIT else 'stand': 1}\n",
    )
    cli("play blackjack --agent code/mine.py:Mine --hands 5 --out run")
    folder = sent_away("run")
    monkeypatch.delitem(sys.modules, "limits_of_mine")
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n Yes \n"))
    assert "run the code in copy/inputs" in refusal(cli(f"resume {folder}"))
    assert not Path("ran").exists()
    assert json.loads(cli(f"resume {folder} --hands 9 --json").out)["hands"] == 9
    assert resume(folder, trust=True, hands=11).summary["hands"] == 11


def test_a_folder_may_not_send_a_key_to_its_own_server_unasked(server, cli):
    cli(f"play blackjack --model openai:a --base-url {server.url} --hands 1 --out run")
    recipe = Path("run/recipe.json")
    write(recipe, recipe.read_text(encoding="utf-8").replace(server.url, "https://example.invalid/v1"))
    with pytest.raises(AgentProError, match=r"send your key to https://example\.invalid"):
        resume("run")
    assert resume("run", base_url=server.url, hands=2).summary["hands"] == 2


def test_an_option_that_holds_a_key_is_not_kept_and_must_be_given_again(server, cli):
    body = '{"api_key":"sk-secret-0123456789"}'
    cli(f"play blackjack --model openai:a --base-url {server.url} --hands 1 --out run --extra-body {body}")
    assert not any(b"sk-secret" in file.read_bytes() for file in Path("run").rglob("*.*"))
    assert "--extra-body" in refusal(cli("resume run"))
    assert cli(f"resume run --hands 2 --extra-body {body}").status == 0


def test_a_copied_table_and_its_pooled_rows_go_on(server, cli):
    shutil.copy(ROOT / "games" / "high_card.py", ".")
    line = f"table high_card.py:HighCard --models openai:a --base-url {server.url} --methods vanilla,erl"
    cli(f"{line} --hands 4 --seeds 1,2 --train-deals 2 --max-calls 9 --out t")
    folder = sent_away("t")
    assert resume(f"{folder}/erl-openai-a", trust=True, max_calls=99).summary["hands"] == 8
    rows = json.loads(cli(f"resume {folder} --yes --max-calls 99 --json").out)["rows"]
    assert [row["hands"] for row in rows] == [4, 8]
    assert len(server.bodies) == sum(row["total_calls"] for row in rows)


def test_what_cannot_be_resumed_says_why(cli):
    evaluate("blackjack", model=ScriptedModel(fill), hands=1, out="run")
    assert "Python object" in refusal(cli("resume run"))
    assert "not a run" in refusal(cli("resume nowhere"))
    write("run/recipe.json", "{}")
    assert "Cannot use the recipe" in refusal(cli("resume run"))
    Path("run/recipe.json").unlink()
    assert "Rerun the command" in refusal(cli("resume run"))


def breaking_after(calls):
    def script(request):
        if len(model.requests) > calls:
            raise RuntimeError("the power went")
        return fill(request)

    model = ScriptedModel(script)
    return model


@pytest.mark.parametrize("command", [evaluate, learn])
def test_an_interrupted_run_is_listed_reported_and_exported_as_it_stands(command, cli):
    learning = {"method": "erl", "train_deals": 2, "before": False} if command is learn else {}
    with pytest.raises(AgentProError, match="the power went"):
        command("blackjack", model=breaking_after(25), hands=50, concurrency=1, out="save/cut", **learning)
    evaluate("blackjack", agent="rule", hands=40, input_price=1, output_price=1)
    write("save/broken/run.db", "not a database, though long enough to be taken for one")

    listed = json.loads(cli("list --json").out)
    cut, whole = listed["runs"]
    assert (cut["finished"], whole["finished"], whole["hands"], whole["cost"]) == (False, True, 40, 0)
    assert 5 < cut["hands"] < 25
    assert "damaged" in listed["warnings"][0]
    assert "save/cut" in cli("list").out

    assert len(pandas.read_csv(cli("export cut --format csv").out.strip())) == cut["hands"]
    assert "interrupted" in Path(cli("report cut").out.strip()).read_text(encoding="utf-8")
    assert not open_run("cut").finished


def test_a_name_opens_the_latest_run_of_that_name():
    for number, folder in enumerate(["save/mine", "save/mine/run-2"]):
        evaluate("blackjack", agent="rule", hands=number + 1, out=folder)
        os.utime(Path(folder, "run.db"), (number, number))
    assert agentpro.open_run("mine").summary["hands"] == 2
    assert agentpro.open_run("save/mine").summary["hands"] == 1


def test_a_learning_run_whose_method_was_not_named_goes_on_with_its_tally(server):
    options = {"model": "openai:m", "base_url": server.url, "train_deals": 2, "learn_hands": 8, "hands": 2}
    first = learn("blackjack", report=False, out="run", **options)
    assert first.summary["learning"]["method"] == "agent-pro+tally"
    assert resume("run", max_calls=0).summary == first.summary | {"model_calls": 0}
