"""The runs of one folder share their calls and their budget, and a model is more than its name."""

import os
import signal
import sqlite3
import sys
import time
from pathlib import Path

import pytest
from helpers import fill, records
from loopback import Server
from served_runs import play

from agentpro import (
    AgentProError,
    Decision,
    Reply,
    ScriptedModel,
    evaluate,
    learn,
    resume,
    run_experiment,
)
from agentpro.runtime.budget import open_ledger
from agentpro.storage.calls import Calls


def experiment(server, text, **options):
    head = f'model = "openai:m"\nbase_url = "{server.url}"\nhands = 6\nreport = false\nout = "out"\n'
    Path("study.toml").write_text(head + text, encoding="utf-8")
    return run_experiment("study.toml", **options)


async def unchanged(lab, policy):
    await lab.play(policy, range(3))
    yield policy


def test_rows_that_make_the_same_call_pay_for_it_once_and_each_keeps_it(server):
    rows = 'game = "blackjack"\n[[rows]]\nmethod = "vanilla"\n[[rows]]\nmethod = "vanilla"\nadjust = false'
    first, second = experiment(server, rows)
    assert (first.summary["model_calls"], second.summary["model_calls"]) == (len(server.bodies), 0)
    assert first.summary["total_calls"] == second.summary["total_calls"]
    assert records(first) == records(second)
    assert second.call(next(second.hands()).decisions[0].calls[0])["reply"]

    limit = len(server.bodies) + 2
    experiment(server, rows, hands=50, max_calls=limit)
    assert len(server.bodies) == limit


def test_rows_on_two_servers_share_nothing(server):
    with Server() as other:
        experiment(server, f'game = "blackjack"\n[[rows]]\n[[rows]]\nbase_url = "{other.url}"')
    assert other.bodies and len(other.bodies) == len(server.bodies)


def test_moving_the_game_into_a_list_of_games_costs_nothing(server):
    experiment(server, 'game = "blackjack"')
    sent = len(server.bodies)
    [row] = experiment(server, 'games = ["blackjack"]', max_calls=0)
    assert (row.summary["hands"], len(server.bodies)) == (6, sent)


def test_a_run_that_gains_seeds_pays_only_for_the_new_ones():
    options = {"method": unchanged, "model": ScriptedModel(fill), "hands": 4, "out": "run", "report": False}
    alone = records(learn("blackjack", **options))
    first, second = learn("blackjack", seeds=[0, 1], **options).repeats
    assert (records(first), first.summary["model_calls"]) == (alone, 0)
    assert 0 < second.summary["model_calls"] < second.summary["total_calls"]


def test_a_folder_whose_budget_is_in_use_is_refused(server):
    with open_ledger(Path("out")), pytest.raises(AgentProError, match="Another process"):
        experiment(server, 'game = "blackjack"', max_calls=5)
    assert not server.bodies


def test_another_address_is_another_model_unless_resume_says_that_it_moved(server):
    first = play(server)
    with Server() as other:
        assert play(other).folder != first.folder
        assert len(other.bodies) == len(server.bodies)
        for dry_run in True, False:
            with pytest.raises(AgentProError, match="resume FOLDER --base-url"):
                play(other, out=first.folder, dry_run=dry_run)
        assert resume(first, base_url=other.url).summary["model_calls"] == 0
        assert play(other, out=first.folder, hands=4).summary["hands"] == 4


class Says:
    name = "mine"

    def __init__(self, action):
        self.action, self.seen = action, []

    async def generate(self, request):
        self.seen.append(request.seed)
        return Reply(self.action)


class Stands(Says):
    async def generate(self, request):
        return Reply("stand")


def test_a_users_model_is_known_by_its_source_and_settings_and_not_by_its_state():
    def played(model):
        summary = evaluate("blackjack", model=model, hands=3, report=False).summary
        return *summary["actions"], summary["model_calls"] > 0

    model = Says("hit")
    assert played(model) == ("hit", True)
    assert played(model) == played(Says("hit")) == ("hit", False)
    assert played(Stands("hit")) == ("stand", True)
    model.action = "stand"
    assert played(model) == ("stand", True)


class Counting:
    name, turns = "counting", 0

    async def act(self, observation, earlier, seed):
        self.turns += 1
        return Decision(observation.legal[seed % 2])


def test_neither_a_count_of_its_turns_nor_a_global_named_like_a_local_moves_an_agents_run(monkeypatch):
    agent = Counting()
    first = evaluate("blackjack", agent=agent, hands=2, report=False)
    monkeypatch.setitem(globals(), "seed", 7)
    assert evaluate("blackjack", agent=agent, hands=2, report=False).folder == first.folder


def test_the_usual_context_when_it_is_given_is_not_the_models_own(server):
    own = play(server)
    assert play(server, context_tokens=8192).folder != own.folder
    with pytest.raises(AgentProError, match="own_context"):
        play(server, context_tokens=8192, out=own.folder)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_keeps_the_replies_that_are_paid_for(server):
    def slowly(number):
        if number == 2:
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.4)

    server.fault = slowly
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            play(server, hands=8)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(server.bodies) == 2
    server.fault = lambda number: None
    assert play(server, hands=8).summary["total_calls"] == len(server.bodies)


def test_a_full_disk_is_not_blamed_on_the_model(server, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(Calls, "_change_unstored", full)
    with pytest.raises(AgentProError, match=r"^Cannot use the run folder.*disk is full"):
        play(server)
