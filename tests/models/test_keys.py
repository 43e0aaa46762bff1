"""Keys reach their own server, and no file, message or other server."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest
from helpers import refusal
from hypothesis import given
from hypothesis import strategies as st
from loopback import Server, completion, error
from served_runs import KEY, ask, files_with, model_on, play, seeded

from agentpro import open_run
from agentpro.models.secrets import Redactor


def test_no_request_carries_its_key_through_a_redirect_to_another_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Server() as other:
        server.fault = lambda number: (307, "", {"Location": f"{other.url}/chat/completions"})
        model = model_on(server, api_key_env="OPENAI_API_KEY")
        ask(model)
        ask(model)
    assert (len(server.bodies), len(other.bodies)) == (2, 2)
    assert (server.keys, other.keys) == ({f"Bearer {KEY}"}, {None})


def test_a_key_in_the_extra_body_is_sent_but_never_written(server, cli):
    server.fault = lambda number: (200, completion(f"{KEY}\nAction: stand", reasoning=KEY), {})
    body = json.dumps({"top_k": 5, "source": [{"authentication": {"api_key": KEY}}]})
    line = f"table blackjack --models openai:m --methods vanilla --hands 2 --base-url {server.url} --out t"
    result = cli(line, "--extra-body", body)
    assert KEY in json.dumps(server.bodies[0])
    assert "top_k" in open_run(next(Path("t").glob("vanilla*"))).summary["model"]
    assert KEY not in result.out + result.err
    assert not files_with("0123456789")


@pytest.mark.parametrize("place", ["/{}/v1", "/v1?key={}"])
def test_a_key_in_the_base_url_is_not_echoed(server, cli, place):
    url = server.url.replace("/v1", place.format(quote(KEY, safe="")))
    server.fault = lambda number: error(404, f"No route for {server.paths}")
    line = refusal(cli("play blackjack --model openai:m --hands 1 --base-url", url))
    assert "No route" in line
    assert "0123456789" not in line


def test_a_key_echoed_with_json_escapes_is_not_stored(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    echo = json.dumps(completion(f"{KEY}\nAction: stand")).replace("/", "\\/").replace("+", "\\u002B")
    server.fault = lambda number: (200, echo, {})
    assert play(server).summary["fallbacks"] == 0
    assert not files_with("0123456789")


escapes = st.sampled_from(["{0}", "\\u{1:04x}", "\\\\u{1:04X}", "%{1:02X}", "&#{1};"])


@seeded
@given(st.lists(escapes, min_size=len(KEY), max_size=len(KEY)))
def test_a_key_is_hidden_however_its_characters_are_escaped(forms):
    spelled = "".join(
        form.format(character, ord(character)) for form, character in zip(forms, KEY, strict=True)
    )
    assert Redactor([KEY])(f"bad key {spelled}.") == "bad key [key]."
