"""A run is of the model that was named, and not of a filter's outage."""

import pytest
from loopback import completion, error
from served_runs import play

from agentpro import AgentProError, table
from agentpro.report import words

STAND = completion("Action: stand")
FLAGGED = error(400, "Invalid prompt: your prompt was flagged by the usage policy.")


def answer_as(server, name, **more):
    server.fault = lambda number: (200, STAND | {"model": name(server.bodies[number - 1]), **more}, {})


def two_models(server):
    options = {"methods": "vanilla", "hands": 2, "base_url": server.url, "report": False}
    return table("blackjack", models="openai:big,openai:small", **options)


def test_two_names_for_one_model_stop_a_table(server):
    answer_as(server, lambda body: "tiny-chat")
    with pytest.raises(AgentProError, match=r"openai:big and openai:small are one model.*tiny-chat"):
        two_models(server)


def test_a_dated_version_of_each_name_is_normal_and_is_shown_with_its_provider(server):
    answer_as(server, lambda body: f"{body['model']}-2026-01-31", provider="Acme")
    big, _ = two_models(server)
    assert words.facts(big.summary)["Answered by"] == "big-2026-01-31 via Acme (2 calls)"


def test_a_change_of_model_stops_the_run_until_the_first_is_back(server):
    answer_as(server, lambda body: "m-may")
    play(server, hands=2)
    answer_as(server, lambda body: "m-june")
    with pytest.raises(AgentProError, match="m-may answered before, and m-june answers now"):
        play(server)
    answer_as(server, lambda body: "m-may")
    assert play(server).summary["served_models"] == {"openai:m": {"m-may": 3}}


@pytest.mark.parametrize("answered_first", [0, 50])
def test_an_outage_of_the_filter_stops_the_run(server, answered_first):
    server.fault = lambda number: FLAGGED if number > answered_first else (200, STAND, {})
    with pytest.raises(AgentProError, match=r"refused \d+ of \d+ calls: Invalid prompt.*ask them again"):
        play(server, hands=200, concurrency=4)
    assert len(server.bodies) < answered_first + 30


def test_prompts_that_are_always_refused_never_stop_a_run(server):
    server.fault = lambda number: FLAGGED if "hard 16" in str(server.bodies[number - 1]) else (200, STAND, {})
    first, again = (play(server, hands=80).summary for _ in range(2))
    assert first["fallbacks"] == again["fallbacks"] > 3
    assert "A rerun asks again" in str(again["warnings"])
