"""A table says what ran, what it cost, and what is really ahead."""

import csv
from pathlib import Path

import pytest
from helpers import ROOT, fill, total

from agentpro import Reply, ScriptedModel, table
from agentpro.report import words
from agentpro.report.tables.runs import authors_results


def texts():
    return [
        Path("t", name).read_text(encoding="utf-8")
        for name in ("table.md", "table.tex", "table.csv", "diagnostics.md")
    ]


def test_bold_must_beat_the_baselines_too():
    def script(request):
        """Plays by the dealer's rule, but hits on anything if it is asked to think first."""
        return fill(
            request, Action="hit" if total(request) < 17 or request.form[0].label != "Action" else "stand"
        )

    options = {"models": [ScriptedModel(script)], "hands": 100, "report": False, "out": "t"}
    for methods, expected in ("vanilla,cot", ["Vanilla"]), ("vanilla,cot,rule", []):
        scores = table("blackjack", methods=methods, **options).tables[0]
        assert [name for name, cell in scores.rows if cell.bold] == expected


def test_a_learner_that_ran_out_of_calls_is_not_said_to_have_changed_nothing():
    options = {"methods": "agent-pro", "hands": 3, "learn_calls": 4, "seeds": [1, 2], "out": "t"}
    [run] = table("blackjack", models=[ScriptedModel(fill)], **options)
    assert not any("changed nothing" in text for text in texts())
    assert "untaught: out of budget" in texts()[2]
    assert "--learn-calls 4 is spent" in texts()[3]
    assert "Its policy is as it began: learning spent its budget first." in texts()[0]
    assert "stopped before it had changed the policy" in words.headline(run.summary)


def test_rows_and_seeds_that_a_budget_never_reached_are_not_counted():
    options = {"methods": "erl,placebo", "hands": 3, "train_deals": 2, "seeds": [1, 2, 3], "out": "t"}
    model = ScriptedModel(fill)
    whole = table("blackjack", models=[model], **options | {"out": "whole"})
    calls = sum(seed.summary["total_calls"] for seed in whole[0].repeats[:2])
    erl, placebo = table("blackjack", models=[model], max_calls=calls, **options)
    assert (len(erl.repeats), erl.summary["deals"]) == (2, 3)
    assert words.headline(placebo.summary) == f"Not started: --max-calls {calls} is spent."
    for text in texts()[:2]:
        assert "over 3 test hands for each of 2 learning seeds" in text
        assert "not started" in text
        assert "changed nothing" not in text


def test_the_cost_of_learning_is_per_seed_and_that_of_play_per_hand():
    model = ScriptedModel(lambda request: Reply(fill(request, Action="stand"), 1_000_000, 0))
    options = {"hands": 4, "train_deals": 2, "selection": "random", "seeds": [1, 2], "curve": [0], "out": "t"}
    _, erl = table("blackjack", models=[model], methods="react,erl", input_price=1, output_price=0, **options)
    rows = list(csv.DictReader(texts()[2].splitlines()))
    assert [(row["cost_per_hand"], row["learning_cost"]) for row in rows] == [
        ("1.0", ""),
        *[("1.0", "4.0")] * 2,
    ]
    learning, taught_test, untaught_test = 4, 4, 4
    assert erl.summary["cost"] == pytest.approx(2 * (learning + taught_test) + untaught_test)
    assert "| 1.000000 | 4.0000 | 20.0000 |" in texts()[3]


def test_the_authors_figures_stand_beside_a_models_blackjack_table_and_agree_with_the_docs():
    made = table("blackjack", models=[ScriptedModel(fill)], methods="vanilla", hands=2, out="t")
    assert "not taken from the paper's text" in texts()[0]
    docs = (ROOT / "docs" / "results.md").read_text(encoding="utf-8").replace("−", "-")
    for _, *cells in authors_results(made.rows).printed():
        assert " | ".join(map(str, cells)).replace("%", "") in docs
    assert authors_results(table("blackjack", methods="rule", hands=2, out="bots").rows) is None
