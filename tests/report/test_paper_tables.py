"""The tables can go into a paper as they are."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pandas
import pytest
import tomlkit
from helpers import ROOT, fill, stay_in

from agentpro import Lesson, ScriptedModel, run_experiment, table
from agentpro.report.tables import files, latex
from agentpro.report.tables.model import Cell, Grid

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")

ONE_GAME_OF_EACH_KIND = (0, 3, -1)  # Blackjack, Leduc and Hold'em.


def assert_fits_its_pages(source):
    Path("table.tex").write_text(source, encoding="utf-8")
    Path("page.tex").write_text(latex._DOCUMENT, encoding="utf-8")
    line = ["pdflatex", "-halt-on-error", "page.tex"]
    done = subprocess.run(line, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0
    assert not re.search(rb"Overfull|too large", done.stdout)


@needs_latex
@pytest.mark.parametrize(
    ("name", "games"),
    [
        ("paper-blackjack", None),
        ("paper-holdem", None),
        ("benchmark", ONE_GAME_OF_EACH_KIND),
        pytest.param("benchmark", None, marks=pytest.mark.slow),
    ],
)
def test_the_shipped_experiments_compile_with_captions_of_two_sentences(name, games, monkeypatch):
    monkeypatch.setattr(files, "write_page", lambda *_, **__: None)
    file = ROOT / "train_examples" / f"{name}.toml"
    experiment = tomllib.loads(file.read_text(encoding="utf-8"))
    if games:
        experiment["games"] = [experiment["games"][place] for place in games]
        file = Path("smaller.toml")
        file.write_text(tomlkit.dumps(experiment), encoding="utf-8")
    small = {"hands": 2, "learn_calls": 2, "learn_hands": 4, "adjust": False, "report": False}
    if "seeds" in experiment:
        small["seeds"] = [1]
    made = run_experiment(file, model=ScriptedModel(fill), out="t", **small)
    assert_fits_its_pages(Path("t/table.tex").read_text(encoding="utf-8"))
    for grid in made.tables:
        assert len(re.findall(r"\.( |$)", grid.caption)) == 2
        assert len(grid.footnotes()) <= 8


@needs_latex
def test_latex_fits_the_page_whatever_the_names():
    cell = Cell({"mean": -0.5, "low": -0.6, "high": -0.4}, notes=("100% of \\it",))
    names = [f"[{number}] *50% of \\input{{x}} & _#$^~ 牌é + self-model + belief" for number in range(30)]
    models = [f"openai:some-provider/A_long-model-name-{number}B-Instruct" for number in range(9)]
    grid = Grid(["Method", *models], [[name, *[cell] * 9] for name in names], caption="A & b.")
    assert_fits_its_pages(latex.as_latex(grid))


def test_digits_follow_the_width_of_the_intervals():
    def printed(margin):
        estimate = {"mean": 1.23456, "low": 1.23456 - margin, "high": 1.23456 + margin}
        return Grid([""], [[Cell(estimate)]]).printed()[0][0].value

    assert list(map(printed, [2.5, 0.25, 0.025, 0.0002, 0])) == [
        "+1.2",
        "+1.23",
        "+1.235",
        "+1.235",
        "+1.235",
    ]


async def shown_a_tally(lab, policy):
    await lab.play(policy, range(7))
    lab.rollouts += 1200
    lab.controls["tally"] = policy.changed(lessons=(Lesson(trigger="always", action="fold"),))
    yield policy.changed(instructions="Stay in.")


def test_each_question_has_its_table_and_the_csv_has_them_all():
    options = {"opponents": "random", "test_opponents": "always-raise,rule", "before": True, "adjust": False}
    options |= {"methods": [shown_a_tally], "hands": 30, "seeds": [1, 2], "baseline": False, "report": False}
    made = table("limit-holdem", models=[ScriptedModel(stay_in)], rotation="none", out="t", **options)
    summary, (scores, added, used, transfer, seats) = made[0].summary, made.tables
    learning = summary["learning"]
    assert [(name, cell.estimate) for name, cell in scores.rows] == [
        ("Untaught", learning["before"]["payoff"]),
        ("shown-a-tally", summary["payoff"]),
    ]
    assert added.rows[0][1].estimate == learning["controls"]["tally"]["comparison"]["difference"]
    assert used.rows[0][1].text == f"{round(learning['calls'] / 2)} / 7 / 1,200"
    assert transfer.header == ["Method", "Trained against", "always-raise", "random", "rule"]
    assert transfer.rows[0][4].estimate == learning["transfers"][1]["after"]["payoff"]
    assert seats.rows[1][2].estimate["mean"] == pytest.approx(-summary["payoff"]["mean"])

    frame = pandas.read_csv("t/table.csv")
    assert frame[["learning_hands", "learning_rollouts"]].values.tolist() == [[7, 1200]] * 2
    assert frame["gain_over_tally_mean"].mean() == pytest.approx(added.rows[0][1].estimate["mean"])
    assert frame["against_rule_payoff_mean"].mean() == pytest.approx(transfer.rows[0][4].estimate["mean"])


def test_curves_over_calls_and_over_hands_do_not_share_an_axis(monkeypatch):
    plots = []
    monkeypatch.setattr("agentpro.report.figures.draw_curves", lambda drawn, *_: plots.extend(drawn) or [])
    rows = '[[rows]]\nmethod = "placebo"\n[[rows]]\nmethod = "history"\nname = "H"\nlearn_hands = 9'
    Path("x.toml").write_text(f'games = ["blackjack"]\nhands = 1\ncurve = [1]\n{rows}', encoding="utf-8")
    run_experiment("x.toml", model=ScriptedModel(fill), train_deals=2, report=False)
    assert {plot.title: list(plot.lines) for plot in plots if plot.title} == {
        "blackjack, by calls": ["Placebo"],
        "blackjack, by hands": ["H"],
    }
