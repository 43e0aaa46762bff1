import warnings
from pathlib import Path

import pandas
import pytest
from helpers import refusal
from pokerkit import HandHistory

from agentpro import ScriptedModel, evaluate


@pytest.mark.parametrize("kind", ["jsonl", "CSV"])
def test_pandas_loads_an_export_as_it_is(kind, cli):
    run = evaluate("limit-holdem", agent="rule", seats=3, hands=40, out="run")

    def load(flags=""):
        path = cli(f"export run --format {kind} {flags}").out.strip()
        return pandas.read_csv(path) if kind == "CSV" else pandas.read_json(path, lines=True)

    for metric in "payoff", "adjusted_payoff":
        assert load()[metric].mean() == pytest.approx(run.summary[metric]["mean"])
    assert load("--decisions").query("by_agent")["action"].value_counts().to_dict() == run.summary["actions"]


@pytest.mark.parametrize("sign", "=+-@")
def test_a_spreadsheet_gets_no_formula(sign, cli):
    model = ScriptedModel(f'Thought: {sign}SUM(1,2) "x"\x1b[2J\nAction: stand')
    evaluate("blackjack", agent="cot", model=model, hands=1, out="run")
    cli("export run --format csv")
    assert pandas.read_csv("run/hands.csv")["reasoning"][0] == f'\'{sign}SUM(1,2) "x"\\x1b[2J'


@pytest.mark.parametrize("seats", [2, 3, 6])
def test_pokerkit_replays_hand_histories_to_the_same_payoffs(seats, cli):
    table = {"seats": seats, "rotation": "seats", "opponents": "rule", "adjust": False}
    run = evaluate("limit-holdem-standard", agent="random", hands=60, out="run", **table)
    with Path(cli("export run --format phh").out.strip()).open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for history, hand in zip(HandHistory.load_all(file), run.hands(), strict=True):
            *_, end = history
            assert not end.status
            assert [2 * hand.payoffs[int(name[1])] for name in history.players] == list(end.payoffs)


def test_what_cannot_be_exported_is_refused(cli):
    evaluate("limit-holdem", agent="rule", hands=1, out="run")
    assert "limit-holdem-standard" in refusal(cli("export run --format phh"))
    assert "Use one of: jsonl" in refusal(cli("export run --format xml"))
    assert "Use one of: play" in refusal(cli("export run --phase before"))
    assert "Cannot write" in refusal(cli("export run --out run"))
    assert "kept for a run's store" in refusal(cli("export run --out run/run.db"))


def test_the_files_name_picks_the_format_but_may_not_be_the_runs_own(cli):
    evaluate("blackjack", agent="rule", hands=3, out="run")
    cli("export run --out hands.CSV")
    assert len(pandas.read_csv("hands.CSV")["payoff"]) == 3
    for command in "export", "report":
        assert "belongs to a run" in refusal(cli(f"{command} run --out run/summary.json"))
