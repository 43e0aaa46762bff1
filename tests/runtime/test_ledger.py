"""A server never completes more requests than --max-calls, whatever happens to the run."""

import subprocess
import threading
import time
from pathlib import Path

import pytest
from helpers import AGENTPRO
from loopback import completion, error
from served_runs import play

from agentpro import AgentProError, Policy, evaluate, learn, table, tournament
from agentpro.models.served import model as served


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(served, "_FIRST_BACKOFF", 0.005)


def test_a_changed_entrant_does_not_renew_the_budget(server):
    options = {"base_url": server.url, "hands": 40, "max_calls": 30, "out": "t", "report": False}
    for name in "first", "second":
        tournament("leduc-holdem", f"random,vanilla@openai:{name}", **options)
    assert len(server.bodies) == 30


def test_other_seeds_do_not_renew_the_budget(server):
    options = {"model": "openai:m", "base_url": server.url, "train_deals": 3, "hands": 5, "report": False}
    for seeds in [1, 2, 3], [4, 5]:
        learn("blackjack", method="erl", seeds=seeds, max_calls=40, **options)
    assert len(server.bodies) == 40


def test_a_request_that_timed_out_is_counted_and_a_refused_one_is_not(server):
    server.fault = lambda number: time.sleep(1) if number % 4 == 0 else None
    for _ in range(2):
        summary = play(server, hands=100, max_calls=12, timeout=0.5, input_price=1, output_price=1).summary
    assert len(server.bodies) == 12 > summary["total_calls"]
    assert "replies were lost" in summary["stopped"]
    assert "The cost leaves out" in str(summary["warnings"])

    server.fault = lambda number: error(503, "busy") if number % 2 else None
    assert play(server, hands=100, max_calls=12, out="busy").summary["total_calls"] == 12


def test_requests_in_flight_at_a_kill_are_counted(server):
    held, released = threading.Event(), threading.Event()

    def hold_the_later_ones(number):
        if number > 10:
            held.set()
            released.wait(60)

    server.fault = hold_the_later_ones
    line = f"play blackjack --model openai:m --base-url {server.url} --hands 500 --max-calls 100 --out run"
    with subprocess.Popen([*AGENTPRO, *line.split()], stderr=subprocess.DEVNULL) as process:
        assert held.wait(60)
        process.kill()
    released.set()
    summary = play(server, hands=500, max_calls=100, out="run").summary
    assert summary["total_calls"] < len(server.bodies) <= 100


@pytest.mark.parametrize("hands", [2, 40], ids=["finished with fallbacks", "stopped"])
def test_a_rerun_heals_an_outage_of_the_filter(server, hands):
    server.fault = lambda number: error(400, "Your prompt was flagged.")
    try:
        assert play(server, hands=hands).summary["fallbacks"] == hands == 2
    except AgentProError as stop:
        assert "refused" in str(stop)
    server.fault = lambda number: (200, completion("Action: stand"), {})
    summary = play(server, hands=hands).summary
    assert (summary["hands"], summary["fallbacks"]) == (hands, 0)
    assert "refused" not in str(summary["warnings"])
    assert play(server, hands=hands).summary["model_calls"] == 0


def test_prompts_fit_the_servers_own_context_and_a_rerun_keeps_to_it(server):
    policy = Policy(game="blackjack", memory=[{"text": "word " * 3000}])

    def words_sent(**options):
        evaluate("blackjack", model="openai:m", base_url=server.url, policy=policy, report=False, **options)
        return str(server.bodies[-1]).count("word")

    server.pages["/v1/models"] = {"data": [{"id": "m", "max_model_len": 32768}]}
    assert words_sent(hands=1) >= 3000
    server.pages.clear()
    assert words_sent(hands=3) >= 3000
    server.pages["/v1/models"] = {"data": [{"id": "m", "max_model_len": 32768}]}
    assert words_sent(hands=1, context_tokens=8192, out="given") < 1000


def test_the_papers_protocol_goes_on_without_a_refused_setting_and_the_table_says_so(server):
    refusal = error(400, "`temperature` and `top_p` cannot both be specified for this model.")
    server.fault = lambda number: refusal if "top_p" in server.bodies[number - 1] else None
    options = {"models": "openai:m", "methods": "vanilla", "hands": 2, "base_url": server.url}
    text = str(table("blackjack", protocol="paper", **options))
    assert "Its server refuses top\\_p" in text
    diagnostics = Path("save/table-blackjack/diagnostics.md").read_text(encoding="utf-8")
    assert "Sampling: openai:m at temperature 1." in diagnostics
    with pytest.raises(AgentProError, match="Leave top_p unset"):
        table("blackjack", protocol="paper", top_p=0.9, out="typed", **options)
