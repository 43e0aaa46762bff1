"""What a run cost is right, or is said to be unknown."""

import pytest
from loopback import completion
from served_runs import model_on, play

from agentpro import AgentProError, ServedModel, evaluate

PRICES = {"input_price": 10, "output_price": 20}


def report_usage(server, usage):
    server.fault = lambda number: (200, completion("Action: stand") | {"usage": usage(number)}, {})


def test_usage_of_all_zeros_is_unknown_and_does_not_turn_the_cap_off(server):
    report_usage(server, lambda number: {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0})
    summary = play(server, hands=40, max_cost=1, **PRICES).summary
    assert (summary["cost"], len(server.bodies)) == (None, 1)
    assert "--max-cost cannot be kept" in summary["stopped"]


def test_one_impossible_count_loses_neither_the_reply_nor_the_cap(server):
    report_usage(
        server, lambda number: {"prompt_tokens": 1000, "completion_tokens": -7 if number == 3 else 500}
    )
    summary = play(server, hands=40, max_cost=0.19, **PRICES).summary
    assert (summary["fallbacks"], summary["cost"], summary["tokens"]["uncounted_calls"]) == (0, None, 1)
    assert len(server.bodies) == 10  # Each call costs 0.02.


@pytest.mark.parametrize("price", PRICES)
def test_half_a_price_is_refused(server, price):
    with pytest.raises(AgentProError, match="--input-price and --output-price"):
        play(server, **{price: 1})


def test_cache_writes_have_their_own_price(server):
    details = {"cached_tokens": 100, "cache_write_tokens": 600}
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": details}
    report_usage(server, lambda number: usage)
    summary = play(server, **PRICES).summary
    assert summary["cost"] is None
    assert "wrote to its cache" in str(summary["warnings"])
    model = model_on(server, cached_price=1, cache_write_price=12.5, **PRICES)
    cost = evaluate("blackjack", model=model, hands=1, report=False).summary["cost"]
    assert cost == pytest.approx((300 * 10 + 100 * 1 + 600 * 12.5 + 10 * 20) / 1e6)


@pytest.mark.parametrize(
    "charge",
    [{"cost": 0.25}, {"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}],
)
def test_what_openrouter_charged_is_the_cost_and_needs_no_prices(server, charge):
    report_usage(server, lambda number: {"prompt_tokens": 90, "completion_tokens": 9, **charge})
    model = ServedModel("openrouter:a/b", base_url=server.url)
    summary = evaluate("blackjack", model=model, max_cost=1, report=False).summary
    assert (summary["cost"], len(server.bodies)) == (pytest.approx(1), 4)
