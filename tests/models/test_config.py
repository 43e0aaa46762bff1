"""Named models, provider shorthands and `check model`."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import refusal
from loopback import Server, completion, error, sensible

from agentpro import AgentProError, LocalModel, Policy, ServedModel, evaluate, learn, open_run, play, table
from agentpro.models import DEFAULT_MODEL
from agentpro.models.config import read_config
from agentpro.models.providers import PROVIDERS


@pytest.fixture(autouse=True)
def no_provider_is_set_up(monkeypatch):
    for provider in PROVIDERS.values():
        monkeypatch.delenv(provider.key_variable, raising=False)
        monkeypatch.delenv(provider.url_variable, raising=False)


def config(text):
    Path("models.toml").write_text(text, encoding="utf-8")
    return "models.toml"


def entry(name, server, more=""):
    return f'[models.{name}]\nmodel = "openai:m"\nbase_url = "{server.url}"\n{more}\n'


def test_one_table_runs_three_roles_on_three_servers_with_three_keys(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
    roles = {"player": 1, "teacher": 10, "rival": 0}
    with ExitStack() as stack:
        servers, text = {role: stack.enter_context(Server()) for role in roles}, ""
        for role, price in roles.items():
            monkeypatch.setenv(f"{role.upper()}_KEY", f"key-of-{role}")
            more = f'api_key_env = "{role.upper()}_KEY"\ninput_price = {price}\noutput_price = 0\n'
            text += entry(role, servers[role], more + f"extra_body = {{ role = '{role}' }}")
        line = (
            f"table holdem --config {config(text)} --models player --reflector teacher --opponents cot@rival "
            "--methods vanilla,reflexion --hands 4 --train-deals 6 --trials 1 --max-cost 9 --out t"
        )
        result = cli(line)
        assert result.status == 0, result.err
        sent = {role: len(server.bodies) for role, server in servers.items()}
        assert cli(line).status == 0

    for role, server in servers.items():
        assert server.keys == {f"Bearer key-of-{role}"}
        assert {body["role"] for body in server.bodies} == {role}
        assert len(server.bodies) == sent[role]
        assert all(("Reflection:" in json.dumps(body)) == (role == "teacher") for body in server.bodies)
    cost = sum(open_run(file.parent).summary["cost"] for file in Path("t").glob("*/run.db"))
    assert cost == pytest.approx(
        sum(price * servers[role].prompt_tokens / 1e6 for role, price in roles.items())
    )
    assert not [file for file in Path("t").rglob("*") if file.is_file() and b"key-of" in file.read_bytes()]


def test_flags_fill_in_what_a_named_model_leaves_out_but_never_a_key_or_an_address(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: key-of-openai\nAuthorization: key-of-openai")
    file = config(entry("mine", server, "temperature = 0.5"))
    flags = {"temperature": 1, "max_tokens": 7, "extra_body": {"api_key": "key-of-openai"}}
    evaluate("blackjack", model=" Mine ", config=file, hands=1, **flags)
    assert server.bodies[0] | {"messages": 0, "seed": 0} == {
        "seed": 0,
        "model": "m",
        "messages": 0,
        "temperature": 0.5,
        "max_tokens": 7,
        "stream": False,
    }
    assert "of-openai" not in str(server.headers)


def test_prompts_are_cut_to_each_models_own_context(server):
    with Server() as roomy:
        file = config(entry("small", server, "context_tokens = 3000") + entry("large", roomy))
        policy = Policy(game="blackjack", memory=[{"text": "word " * 900}])
        for name in "small", "large":
            evaluate("blackjack", model=name, config=file, policy=policy, hands=1)
    assert str(server.bodies[0]).count("word") < 400 < 900 <= str(roomy.bodies[0]).count("word")


def test_the_ranker_and_the_reflector_have_their_own_servers_and_contexts(server):
    with Server() as ranking, Server() as reflecting:
        file = config(
            entry("player", server)
            + entry("ranker", ranking)
            + entry("teacher", reflecting, "context_tokens = 1024")
        )
        roles = {"model": "player", "ranker": "ranker", "reflector": "teacher", "config": file}
        server.fault = lambda number: (200, completion(f"Thought: {'word ' * 300}\nAction: stand"), {})
        run = learn(
            "blackjack", method="erl", agent="cot", k=1, train_deals=3, hands=2, report=False, **roles
        )
    calls = {purpose: usage["calls"] for purpose, usage in run.summary["usage"].items()}
    assert calls == {
        "act": len(server.bodies),
        "rank": len(ranking.bodies),
        "reflect": len(reflecting.bodies),
    }
    assert 0 < str(reflecting.bodies[0]).count("word") < 130


def test_a_models_own_prices_outlast_a_rerun_and_limit_a_whole_table(server):
    server.fault = lambda number: (200, completion("Action: stand"), {})
    text = entry("a", server, "input_price = 1e4\noutput_price = 0") + entry("b", server)
    with pytest.raises(AgentProError, match="needs the prices of b"):
        table("blackjack", config=config(text), models="a,b", methods="vanilla", max_cost=7, out="t")
    assert not server.bodies
    assert not Path("t").exists()

    options = {"models": "a,b", "methods": "vanilla,rule", "hands": 5, "out": "t"}
    rows = table(
        "blackjack", config=config(text + "input_price = 2e4\noutput_price = 0"), max_cost=7, **options
    )
    assert [row.summary["cost"] for row in rows] == [5, None, 2]
    assert "unknown" not in str(rows)
    rows = table("blackjack", config=config(entry("a", server) + entry("b", server)), **options)
    assert [row.summary["cost"] for row in rows] == [5, None, 10]


def test_a_cost_that_is_unknown_for_want_of_one_models_prices_says_so(server):
    file = config(entry("a", server, "input_price = 1\noutput_price = 1") + entry("b", server))
    summary = evaluate(
        "leduc-holdem", config=file, model="a", opponents="cot@b", hands=4, report=False
    ).summary
    assert summary["cost"] is None
    assert "Give prices, which may be 0, for b (openai:m)." in str(summary["warnings"])


def test_a_name_for_the_tiny_default_model_keeps_its_brief_prompts():
    file = config(f"[models.tiny]\nmodel = '{DEFAULT_MODEL}'\n[models.other]\nmodel = 'hf:other/model'")
    runs = [
        evaluate("blackjack", model=name, config=file, max_calls=0, report=False)
        for name in ("tiny", "other")
    ]
    assert [run.settings.get("wording", "brief") for run in runs] == ["brief", "full"]


def test_a_key_passed_to_the_papers_functions_goes_only_to_openai(server, monkeypatch):
    monkeypatch.setenv("VLLM_BASE_URL", server.url)
    play(1, "vllm:m", "Vanilla", "first", key="key-of-openai")
    assert server.keys == {"Bearer keyless"}


def test_two_servers_that_name_their_models_alike_are_kept_apart(server):
    with Server() as other:
        player, reflector = (ServedModel("openai:m", base_url=one.url) for one in (server, other))
        assert player.name != reflector.name
        learn(
            "blackjack", method="erl", model=player, reflector=reflector, train_deals=2, hands=1, report=False
        )
    assert len(other.bodies) == 2


def test_a_file_is_read_as_people_type_it():
    Path("sub/weights").mkdir(parents=True)
    text = '\ufeff[Models."GPT-4.1"]\r\nModel = " OpenAI: gpt-4.1"\r\nmax-tokens = 9\r\n'
    Path("sub/my models.toml").write_bytes(f'{text}[Models.own]\r\nmodel = "hf:weights"\r\n'.encode())
    models = read_config("sub/my models.toml")
    assert (models["gpt-4.1"].spec, models["gpt-4.1"].settings) == ("openai:gpt-4.1", {"max_tokens": 9})
    assert models["own"].spec == f"hf:{Path('sub/weights')}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# to do", "names no model"),
        ("[models.a", "not valid TOML"),
        ("[model.a]", "Did you mean 'models'"),
        ("[models]\na = 1", "must be a table"),
        ("[models.a]\ntemperature = 1", "needs a line"),
        ("[models.gpt-4.1]\nmodel = 'openai:m'", "in quotes"),
        ("[models.'a@b']\nmodel = 'openai:m'", "may hold only"),
        ("[models.a]\nmodel = 'gpt-4'", "Unknown model"),
        ("[models.a]\nmodel = 'openai:m'\n[models.A]\nmodel = 'openai:n'", "Another model"),
        ("[models.a]\nmodel = 'openai:m'\ntemprature = 1", "Did you mean 'temperature'"),
        ("[models.a]\nmodel = 'openai:m'\nspec = 1", "Unknown setting"),
        ("[models.a]\nmodel = 'openai:m'\ntemperature = 'hot'", "temperature"),
        ("[models.a]\nmodel = 'openai:m'\nextra_body = {at = 2020-01-01}", "not JSON"),
        ("[models.a]\nmodel = 'openai:m'\nthink = true", "for local models"),
        ("[models.a]\nmodel = 'hf:m'\nrpm = 5", "for served models"),
        ("[models.a]\nmodel = 'openai:m'\napi_key = 'sk-planted'", "api_key_env"),
        ("[models.a]\nmodel = 'openai:m'\napi_key_env = 'sk-planted'", "environment variable"),
        ("[models.a]\nmodel = 'openai:m'\napi_key_env = 'NO_SUCH_KEY'", "NO_SUCH_KEY, which is not set"),
        ("[models.a]\nmodel = 'openai:m'\ninput_price = 1", "output_price"),
        ("[models.ab]\nmodel = 'openai:m'", "Did you mean 'ab'"),
    ],
)
def test_a_bad_file_gets_one_line(cli, text, cause):
    line = refusal(cli(f"play blackjack --model a --max-calls 0 --config {config(text)}"))
    assert cause in line
    assert "planted" not in line


@pytest.mark.parametrize(
    ("provider", "variable", "url"),
    [
        ("ollama", "OLLAMA_API_KEY", "http://localhost:11434/v1"),
        ("vllm", "VLLM_API_KEY", "http://localhost:8000/v1"),
        ("llamacpp", "LLAMA_API_KEY", "http://localhost:8080/v1"),
        ("openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"),
        ("deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com"),
        ("dashscope", "DASHSCOPE_API_KEY", "https://dashscope.aliyuncs.com/compatible-mode/v1"),
        ("gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1"),
    ],
)
def test_a_shorthand_has_its_own_address_and_key(monkeypatch, provider, variable, url):
    """Only the settings are looked at: nothing connects."""
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    if url.startswith("https"):
        with pytest.raises(AgentProError, match=variable):
            ServedModel(f"{provider}:a/b:c")
    else:
        assert ServedModel(f"{provider}:a/b:c").endpoint.key == ""
    monkeypatch.setenv(variable, "its-own")
    endpoint = ServedModel(f"{provider}:a/b:c").endpoint
    assert (endpoint.url, endpoint.key) == (url, "its-own")


def test_a_flag_that_could_misdirect_a_key_serves_only_one_provider(server, monkeypatch):
    with Server() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
        monkeypatch.setenv("VLLM_BASE_URL", other.url.removesuffix("/v1"))
        monkeypatch.setenv("VLLM_API_KEY", "key-of-vllm")
        options = {"model": "openai:m", "opponents": "vanilla@vllm:a/b:c", "hands": 4, "report": False}
        evaluate("leduc-holdem", **options)
        for flag in {"base_url": server.url}, {"extra_body": {"api_key": "key-of-someone"}}:
            with pytest.raises(AgentProError, match="more than one provider"):
                evaluate("leduc-holdem", **options, **flag)
            with pytest.raises(AgentProError, match="more than one provider"):
                table("blackjack", models="openai:m,vllm:m", methods="vanilla", **flag)
        evaluate("blackjack", model="vllm:m", base_url=f"{other.url}/moved", hands=1, report=False)
    assert (server.keys, other.keys) == ({"Bearer key-of-openai"}, {"Bearer key-of-vllm"})
    assert other.bodies[0]["model"] == "a/b:c"
    assert other.paths == {"/v1/chat/completions", "/v1/moved/chat/completions"}


def test_two_base_urls_are_refused(server, cli):
    line = f"play blackjack --model openai:a --base-url {server.url} --BASE-URL={server.url}/other"
    assert "--config" in refusal(cli(line))
    assert not server.bodies


def test_each_class_refuses_the_others_spec():
    for kind, spec in (ServedModel, "hf:m"), (LocalModel, "vllm:m"):
        with pytest.raises(AgentProError, match="Use "):
            kind(spec)


def counting(server, context=10**6):
    def answer(number):
        body = server.bodies[number - 1]
        usage = {"prompt_tokens": min(context, len(str(body)) // 4), "completion_tokens": 5}
        return 200, completion(sensible(body)) | {"usage": usage, "model": "m-1"}, {}

    return answer


def test_check_model_passes_a_sound_server(server, cli):
    server.fault = counting(server)
    result = cli(f"check model mine --json --config {config(entry('mine', server))}")
    findings = json.loads(result.out)["findings"]
    assert (result.status, len(server.bodies), [found for found in findings if found["advice"]]) == (0, 8, [])
    assert {body["max_tokens"] for body in server.bodies} == {2048}
    assert all(words in result.out for words in ("answers as m-1", "calls per minute", "both beliefs read"))


def test_check_model_says_what_to_change(server, cli):
    line = f"check model openai:m --base-url {server.url}"
    for fault, advice in (
        (counting(server, context=4096), "Raise the server's context"),
        (
            lambda number: error(500, "no memory") if len(str(server.bodies[-1])) > 9000 else None,
            "cause above",
        ),
        (lambda number: (200, completion("Let me", "length"), {}), "Raise max_tokens"),
        (lambda number: (200, completion(None, reasoning="hit", usage=False), {}), "reasoning parser"),
        (lambda number: error(401, "bad key"), "Check OPENAI_API_KEY"),
    ):
        server.fault = fault
        result = cli(line)
        assert result.status == 1
        assert advice in " ".join((result.out + result.err).split())
