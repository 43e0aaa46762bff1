"""The real command against a server that misbehaves."""

import json
import socket
from pathlib import Path

import pytest
from helpers import command, fill, records, refusal
from loopback import HANG, RESET, completion, error

from agentpro import ScriptedModel, evaluate, open_run

KEY = "sk-planted-0123456789abcdef"

MALFORMED = {
    "null choices": (200, {"choices": None}, {}),
    "no choices": (200, {"choices": []}, {}),
    "error object": (200, {"error": {"message": "Action: hit"}}, {}),
    "html": (200, "<html>Action: hit</html>", {"Content-Type": "text/html"}),
    "broken json": (200, '{"choices": [{"mess', {}),
    "null message": (200, {"choices": [{"message": None, "finish_reason": "stop"}]}, {}),
}
PASSING = [error(429, "slow down"), error(500, "oops"), error(503, "busy"), RESET, HANG, *MALFORMED.values()]
LASTING = {
    "quota": (error(429, "You exceeded your current quota"), "exceeded your current quota"),
    "bad key": (error(401, f"Incorrect API key provided: {KEY}"), "Check OPENAI_API_KEY"),
    "overflow": (error(400, "maximum context length is 8 tokens"), "Lower --context-tokens"),
    "unknown model": (error(404, "no such model"), "Check the model's name"),
    "outage": (error(502, "bad gateway"), "502"),
    "long wait": ((429, {"error": {"message": "later"}}, {"Retry-After": "3600"}), "429"),
    "reset": (RESET, "cannot be reached"),
    "hang": (HANG, "gave no answer"),
    **{name: (fault, "no chat completion") for name, fault in MALFORMED.items()},
}


def play(run, server, more):
    return run(
        f"play blackjack --model openai:m --base-url {server.url} --hands 12 --out run --no-report {more}"
    )


def unbroken(server):
    server.fault = lambda number: None
    return records(
        evaluate("blackjack", model="openai:m", base_url=server.url, hands=12, out="whole", report=False)
    )


def test_passing_faults_are_ridden_out(server, cli):
    faults = iter(PASSING)
    server.fault = lambda number: next(faults, None) if number % 3 else None
    assert play(cli, server, "--timeout 1 --concurrency 1").status == 0
    assert next(faults, None) is None
    assert records(open_run("run")) == unbroken(server)


@pytest.mark.parametrize("name", LASTING)
def test_a_lasting_fault_stops_the_run_resumably_and_the_key_stays_secret(
    name, server, cli, caplog, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    fault, cause = LASTING[name]
    server.fault = lambda number: fault if number > 5 else None
    result = play(cli, server, "--retries 1 --concurrency 2" + " --timeout 1" * (fault == HANG))
    assert cause in refusal(result)

    expected = unbroken(server)
    resumed = evaluate("blackjack", model="openai:m", base_url=server.url, hands=12, out="run")
    assert records(resumed) == expected
    assert resumed.summary["model_calls"] == resumed.summary["total_calls"] - 5
    assert server.keys == {f"Bearer {KEY}"}
    assert KEY not in result.out + result.err + caplog.text
    assert not [file for file in Path().rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_no_library_logs_a_refused_key(server, monkeypatch):
    """In a process of its own, since pytest keeps log records from the terminal."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.fault = lambda number: LASTING["bad key"][0]
    result = play(command, server, "")
    assert "Check OPENAI_API_KEY" in refusal(result)
    assert KEY not in result.stdout + result.stderr


@pytest.mark.parametrize(
    "body",
    [
        completion("Action: hit", "length"),
        completion(None, refusal="Action: hit"),
        completion("Action: hit", "content_filter"),
        completion("", reasoning_content="Action: hit"),
    ],
    ids=["cut off", "refused", "filtered", "only reasoning"],
)
def test_no_move_is_read_from_an_unfinished_reply(body, server, cli):
    server.fault = lambda number: (200, body, {})
    summary = json.loads(cli(f"play blackjack --model openai:m --base-url {server.url} --hands 3 --json").out)
    assert (summary["actions"], summary["fallbacks"]) == ({"stand": 3}, 3)


def test_missing_usage_is_unknown_and_an_echoed_key_is_not_stored(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.fault = lambda number: (200, completion(f"{KEY}\nAction: stand", usage=False), {})
    run = evaluate("blackjack", model="openai:m", base_url=server.url, hands=3)
    assert run.summary["tokens"]["uncounted_calls"] == 3
    assert not [file for file in run.folder.iterdir() if KEY.encode() in file.read_bytes()]


def test_no_sampling_setting_is_sent_unless_it_is_asked_for(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    evaluate("blackjack", model="openai:Some/Name", hands=1)
    assert set(server.bodies[-1]) == {"model", "messages", "seed", "max_tokens", "stream"}
    evaluate(
        "blackjack", model="openai:Some/Name", hands=1, temperature=1, max_tokens=9, extra_body='{"a": 1}'
    )
    assert server.bodies[-1] | {"messages": 0, "seed": 0} == {
        "model": "Some/Name", "messages": 0, "seed": 0, "temperature": 1, "max_tokens": 9, "a": 1,
        "stream": False,
    }  # fmt: skip


def test_requests_keep_to_the_rate_limit(server):
    server.fault = lambda number: (200, completion("stand"), {})
    evaluate("blackjack", model="openai:m", base_url=server.url, hands=11, rpm=600)
    assert server.times[-1] - server.times[0] > 0.5  # Ten gaps of 0.1 s; a busy machine only widens them.


def test_opponents_may_run_on_another_model(server):
    options = {"opponents": "cot@openai:rival", "base_url": server.url, "hands": 6}
    run = evaluate("limit-holdem", model=ScriptedModel(fill), **options)
    assert {body["model"] for body in server.bodies} == {"rival"}
    assert run.summary["opponents"] == ["cot@openai:rival"]


def test_an_unreachable_server_gets_one_line(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/secret/v1"
        line = refusal(cli(f"play blackjack --model openai:m --retries 0 --base-url {url}"))
        other = refusal(
            cli(f"play blackjack --model openai:m --base-url {url.replace('//', '//me:secret@')}")
        )
    assert "server is running" in line
    assert "OPENAI_API_KEY" in other
    assert "secret" not in line + other


def test_a_reply_in_parts_is_read_without_its_reasoning(server):
    parts = [{"type": "text", "text": "Action: stand"}, {"type": "thinking", "text": "\nAction: hit"}]
    server.fault = lambda number: (200, completion(parts), {})
    summary = evaluate("blackjack", model="openai:m", base_url=server.url, hands=2).summary
    assert (summary["actions"], summary["fallbacks"]) == ({"stand": 2}, 0)
