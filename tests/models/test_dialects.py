"""Servers that want a request spelled another way, or that fail for one prompt alone."""

import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
from loopback import Server, completion, error
from served_runs import ASK, KEY, ask, files_with, model_on, play

from agentpro import AgentProError, ServedModel, evaluate
from agentpro.core.model import CUT_OFF, UNPARSED, Request
from agentpro.core.sync import wait
from agentpro.models import ModelSettings
from agentpro.models.served import model as served
from agentpro.models.served.dialect import REPLY_LIMIT

STAND = completion("Action: stand")
BOTH = "`temperature` and `top_p` cannot both be specified for this model."
LIMIT_REACHED = "The message could not be finished, as max_tokens was reached."


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(served, "_FIRST_BACKOFF", 0.005)


def refuse_when(server, is_refused, message, status=400):
    server.fault = lambda number: error(status, message) if is_refused(server.bodies[number - 1]) else None


def test_a_template_with_no_system_role_gets_the_same_words_from_the_user(server):
    refuse_when(server, lambda body: body["messages"][0]["role"] == "system", "System role not supported")
    summary = play(server).summary
    system, user = server.bodies[0]["messages"]
    assert [user | {"content": f"{system['content']}\n\n{user['content']}"}] in [
        body["messages"] for body in server.bodies
    ]
    assert summary["fallbacks"] == 0
    assert "refuses the system role" in str(summary["warnings"])


def test_a_blank_turn_is_never_sent(server):
    turns = [("user", "Legal actions: hit."), ("assistant", " \n"), ("user", "Again.")]
    wait(model_on(server).generate(Request(tuple({"role": role, "content": text} for role, text in turns))))
    assert all(message["content"].strip() for message in server.bodies[0]["messages"])


@pytest.mark.parametrize(
    ("status", "message", "problem"),
    [(400, LIMIT_REACHED, CUT_OFF), (500, "Failed to parse input at pos 12", UNPARSED)],
)
def test_a_situation_that_always_fails_is_a_fallback(server, status, message, problem):
    refuse_when(server, lambda body: body["messages"][1] == server.bodies[0]["messages"][1], message, status)
    run = play(server, hands=6)
    [fallback] = [made for hand in run.hands() for made in hand.decisions if made.fallback]
    assert (run.summary["hands"], run.call(fallback.calls[0])["problem"]) == (6, problem)


def test_a_wrong_path_stops_the_run_at_once(server):
    server.fault = lambda number: (200, {"error": "Unexpected endpoint (POST /chat/completions)"}, {})
    with pytest.raises(AgentProError, match="ends in /v1"):
        play(server, hands=200)
    assert len(server.bodies) <= 2


def test_a_lasting_fault_is_not_tried_for_every_hand(server):
    server.fault = lambda number: (200, {"error": "something else"}, {})
    with pytest.raises(AgentProError, match="something else"):
        play(server, hands=200)
    assert len(server.bodies) <= 2 * 6


def test_a_model_that_is_loading_is_waited_for_until_the_timeout(server):
    server.fault = lambda number: error(503, "Loading model") if number < 20 else None
    assert ask(model_on(server, retries=0))[0].text.startswith("Action:")
    server.fault = lambda number: error(503, "Loading model")
    with pytest.raises(AgentProError, match="raise --timeout"):
        ask(model_on(server, retries=0, timeout=0.5))


def test_requests_that_outgrow_a_shared_cache_are_sent_fewer_at_a_time(server):
    running, lock = set(), threading.Lock()

    def three_fit(number):
        with lock:
            running.add(number)
            if len(running) > 3:
                running.clear()
        time.sleep(0.02)
        with lock:
            if number not in running:
                return error(500, "Context size has been exceeded.")
            running.remove(number)

    server.fault = three_fit
    assert len(ask(model_on(server), 80)) == 80
    assert len(server.bodies) < 2 * 80


def test_the_seed_is_sent_until_the_server_refuses_it(server):
    model = model_on(server, retries=0)
    wait(model.generate(replace(ASK, seed=2**40 + 7)))
    assert server.bodies[0]["seed"] == 7
    refuse_when(server, lambda body: "seed" in body, 'Unknown name "seed": Cannot find field.')
    assert [reply.dropped for reply in ask(model, 3)] == [""] * 3


@pytest.mark.parametrize(
    ("refused", "message", "kept"),
    [
        ({"top_p"}, BOTH, {"temperature"}),
        ({"temperature", "top_p"}, "Unsupported parameters: temperature, top_p", set()),
    ],
)
def test_only_a_setting_that_the_user_did_not_give_is_dropped(server, refused, message, kept):
    refuse_when(server, lambda body: refused & body.keys(), message)
    given = ModelSettings(base_url=server.url, temperature=1, top_p=0.95)
    model = ServedModel("openai:m", given.changed(optional=("temperature", "top_p")))
    warnings = evaluate("blackjack", model=model, hands=2, report=False).summary["warnings"]
    assert server.bodies[-1].keys() & {"temperature", "top_p"} == kept
    assert f"refuses {' and '.join(sorted(refused))}," in str(warnings)
    with pytest.raises(AgentProError, match="Leave top_p unset"):
        ask(ServedModel("openai:m", given))


def test_a_runaway_reply_is_bounded_and_a_reasoning_model_gets_more_room(server):
    server.fault = lambda number: (200, completion("and so " * 900, "length"), {})
    assert ask(model_on(server))[0].problem == CUT_OFF
    assert [body["max_tokens"] for body in server.bodies] == [REPLY_LIMIT]

    thinking = 200, completion("", "length", reasoning="Well"), {}
    server.fault = lambda number: thinking if server.bodies[-1]["max_tokens"] < 9000 else (200, STAND, {})
    assert ask(model_on(server))[0].text == "Action: stand"
    assert [body["max_tokens"] for body in server.bodies[1:]] == [2048, 4096, 8192, 16384]
    assert ask(model_on(server, max_tokens=50))[0].problem == CUT_OFF


def test_the_usual_limit_gives_way_to_a_smaller_context(server):
    message = "This model's maximum context length is 2048 tokens. However, you requested 2348 tokens."
    refuse_when(server, lambda body: "max_tokens" in body, message)
    assert ask(model_on(server))[0].text.startswith("Action:")
    with pytest.raises(AgentProError, match="maximum context"):
        ask(model_on(server, max_tokens=2048))


@pytest.mark.parametrize(
    ("entries", "context"),
    [
        ([{"id": "other", "max_model_len": 9}, {"id": "m", "max_model_len": 32768}], 32768),
        ([{"id": "file.gguf", "meta": {"n_ctx": 4096, "n_ctx_train": 65536}}], 4096),
        ([{"id": "m"}, None], None),
    ],
    ids=["vllm", "llama-server", "openai"],
)
def test_a_server_is_asked_for_its_context(server, entries, context):
    server.pages["/v1/models"] = {"data": entries}
    assert wait(model_on(server).find_context()) == context


def test_ollama_is_found_by_its_own_variable_and_asked_for_its_context(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
    assert wait(ServedModel("ollama:m").find_context()) == 4096
    server.pages["/api/generate"] = {"done": True}
    server.pages["/api/ps"] = {"models": [{"name": "m:latest", "context_length": 32768}]}
    assert wait(ServedModel("ollama:m").find_context()) == 32768


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://localhost:11434/v1"),
        (":8000", "http://localhost:8000/v1"),
        (' "gpu-box" ', "http://gpu-box:11434/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("https://example.org/ollama/", "https://example.org/ollama/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    """Only the settings are looked at: nothing connects."""
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ServedModel("ollama:m").endpoint.url == url


def test_a_key_that_could_be_meant_for_two_servers_is_refused(server, monkeypatch):
    """Only the settings are looked at: nothing connects."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("LOCAL_KEY", KEY)
    with pytest.raises(AgentProError, match="Give it a base_url"):
        ServedModel("openai:m", api_key_env="LOCAL_KEY")


def test_extra_headers_are_sent_and_kept_secret(server, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", f"Token {KEY}")
    lines = f'model = "openai:m"\nbase_url = "{server.url}"\nheaders_env = {{ X-Gateway = "GATEWAY_KEY" }}'
    Path("models.toml").write_text(f"[models.mine]\n{lines}", encoding="utf-8")
    server.fault = lambda number: (200, completion(f"{KEY}\nAction: stand"), {})
    evaluate("blackjack", model="mine", config="models.toml", hands=1)
    assert server.headers[0]["x-gateway"] == f"Token {KEY}"
    assert not files_with("0123456789")

    with Server() as other:
        server.fault = lambda number: (307, "", {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(AgentProError, match="redirects"):
            ask(model_on(server, headers_env={"X-Gateway": "GATEWAY_KEY"}))
    assert not other.bodies
