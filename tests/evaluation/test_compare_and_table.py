import gzip
import json
from pathlib import Path

import pandas
import pytest
from helpers import refusal
from loopback import completion

from agentpro import AgentProError, ScriptedModel, compare, evaluate, open_run


def run(agent, hands=400, **options):
    return evaluate("blackjack", agent=agent, hands=hands, report=False, **{"out": agent} | options)


def test_verdicts_and_the_correction_for_several_comparisons():
    runs = [run("rule"), run("random"), run("optimal")]
    found = compare(*runs)
    assert [pair["verdict"] for pair in found] == ["better", "worse", "worse"]
    [alone] = compare(*runs[:2])
    assert found[0]["difference"]["low"] < alone["difference"]["low"]
    gap = runs[1].summary["regret"]["mean"] - runs[0].summary["regret"]["mean"]
    assert alone["difference"]["mean"] == pytest.approx(gap)


def test_an_open_question_says_how_many_hands_would_settle_it():
    def verdict(hands):
        options = {"opponents": "random", "hands": hands, "report": False, "adjust": False}
        return compare(
            *(evaluate("limit-holdem", agent=agent, **options) for agent in ("rule", "always-call"))
        )[0]

    early = verdict(40)
    assert early["verdict"] == "cannot tell yet"
    assert early["more_hands"] > 0
    assert verdict(2500)["verdict"] == "better"


def test_only_shared_deals_count():
    assert compare(run("rule", 100), run("random", 60))[0]["deals"] == 60


def test_runs_that_do_not_match_are_refused_with_the_reason():
    with pytest.raises(AgentProError, match="differ in seed"):
        compare(run("rule"), run("random", seed=1))
    assert compare("rule", "random", unpaired=True)[0]["verdict"] == "better"
    with pytest.raises(AgentProError, match="differ in game"):
        compare("rule", evaluate("leduc-holdem", agent="random"), unpaired=True)


def test_a_table_is_one_resumable_command_with_one_budget(server, cli):
    line = f"table blackjack --models openai:a,openai:b_1 --base-url {server.url} --hands 30 --out t"
    line += " --methods Vanilla,self_check,erl,rule --train-deals 4 --no-report"
    first = cli(f"{line} --max-calls 100")
    assert len(server.bodies) == 100
    assert "Stopped early" in first.out
    expected = json.loads(cli(f"{line} --dry-run --json").out)["total"]["calls"]["likely"]

    rows = json.loads(cli(f"{line} --json").out)["rows"]
    assert [row["hands"] for row in rows] == [30] * 7
    assert len(server.bodies) == 100 + sum(row["model_calls"] for row in rows)
    assert 0.6 < len(server.bodies) / expected < 1.4
    frame = pandas.read_csv("t/table.csv")
    assert frame["regret_mean"].tolist() == pytest.approx([row["regret"]["mean"] for row in rows])
    assert r"b\_1" in Path("t/table.tex").read_text(encoding="utf-8")
    scores, used, authors = 6, 3, 8
    lines = Path("t/table.md").read_text(encoding="utf-8").splitlines()
    assert sum(line.startswith("|") for line in lines) == scores + used + authors


def test_the_holdem_table_is_the_papers(server, cli):
    line = (
        f"table holdem --models openai:a --base-url {server.url} --methods belief --no-baseline --no-adjust"
    )
    cli(f"{line} --hands 8 --out usual")
    assert open_run("usual/belief-openai-a").summary["rotation"] == "seats"
    cli(f"{line} --hands 32 --protocol paper --out t")
    summary = open_run("t/belief-openai-a").summary
    assert (summary["deals"], summary["opponents"]) == (2, ["dqn", "dmc", f"vanilla@{summary['model']}"])
    assert summary["payoff"]["mean"] + sum(
        seat["mean"] for seat in summary["opponent_payoffs"]
    ) == pytest.approx(0)


@pytest.mark.slow
def test_many_fallbacks_are_loud_in_every_table(server, cli):
    evaluate("blackjack", model=ScriptedModel("no idea"), hands=40, out="mute")
    run("rule", 40)
    server.fault = lambda number: (200, completion("no idea"), {})
    shown = [cli("compare mute rule").out, cli("compare mute rule --json").out]
    shown.append(cli("table blackjack --run mute --run rule --out t").out)
    shown.append(cli(f"chart --model openai:m --base-url {server.url}").out)
    shown += [
        file.read_text(encoding="utf-8")
        for file in Path("t").iterdir()
        if file.suffix not in (".pdf", ".png") and file.name != "rows.json"
    ]
    assert ["FALLBACKS" in text for text in shown] == [True] * 9


def logged(player, dealer, settlement):
    dialogue = [{"system": "rules", "user": "cards", "assistant": "My action is made up."}]
    return {
        "dialogue": dialogue,
        "final hands": {"player": player, "dealer": dealer},
        "settlement": settlement,
    }


def test_a_blackjack_log_becomes_an_ordinary_run(cli):
    log = [
        logged(["ST", "SK"], ["H9", "HT"], "Player win"),
        logged(["ST", "SK", "D5"], ["H9", "HT"], "Player lose"),
        logged(["ST", "SK", "D5"], ["H9", "HT"], "Player win"),
        logged([], [], ""),
        {},
    ]
    Path("my log.json.gz").write_bytes(gzip.compress(json.dumps(log).encode()))
    summary = json.loads(cli("import --json --out run", "my log.json.gz").out)
    assert (summary["hands"], summary["skipped"], summary["actions"]) == (2, 3, {"stand": 1, "hit": 1})
    assert [hand.regret > 1 for hand in open_run("run").hands()] == [False, True]
    assert cli("import --out run", "my log.json.gz").status == cli("export run").status == 0


def test_a_holdem_log_becomes_an_ordinary_run(cli):
    view = "your hand is ['SA', 'SK'] and the board []. Currently Player 1 calls, Player 2 raises. Please"
    chat = [("system", "identity is player 3"), ("user", view), ("assistant", '{"action": "fold"}')]
    turn = [{"role": role, "content": content} for role, content in chat]
    Path("log.json").write_text(
        json.dumps([turn, {"result": "[-1. 5. -3.5 -0.5]"}, [], turn]), encoding="utf-8"
    )
    summary = json.loads(cli("import log.json --json").out)
    assert (summary["hands"], summary["skipped"], summary["actions"]) == (1, 1, {"fold": 1})
    assert summary["payoff"]["mean"] == -0.5


@pytest.mark.parametrize("text", ["", "[]", "{}", "[1, [2], null]", "[" * 5000, '[{"final hands": 3}]'])
def test_a_file_that_is_no_log_is_refused(text, cli):
    Path("log.json").write_text(text, encoding="utf-8")
    assert "log.json" in refusal(cli("import log.json"))
    assert not Path("save").exists()


def test_a_table_tells_like_models_apart_and_quotes_the_users_limit(server, cli):
    line = f"table blackjack --models openai:a/m,openai:b/m --base-url {server.url} --methods vanilla"
    shown = cli(f"{line} --hands 20 --max-calls 40 --input-price 1 --output-price 1 --out t").out
    assert "--max-calls 40 is spent" in shown
    assert "Cost" in Path("t/diagnostics.md").read_text(encoding="utf-8")
    assert pandas.read_csv("t/table.csv")["model"].tolist() == ["openai:a/m", "openai:b/m"]
