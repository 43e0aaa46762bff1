"""The recorded runs of SmolLM3-3B replay through today's code, and give the figures that the docs print."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ROOT

from agentpro import open_run
from agentpro.api.cells import make_cells
from agentpro.api.experiment import read_experiment
from agentpro.experiments.running import run_job
from agentpro.report import words
from agentpro.runtime.monitor import Monitor
from agentpro.storage.store import writing

DATA = ROOT / "data_examples"


@pytest.fixture(autouse=True)
def unpacked(tmp_path):
    shutil.unpack_archive(DATA / "smollm3.tar.xz", tmp_path / "save", filter="data")


def last_job(name, method):
    experiment = read_experiment(DATA / f"{name}.toml").overridden({"max_calls": 0})
    row = next(row for row in experiment.rows if row["method"] == method)
    [cell] = make_cells(replace(experiment, rows=[row]), Path("save", name), print)
    return cell.row.jobs[-1]


@pytest.mark.parametrize(
    ("name", "method", "score"),
    [
        ("smollm3-blackjack", "agent-pro", "regret"),
        ("smollm3-blackjack", "reflexion", "regret"),
        ("smollm3-blackjack", "erl", "regret"),
        ("smollm3-leduc", "erl", "payoff"),
    ],
)
def test_a_learner_and_its_test_replay_from_the_recorded_calls_alone(name, method, score):
    job = last_job(name, method)
    recorded = open_run(job.folder)
    with writing(job.folder) as store:
        store.drop_phase("after")
    replayed = run_job(job, Monitor())
    assert (replayed.summary["stopped"], replayed.summary["model_calls"]) == (None, 0)
    assert replayed.policy == recorded.policy
    assert replayed.summary[score] == pytest.approx(recorded.summary[score])


@pytest.mark.parametrize("style", ["vanilla", "react", "belief"])
def test_the_docs_print_the_recorded_regret(style):
    regret = open_run(last_job("smollm3-blackjack", style).folder).summary["regret"]
    for page in "README.md", "docs/results.md":
        assert words.figure(regret, "regret") in (ROOT / page).read_text(encoding="utf-8")
