"""Gateways, proxies, quotas and headers, each played by a mock on loopback."""

import gzip
import json
import logging
import os

import pytest
from loopback import RESET, Server, completion, error
from served_runs import KEY, ask, model_on, play

from agentpro import AgentProError, ServedModel, evaluate
from agentpro.core.model import CUT_OFF
from agentpro.core.sync import wait
from agentpro.models.served import model as served

STAND = completion("Action: stand")
WHOLE = 200, STAND, {}
EVENTS = {"Content-Type": "text/event-stream"}
CHUNKS = [
    {"choices": [{"delta": {"content": "Action: "}}]},
    {"choices": [{"delta": {"content": "stand"}, "finish_reason": "stop"}]},
]
STREAM = 200, "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in CHUNKS) + "data: [DONE]\n\n", EVENTS
WITH_AN_END_MARK = 200, json.dumps(STAND) + "data: [DONE]\n\n", EVENTS
HABITS = {
    "streams unless told not to": lambda stream, _: WHOLE if stream is False else STREAM,
    "ends a whole reply like a stream": lambda stream, _: WHOLE if stream is False else WITH_AN_END_MARK,
    "always streams": lambda *_: STREAM,
    "only streams": lambda stream, _: STREAM if stream else error(400, "Stream must be set to true"),
    "compresses": lambda *_: (200, gzip.compress(json.dumps(STAND).encode()), {"Content-Encoding": "gzip"}),
    "drops connections": lambda _, number: WHOLE if number % 3 else RESET,
}


@pytest.fixture(autouse=True)
def quick_retries_and_no_proxy(monkeypatch):
    monkeypatch.setattr(served, "_FIRST_BACKOFF", 0.005)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("habit", HABITS)
def test_a_gateways_habit_costs_no_move(server, habit):
    server.fault = lambda number: HABITS[habit](server.bodies[number - 1].get("stream"), number)
    summary = play(server, hands=10, concurrency=1).summary
    assert (summary["actions"], summary["fallbacks"]) == ({"stand": 10}, 0)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_server_on_this_machine_is_reached_without_the_proxy(server, monkeypatch, scheme):
    with Server() as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"{scheme}://127.0.0.1:{proxy.server_port}")
        ask(model_on(server))
    assert (len(proxy.bodies), len(server.bodies)) == (0, 1)


def test_any_other_is_reached_through_the_proxy_whose_refusal_is_named(server, monkeypatch):
    """The mock is the proxy, so nothing else is contacted."""
    monkeypatch.setenv("ALL_PROXY", f"127.0.0.1:{server.server_port}")
    ask(model_on(server, base_url="http://model.invalid/v1"))
    assert server.paths == {"http://model.invalid/v1/chat/completions"}
    server.fault = lambda number: (407, "Proxy Authentication Required", {})
    with pytest.raises(AgentProError, match=r"407.*Check the proxy"):
        ask(model_on(server, base_url="http://model.invalid/v1"))
    with pytest.raises(AgentProError, match=r"the proxy answered: 501.*Check the proxy"):
        ask(model_on(server, base_url="https://model.invalid/v1", retries=0))
    monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{server.server_port}")
    with pytest.raises(AgentProError, match="this environment's proxy"):
        ask(model_on(server, base_url="http://model.invalid/v1"))


def reasoning_for(tokens, server, quota=10**6, refusal=None):
    def answer(number):
        limit = server.bodies[number - 1]["max_tokens"]
        if limit > quota:
            return refusal
        reply = completion("Action: stand", "stop" if tokens <= limit else "length", reasoning="Well.")
        return 200, reply | {"usage": {"prompt_tokens": 100, "completion_tokens": min(tokens, limit)}}, {}

    server.fault = answer


@pytest.mark.parametrize(
    "refusal",
    [
        error(413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000"),
        error(429, "Request too large for m on tokens per min (TPM): Limit 6000"),
        error(402, "This request requires more credits, or fewer max_tokens."),
    ],
    ids=["groq", "openai", "openrouter"],
)
def test_a_reasoning_model_works_on_a_small_quota(server, refusal):
    model = model_on(server)
    reasoning_for(300, server, 6000, refusal)
    assert not any(reply.problem for reply in ask(model, 4))
    assert {body["max_tokens"] for body in server.bodies} == {2048}
    reasoning_for(9000, server, 6000, refusal)
    assert ask(model)[0].problem == CUT_OFF
    reasoning_for(3000, server, 6000, refusal)
    assert not ask(model)[0].problem


def test_a_reply_that_was_cut_off_and_asked_for_again_is_paid_for(server):
    reasoning_for(3000, server)
    for _ in range(2):
        summary = play(server, hands=1, input_price=0, output_price=1e6).summary
        assert (summary["total_calls"], len(server.bodies)) == (2, 2)
        assert summary["cost"] == summary["cost_per_hand"] == 2048 + 3000
    assert play(server, hands=1, max_calls=1, model="openai:other").summary["total_calls"] == 1
    assert len(server.bodies) == 3


def test_azure_takes_its_version_and_an_entra_token_from_the_environment(server, monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("/v1"))
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", KEY)
    monkeypatch.setenv("OPENAI_API_VERSION", "7")
    ask(ServedModel("azure:mine"))
    assert server.paths == {"/openai/deployments/mine/chat/completions?api-version=7"}
    assert (server.keys, server.headers[0].get("api-key")) == ({f"Bearer {KEY}"}, None)


def test_openais_headers_go_to_openai_whatever_the_key_and_to_no_other_provider(server, monkeypatch):
    for name in "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID":
        monkeypatch.setenv(name, "of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: of-openai\nAuthorization: of-openai")
    monkeypatch.setenv("OWN_KEY", KEY)
    at_openai = ServedModel("openai:m", api_key_env="OWN_KEY").endpoint.headers  # Nothing connects.
    assert at_openai["openai-organization"] == at_openai["openai-project"] == "of-openai"

    own = {"base_url": server.url, "api_key_env": "OWN_KEY"}
    for spec in "openai:m", "deepseek:m", "azure:m":
        ask(ServedModel(spec, **own))
    ask(ServedModel("azure:m", **own | {"base_url": server.url.replace("/v1", "?api-version=1")}))
    assert len(server.headers) == 4
    assert "of-openai" not in str(server.headers)


def test_a_key_in_the_url_reaches_no_log(server, caplog):
    caplog.set_level(logging.INFO)
    ask(model_on(server, base_url=f"{server.url}?key=0123456789abcdef"))
    assert "0123456789" in str(server.paths)
    assert "0123456789" not in caplog.text


def test_a_router_may_answer_with_any_model(server):
    server.fault = lambda number: (200, STAND | {"model": f"m{number % 2}"}, {})
    model = ServedModel("openrouter:openrouter/auto", base_url=server.url)
    summary = evaluate("blackjack", model=model, hands=4, report=False).summary
    assert summary["served_models"] == {model.name: {"m0": 2, "m1": 2}}


def test_lm_studio_and_ollamas_cloud_are_asked_for_their_contexts(server):
    server.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "organization_owner"}]}
    loaded = {"id": "m", "max_context_length": 131072, "loaded_context_length": 4096}
    server.pages["/api/v0/models"] = {"data": [loaded]}
    assert wait(model_on(server).find_context()) == 4096
    server.pages["/api/show"] = {"model_info": {"general.architecture": "a", "a.context_length": 131072}}
    assert wait(ServedModel("ollama:m:120b-cloud", base_url=server.url).find_context()) == 131072
