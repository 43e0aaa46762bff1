"""The habits of real servers, each played by a mock on loopback."""

import json
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import suppress

import pytest
from helpers import refusal
from hypothesis import given
from hypothesis import strategies as st
from loopback import TRICKLE, Server, completion, error
from served_runs import KEY, ask, files_with, model_on, play, seeded

from agentpro import AgentProError, evaluate
from agentpro.core.model import CUT_OFF
from agentpro.models import ServedModel
from agentpro.models.served import model as served
from agentpro.models.served.completions import read_completion
from agentpro.models.served.context import TruncationCheck
from agentpro.models.served.faults import Fault, refused

STAND = completion("Action: stand")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(served, "_FIRST_BACKOFF", 0.005)


# --- Faults that last, and faults that pass ---


def test_a_spent_quota_stops_the_run_at_once(server):
    server.fault = lambda number: error(429, "You exceeded your quota", code="insufficient_quota")
    with pytest.raises(AgentProError, match=r"exceeded your quota.*Add credit"):
        play(server, hands=200)
    assert len(server.bodies) <= 4


def test_a_quota_of_tokens_per_minute_is_waited_for(server):
    throttled = error(429, "Quota exceeded. See error-code#token-limit", code="insufficient_quota")
    server.fault = lambda number: throttled if number == 1 else None
    assert ask(model_on(server))[0].text.startswith("Action:")


def test_a_lasting_rate_limit_shows_without_a_try_for_every_hand(server):
    server.fault = lambda number: error(429, "slow down")
    with pytest.raises(AgentProError, match="429"):
        play(server, hands=200, retries=2)
    assert len(server.bodies) < 30


def test_a_402_is_retried_only_if_it_says_when(server):
    server.fault = lambda number: error(402, "too much in flight") if number == 1 else None
    assert ask(model_on(server))[0].text.startswith("Action:")
    server.fault = lambda number: (402, {"error": {"message": "no credit"}}, {})
    with pytest.raises(AgentProError, match="no credit"):
        ask(model_on(server))
    assert len(server.bodies) == 3


def test_the_timeout_covers_a_reply_that_trickles_in(server):
    server.fault = lambda number: TRICKLE
    with pytest.raises(AgentProError, match=r"no answer in 0\.3 s"):
        ask(model_on(server, timeout=0.3, retries=0))


@pytest.mark.parametrize("reason", ["error", "insufficient_system_resource"])
def test_a_reply_that_the_server_broke_off_is_retried_and_never_stored(server, reason):
    broken = 200, completion("Action: hit, broken off", reason), {}
    server.fault = lambda number: broken
    with pytest.raises(AgentProError, match=reason):
        play(server, retries=1)
    sent = len(server.bodies)
    server.fault = lambda number: broken if number == sent + 1 else (200, STAND, {})
    summary = play(server).summary
    assert (summary["actions"], summary["fallbacks"], summary["total_calls"]) == ({"stand": 3}, 0, 3)
    assert not files_with("broken off")


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "The response was filtered.", code="content_filter"),
        error(403, 'This model requires moderation. Your input was flagged for "gambling".'),
        (200, {"choices": [{"finish_reason": "content_filter"}]}, {}),
        (200, completion(None), {}),
    ],
    ids=["azure", "openrouter", "no message", "null content"],
)
def test_a_filtered_or_empty_reply_is_counted_and_the_run_goes_on(server, answer):
    server.fault = lambda number: answer
    assert play(server, max_calls=2).summary["total_calls"] == len(server.bodies) == 2
    summary = play(server).summary
    assert (summary["hands"], summary["fallbacks"], summary["total_calls"]) == (3, 3, 9)


# --- The number in flight ---


def test_a_one_slot_server_is_not_flooded(server):
    slot = threading.Lock()

    def one_at_a_time(number):
        with slot:
            time.sleep(0.025)

    server.fault = one_at_a_time
    assert len(ask(model_on(server, timeout=1), 64)) == 64  # Sent all at once, the last would wait 1.6 s.
    assert len(server.bodies) < 64 + 16


def test_every_request_has_the_query_the_key_and_the_servers_cookie(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model = model_on(server, base_url=f"{server.url}?api-version=7", api_key_env="OPENAI_API_KEY")
    server.fault = lambda number: (200, STAND, {"Set-Cookie": f"visit={number}"})
    for _ in range(3):
        ask(model)
    first, *later = server.headers
    assert later == [first | {"cookie": "visit=1"}, first | {"cookie": "visit=2"}]
    assert (server.paths, server.keys) == ({"/v1/chat/completions?api-version=7"}, {f"Bearer {KEY}"})
    assert server.bodies == server.bodies[:1] * 3


def test_a_wide_server_gets_the_whole_concurrency_and_no_more(server):
    gathered = threading.Barrier(12)
    model, in_flight = model_on(server, concurrency=12, retries=0), []
    ask(model, 3)

    def once_all_are_here(number):
        gathered.wait(20)
        in_flight.append(model.traffic.in_flight)

    server.fault = once_all_are_here
    ask(model, 24)
    assert max(in_flight) == 12


def test_the_progress_line_shows_retries(server, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    server.fault = lambda number: error(503, "busy") if number <= 2 else None
    result = cli(f"play blackjack --model openai:m --base-url {server.url} --hands 3 --no-report")
    assert "2 retries (503)" in result.err


# --- Tokens ---


@pytest.mark.parametrize(
    "cached", [{"prompt_tokens_details": {"cached_tokens": 800}}, {"prompt_cache_hit_tokens": 800}]
)
def test_thinking_and_cached_tokens_are_priced(server, cached):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 6000, **cached}
    server.fault = lambda number: (200, STAND | {"usage": usage}, {})
    prices = {"input_price": 10, "cached_price": 1, "output_price": 20}
    each = (200 * 10 + 800 * 1 + 5000 * 20) / 1e6
    summary = evaluate("blackjack", model=model_on(server, **prices), max_cost=0.3, report=False).summary
    assert (summary["total_calls"], summary["cost"]) == (3, pytest.approx(3 * each))
    assert "--max-cost" in summary["stopped"]


def test_a_prompt_that_the_server_cut_stops_the_run_and_is_asked_again(server):
    def with_context(size):
        def answer(number):
            tokens = min(size, len(json.dumps(server.bodies[number - 1])) // 4)
            return 200, STAND | {"usage": {"prompt_tokens": tokens, "completion_tokens": 3}}, {}

        server.fault = answer
        return play(server, self_model="I am a calm, careful player. " * 150).summary

    with pytest.raises(AgentProError, match=r"read only 512 tokens.*OLLAMA_CONTEXT_LENGTH"):
        with_context(512)
    assert with_context(4096)["model_calls"] == 3


def test_a_slight_cut_shows_when_two_prompts_both_fill_the_context():
    check = TruncationCheck()
    assert [check.was_cut("word " * words, 4096) for words in (4000, 4010, 4900)] == [False, False, True]


# --- Dialects ---


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("/", "/openai/v1/chat/completions"),
        ("/openai/v1/responses", "/openai/v1/chat/completions"),
        ("/openai/responses?api-version=2", "/openai/deployments/mine/chat/completions?api-version=2"),
        ("?api-version=2025-01-01", "/openai/deployments/mine/chat/completions?api-version=2025-01-01"),
        (
            "/openai/deployments/x/chat/completions?api-version=1",
            "/openai/deployments/mine/chat/completions?api-version=1",
        ),
    ],
)
def test_azure_is_reached_by_any_form_of_its_address(server, monkeypatch, given, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("/v1") + given)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    ask(ServedModel("azure:mine", max_tokens=9))
    assert (server.paths, server.headers[0]["api-key"]) == ({path}, KEY)
    assert server.bodies[0]["max_completion_tokens"] == 9


def test_a_model_that_refuses_max_tokens_is_sent_the_newer_name(server):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.fault = lambda number: refusal if "max_tokens" in server.bodies[number - 1] else None
    assert len(ask(model_on(server, max_tokens=9, retries=0), 10)) == 10
    assert sum(body.get("max_completion_tokens") == 9 for body in server.bodies) == 10
    server.fault = lambda number: refusal
    with pytest.raises(AgentProError, match="Unsupported"):
        ask(model_on(server, max_tokens=9))


def events(*deltas, finish_reason="stop"):
    chunks = [{"model": "m-1", "choices": [{"delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"delta": {}, "finish_reason": finish_reason}]})
    chunks.append({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 5}})
    return (
        ": wait\r\n\r\n"
        + "".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks)
        + "data: [DONE]\n"
    )


def test_a_model_that_only_streams_is_streamed(server):
    stream = events({"reasoning_content": "Low."}, {"content": "Action:"}, {"content": " hit"})
    answers = {
        False: error(400, "This model only support stream mode, please enable the stream parameter."),
        True: (200, stream, {"Content-Type": "text/event-stream"}),
    }
    server.fault = lambda number: answers[server.bodies[number - 1].get("stream")]
    [reply] = ask(model_on(server, retries=0))
    assert (reply.text, reply.reasoning, reply.completion_tokens, reply.served_by) == (
        "Action: hit",
        "Low.",
        5,
        "m-1",
    )
    server.fault = lambda number: (200, stream[: stream.index('data: {"choices"')], {})
    with pytest.raises(AgentProError, match="before the reply is finished"):
        ask(model_on(server, retries=0))
    server.fault = lambda number: (200, 'data: {"error": {"message": "it broke"}}\n\n', {})
    with pytest.raises(AgentProError, match="it broke"):
        ask(model_on(server, retries=0))
    server.fault = lambda number: (200, events({"content": "Action: hit"}, finish_reason="model_length"), {})
    assert ask(model_on(server))[0].problem == CUT_OFF


@seeded
@given(st.text(min_size=1), st.integers(1, 5))
def test_a_stream_reads_as_its_text_wherever_it_is_split(text, size):
    units = text.encode("utf-16-le")
    pieces = [
        units[at : at + 2 * size].decode("utf-16-le", "surrogatepass")
        for at in range(0, len(units), 2 * size)
    ]
    assert read_completion([{"choices": [{"delta": {"content": piece}}]} for piece in pieces]).text == text


names = st.sampled_from(
    ["choices", "message", "content", "error", "code", "usage", "prompt_tokens", "metadata", "raw"]
)
documents = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)


@seeded
@given(documents.map(json.dumps))
def test_any_body_is_a_reply_or_a_fault(body):
    assert refused(400, body, {"retry-after": body}).status == 400
    with suppress(Fault, ValueError):
        assert isinstance(read_completion([json.loads(body)]).text, str)


# --- Causes ---


@pytest.mark.parametrize("status", [200, 400])
def test_an_upstream_error_keeps_its_cause(server, status):
    fields = {"code": 400, "metadata": {"raw": "no such tool", "provider_name": "Acme"}}
    server.fault = lambda number: error(status, "Provider returned error", **fields)
    with pytest.raises(AgentProError, match="Acme: no such tool"):
        ask(model_on(server))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_bad_certificate_is_named_and_not_retried():
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x"
    subprocess.run([*make.split(), "-keyout", "key", "-out", "cert"], check=True, capture_output=True)
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Server()
    context.load_cert_chain("cert", "key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    model = model_on(server, base_url=server.url.replace("http", "https"))
    with server, pytest.raises(AgentProError, match=r"self.signed.*SSL_CERT_FILE"):
        ask(model)
    assert model.traffic.retries == 0


def test_a_lone_surrogate_does_not_stop_the_run_and_reasoning_reaches_the_page(server):
    server.fault = lambda number: (
        200,
        completion("\ud83d\nAction: stand", reasoning="Deep \ud83d thought."),
        {},
    )
    run = play(server, report=True)
    call = run.call(next(run.hands()).decisions[0].calls[0])
    assert (run.summary["fallbacks"], call["reasoning"]) == (0, "Deep \ufffd thought.")
    assert " thought." in (run.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("depth", [300, 20_000])
def test_a_deeply_nested_extra_body_gets_one_line(cli, depth):
    body = '{"a":' * depth + "1" + "}" * depth
    assert "nested too deeply" in refusal(cli("play blackjack --model openai:m --extra-body", body))
