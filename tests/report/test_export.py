import warnings
from pathlib import Path

import pandas
import pytest
from helpers import KUHN, fill, refusal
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


def test_decisions_are_ready_for_pandas(cli):
    run = evaluate("blackjack", agent="self-check", model=ScriptedModel(fill), hands=30, out="run")
    frame = pandas.json_normalize(run.decisions())
    assert frame["regret"].sum() / 30 == pytest.approx(run.summary["regret"]["mean"])
    assert ((frame["action"] == frame["best_action"]) == (frame["regret"] == 0)).all()
    for row in run.decisions():
        assert row["legal"] == ["hit", "stand"]
        assert f" {row['features']['total']}, from" in row["situation"] in row["prompt"]
        assert row["reply"].endswith(row["action"])
    exported = pandas.read_csv(cli("export run --decisions --format csv").out.strip())
    for column in "features.total", "best_action", "reply":
        assert exported[column].tolist() == frame[column].tolist()


@pytest.mark.parametrize("game", ["limit-holdem", KUHN])
def test_decisions_have_their_features_in_any_game(game):
    run = evaluate(game, agent="random", rotation="paper", hands=8, adjust=False)
    rows = run.decisions()
    assert len(rows) == sum(run.summary["actions"].values())
    assert all(row["features"] and row["action"] in row["legal"] for row in rows)


def test_chats_for_fine_tuning_can_be_filtered_by_regret(cli):
    run = evaluate("blackjack", model=ScriptedModel(fill), hands=30, out="run")

    def chats(flags=""):
        return pandas.read_json(cli(f"export run --format chat {flags}").out.strip(), lines=True)["messages"]

    good = [row for row in run.decisions() if row["regret"] == 0]
    assert [chat[-1]["content"] for chat in chats("--max-regret 0")] == [row["reply"] for row in good]
    assert len(chats()) == len(run.decisions()) > len(good)
    assert [message["role"] for message in chats()[0]] == ["system", "user", "assistant"]
    evaluate("uno", model=ScriptedModel(fill), hands=1, out="ungraded")
    assert "graded" in refusal(cli("export ungraded --format chat --max-regret 0"))


def test_a_phh_file_holds_one_hand(cli):
    run = evaluate("limit-holdem-standard", agent="random", hands=3, adjust=False, out="run")
    assert "holds one hand" in cli("export run --out first.phh").err
    cli("export run --out third.phh --hand 2")
    assert "hand = 2" in Path("third.phh").read_text(encoding="utf-8")
    for name, hand in zip(["first.phh", "third.phh"], list(run.hands())[::2], strict=True):
        history = HandHistory.loads(Path(name).read_text(encoding="utf-8"))
        assert "".join(hand.cards["holes"][0]) in " ".join(history.actions)
    assert "no hand 3" in refusal(cli("export run --hand 3"))
